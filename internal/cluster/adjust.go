package cluster

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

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
	// unitLines go into the [Service] section of containerd's unit, and kubeletUnitLines into the kubelet's.
	unitLines, kubeletUnitLines string
	kubeadmPatches              []string
	// defaultPatches are kubeadm patches too. They come before the user's own, which can override them.
	defaultPatches []string
	// podPatches are files for patchesDir.
	podPatches map[string]string
}

// patchesDir is where kubeadm finds changes to the control plane's pods.
const patchesDir = "/etc/haruspex/patches"

const containerdDropIns = "/etc/systemd/system/containerd.service.d"

// WasmHandler names the adjustment that the wasm add-on needs.
const WasmHandler = "wasm-handler"

func described(name, reason, change string) reports.Adjustment {
	return reports.Adjustment{Name: name, Reason: reason, Change: change}
}

func adjustmentsFor(cgroupMode string) []adjustment {
	adjustments := []adjustment{
		{bootStep: "firewall", Adjustment: described("closed-network",
			"Control arms are meant to succeed, so nothing may leave the cluster.",
			"Nodes have a network of their own and drop whatever is bound for elsewhere. Cluster DNS has no upstream.")},
		{bootStep: "gvisor_handler", Adjustment: described("gvisor-handler",
			"Adding a runtime later would restart containerd.",
			"containerd has a runsc handler, whose programs come with the gvisor add-on.")},
		{bootStep: "wasm_handler", Adjustment: described(WasmHandler,
			"Adding a runtime later would restart containerd.",
			"containerd has a wasm handler, whose programs come with the wasm add-on.")},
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
	adjustments = append(adjustments, quickAdjustments()...)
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
	if timescale.Factor() > 1 {
		adjustments = append(adjustments, stretchedDeadlines())
	}
	return adjustments
}

// adjust returns the shape's configuration with the adjustments in it, and writes the nodes' files.
func (c *Cluster) adjust(shape *Shape, adjustments []adjustment) (*v1alpha4.Cluster, error) {
	config := shape.config.DeepCopy()
	config.Name, config.Networking.DisableDefaultCNI = c.Name, true
	var steps []string
	var unitLines, kubeletUnitLines string
	files := map[string]string{}
	for _, adjustment := range adjustments {
		c.Adjustments = append(c.Adjustments, adjustment.Adjustment)
		unitLines += adjustment.unitLines
		kubeletUnitLines += adjustment.kubeletUnitLines
		for name, patch := range adjustment.podPatches {
			files[patchesDir+"/"+name] = patch
		}
		if adjustment.bootStep != "" {
			steps = append(steps, adjustment.bootStep)
		}
		config.KubeadmConfigPatches = slices.Concat(
			adjustment.defaultPatches, config.KubeadmConfigPatches, adjustment.kubeadmPatches)
	}
	if c.EngineHost != "" {
		c.publishAPIServer(config)
	}
	files["/etc/haruspex/settings"] = fmt.Sprintf("POD_SUBNET=%s\nMASKED_SETTINGS=%q\n",
		config.Networking.PodSubnet, strings.Join(MaskedSettings, " "))
	files[containerdDropIns+"/haruspex.conf"] = fmt.Sprintf(
		"[Service]\nExecStartPre=/bin/bash /etc/haruspex/boot.sh %s\n%s",
		strings.Join(append(steps, "hooks"), " "), unitLines)
	files["/etc/systemd/system/kubelet.service.d/06-haruspex-adjustments.conf"] = "[Service]\n" + kubeletUnitLines
	return config, c.writeNodeFiles(files)
}
