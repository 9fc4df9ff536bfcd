package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/haruspex/haruspex/fixtures"
	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

// MaskedSettings are the kernel-wide settings that a kubelet, or systemd in a node, would write.
var MaskedSettings = []string{
	"kernel/panic", "kernel/panic_on_oops", "vm/overcommit_memory", "vm/panic_on_oom",
	"kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes",
	"fs/file-max", "fs/nr_open", "kernel/pid_max", "kernel/core_pattern",
	// The stock image has Debian's sysctl.d.
	"fs/protected_fifos", "fs/protected_hardlinks", "fs/protected_regular", "fs/protected_symlinks",
}

// adjustment is one difference from plain kind. Stock and built node images get the same ones.
type adjustment struct {
	reports.Adjustment
	// bootStep names a function in fixtures/node/boot.sh.
	bootStep string
	// unitLines go into the [Service] section of containerd's unit.
	unitLines      string
	kubeadmPatches []string
	// podPatches are files for patchesDir.
	podPatches map[string]string
}

// patchesDir is where kubeadm finds changes to the control plane's pods.
const patchesDir = "/etc/haruspex/patches"

func described(name, reason, change string) reports.Adjustment {
	return reports.Adjustment{Name: name, Reason: reason, Change: change}
}

func adjustmentsFor(cgroupMode string, facts host.Facts) []adjustment {
	adjustments := []adjustment{
		{bootStep: "firewall", Adjustment: described("closed-network",
			"Control arms are meant to succeed, so nothing may leave the cluster.",
			"Nodes have a network of their own and drop whatever is bound for elsewhere. Cluster DNS has no upstream.")},
		{bootStep: "gvisor_handler", Adjustment: described("gvisor-handler",
			"Adding a runtime later would restart containerd.",
			"containerd has a runsc handler, whose programs come with the gvisor add-on.")},
		{bootStep: "masquerade", Adjustment: described("pod-network",
			"kindnetd is published only as an image.",
			"Pods use the ptp and host-local plugins, with a route to each other node. "+
				"Beyond the pods, they have their node's address.")},
		{bootStep: "mask_kernel_settings", Adjustment: described("masked-kernel-settings",
			"Nodes would change these settings for the whole host.",
			"Nodes see copies of /proc/sys/{"+strings.Join(MaskedSettings, ",")+"}.")},
		{bootStep: "uncovered_mounts", Adjustment: described("uncovered-proc-and-sysfs",
			"A pod with its own user namespace can mount proc and sysfs only if the node has them with no file covered.",
			"Each node has a second proc and a second sysfs under /run/haruspex.")},
	}
	if cgroupMode == "v1" {
		adjustments = append(adjustments, adjustment{
			bootStep:       "cgroupfs_driver",
			kubeadmPatches: []string{"kind: KubeletConfiguration\nfailCgroupV1: false\ncgroupDriver: cgroupfs\n"},
			Adjustment: described("cgroup-v1",
				"The host uses cgroup v1, which the kubelet refuses by default. "+
					"There, under the systemd driver, gVisor runs outside its pod's cgroup.",
				"The kubelet has failCgroupV1: false, and it and containerd use the cgroupfs driver."),
		})
	}
	if facts.CannotRaiseLimits {
		adjustments = append(adjustments, adjustment{
			bootStep: "keep_oom_scores",
			unitLines: fmt.Sprintf("OOMScoreAdjust=0\nLimitNOFILE=%d\nLimitNPROC=%d\nLimitCORE=0\n",
				facts.MaxOpenFiles, facts.MaxProcesses),
			Adjustment: described("no-raised-limits",
				"Without CAP_SYS_RESOURCE, no limit can be raised and no OOM score lowered.",
				"containerd has restrict_oom_score_adj = true and keeps the limits that it inherits."),
		})
	}
	if timescale.Factor() > 1 {
		adjustments = append(adjustments, stretchedDeadlines())
	}
	return adjustments
}

// adjust returns the shape's configuration with the adjustments in it, and writes the files that it mounts.
func (c *Cluster) adjust(shape *Shape, adjustments []adjustment) (*v1alpha4.Cluster, error) {
	config := shape.config.DeepCopy()
	config.Name, config.Networking.DisableDefaultCNI = c.Name, true
	var steps []string
	var unitLines string
	podPatches := reports.Files{}
	for _, adjustment := range adjustments {
		c.Adjustments = append(c.Adjustments, adjustment.Adjustment)
		unitLines += adjustment.unitLines
		for name, patch := range adjustment.podPatches {
			podPatches[name] = []byte(patch)
		}
		if adjustment.bootStep != "" {
			steps = append(steps, adjustment.bootStep)
		}
		config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, adjustment.kubeadmPatches...)
	}
	mounts, err := c.writeNodeFiles(
		fmt.Sprintf("POD_SUBNET=%s\nMASKED_SETTINGS=%q\n", config.Networking.PodSubnet, strings.Join(MaskedSettings, " ")),
		fmt.Sprintf("[Service]\nExecStartPre=/bin/bash /etc/haruspex/boot.sh %s\n%s",
			strings.Join(append(steps, "hooks"), " "), unitLines))
	if dir := filepath.Join(c.dir, "patches"); err == nil && len(podPatches) > 0 {
		mounts = append(mounts, v1alpha4.Mount{HostPath: dir, ContainerPath: patchesDir, Readonly: true})
		err = podPatches.Save(dir)
	}
	for i := range config.Nodes {
		config.Nodes[i].ExtraMounts = append(config.Nodes[i].ExtraMounts, mounts...)
	}
	return config, err
}

func (c *Cluster) writeNodeFiles(settings, containerdDropIn string) ([]v1alpha4.Mount, error) {
	dir := filepath.Join(c.dir, "node")
	files, err := fs.Sub(fixtures.Files(), "node")
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		os.CopyFS(dir, files),
		os.Chmod(filepath.Join(dir, "before-init.sh"), 0o755),
		os.WriteFile(filepath.Join(dir, "settings"), []byte(settings), 0o644),
		os.WriteFile(filepath.Join(dir, "containerd.conf"), []byte(containerdDropIn), 0o644))
	mount := func(name, target string) v1alpha4.Mount {
		return v1alpha4.Mount{HostPath: filepath.Join(dir, name), ContainerPath: target, Readonly: true}
	}
	return []v1alpha4.Mount{
		mount("boot.sh", "/etc/haruspex/boot.sh"),
		mount("settings", "/etc/haruspex/settings"),
		mount("before-init.sh", "/usr/local/sbin/systemd-machine-id-setup"),
		mount("nsswitch.conf", "/etc/nsswitch.conf"),
		mount("containerd.conf", "/etc/systemd/system/containerd.service.d/haruspex.conf"),
		mount("kubelet.conf", "/etc/systemd/system/kubelet.service.d/05-haruspex.conf"),
	}, err
}
