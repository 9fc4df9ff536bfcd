package cluster

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/host/command"
)

func adjusted(t *testing.T, cgroupMode string) (names []string, patches []string, dropIn string) {
	t.Helper()
	g := NewWithT(t)
	shape, err := LoadShape("")
	g.Expect(err).To(Succeed())
	c := &Cluster{Name: "c", dir: t.TempDir()}
	config, err := c.adjust(shape, adjustmentsFor(cgroupMode))
	g.Expect(err).To(Succeed())
	for _, node := range config.Nodes {
		g.Expect(node.ExtraMounts).To(BeEmpty(), "the engine may not see our files")
	}
	for _, adjustment := range c.Adjustments {
		names = append(names, adjustment.Name)
	}
	dropIn, err = command.New("tar", "-xOf", c.nodeFiles(), containerdDropIns[1:]+"/haruspex.conf").Run(t.Context())
	g.Expect(err).To(Succeed())
	return names, config.KubeadmConfigPatches, dropIn
}

func TestAnOrdinaryHostGetsOnlyWhatEveryHostNeeds(t *testing.T) {
	g := NewWithT(t)
	names, patches, dropIn := adjusted(t, "v2")
	g.Expect(names).To(Equal([]string{
		"closed-network", "gvisor-handler", "wasm-handler", "pod-network", "masked-kernel-settings",
		"uncovered-proc-and-sysfs", "short-periods", "cheap-control-plane",
	}))
	g.Expect(patches).NotTo(ContainElement(ContainSubstring("KubeletConfiguration")))
	g.Expect(dropIn).
		To(HaveSuffix("boot.sh firewall gvisor_handler wasm_handler masquerade mask_kernel_settings uncovered_mounts " +
			"cheap_containerd hooks\nEnvironment=GOGC=300\nTimerSlackNSec=1ms"))
}

func TestAnUnusualHostIsAdjustedForAndRecorded(t *testing.T) {
	g := NewWithT(t)
	names, patches, dropIn := adjusted(t, "v1")
	g.Expect(names).To(ContainElement("cgroup-v1"))
	g.Expect(patches).To(ContainElement(ContainSubstring("failCgroupV1: false")))
	g.Expect(dropIn).To(ContainSubstring(" cgroupfs_driver hooks\n"))
}

func TestTheUsersPatchesOverrideWhatOnlySavesTime(t *testing.T) {
	g, theirs := NewWithT(t), "kind: ClusterConfiguration"
	shape, err := LoadShape("")
	g.Expect(err).To(Succeed())
	shape.config.KubeadmConfigPatches = []string{theirs}
	config, err := (&Cluster{dir: t.TempDir()}).adjust(shape, adjustmentsFor("v1"))
	g.Expect(err).To(Succeed())
	patches := config.KubeadmConfigPatches
	g.Expect(patches[len(patches)-2:]).To(HaveExactElements(theirs, ContainSubstring("failCgroupV1")))
}

func TestTheUpstreamLeavesTheCorefile(t *testing.T) {
	for _, forward := range []string{
		"    forward . /etc/resolv.conf\n",
		"    forward . /etc/resolv.conf {\n       max_concurrent 1000\n    }\n",
	} {
		corefile := ".:53 {\n    errors\n" + forward + "    cache 30 {\n    }\n}\n"
		NewWithT(t).Expect(forwardPlugin.ReplaceAllString(corefile, "")).
			To(Equal(".:53 {\n    errors\n    cache 30 {\n    }\n}\n"))
	}
}
