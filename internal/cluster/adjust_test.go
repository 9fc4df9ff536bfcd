package cluster

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/host"
)

func adjusted(t *testing.T, cgroupMode string, facts host.Facts) (names []string, patches []string, dropIn string) {
	t.Helper()
	g := NewWithT(t)
	shape, err := LoadShape("")
	g.Expect(err).To(Succeed())
	c := &Cluster{Name: "c", dir: t.TempDir()}
	config, err := c.adjust(shape, adjustmentsFor(cgroupMode, facts))
	g.Expect(err).To(Succeed())
	for _, node := range config.Nodes {
		g.Expect(node.ExtraMounts).To(HaveEach(HaveField("HostPath", BeARegularFile())))
	}
	for _, adjustment := range c.Adjustments {
		names = append(names, adjustment.Name)
	}
	content, _ := os.ReadFile(filepath.Join(c.dir, "node", "containerd.conf"))
	return names, config.KubeadmConfigPatches, string(content)
}

func TestAnOrdinaryHostGetsOnlyWhatEveryHostNeeds(t *testing.T) {
	g := NewWithT(t)
	names, patches, dropIn := adjusted(t, "v2", host.Facts{})
	g.Expect(names).To(Equal([]string{
		"closed-network", "gvisor-handler", "pod-network", "masked-kernel-settings", "uncovered-proc-and-sysfs",
	}))
	g.Expect(patches).To(BeEmpty())
	g.Expect(dropIn).
		To(HaveSuffix("boot.sh firewall gvisor_handler masquerade mask_kernel_settings uncovered_mounts hooks\n"))
}

func TestAnUnusualHostIsAdjustedForAndRecorded(t *testing.T) {
	g := NewWithT(t)
	names, patches, dropIn := adjusted(t, "v1", host.Facts{CannotRaiseLimits: true, MaxOpenFiles: 20000})
	g.Expect(names).To(ContainElements("cgroup-v1", "no-raised-limits"))
	g.Expect(patches).To(ConsistOf(ContainSubstring("failCgroupV1: false")))
	g.Expect(dropIn).To(And(ContainSubstring(" keep_oom_scores hooks\n"), ContainSubstring("LimitNOFILE=20000\n")))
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
