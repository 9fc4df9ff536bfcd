//go:build integration

package integration

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/reports"
)

const networkClaims = "^(egress|sandbox|audit)/"

// ciliumMachine runs the real program, which `make e2e-cilium` names. The host must end as it began.
func ciliumMachine(t *testing.T) *machine {
	t.Helper()
	m := newMachine(t)
	m.program = os.Getenv("HARUSPEX_TEST_PROGRAM")
	m.Expect(m.program).To(BeARegularFile(), "run `make e2e-cilium`")
	before, programs := m.hostState(), ciliumPrograms()
	t.Cleanup(func() {
		m.Expect(m.hostState()).To(ConsistOf(before))
		// The kernel frees a node's links and pins some time after its last process has gone.
		m.Eventually(func() []ebpf.ProgramID {
			return slices.DeleteFunc(ciliumPrograms(), func(id ebpf.ProgramID) bool { return slices.Contains(programs, id) })
		}).WithTimeout(time.Minute).WithPolling(time.Second).Should(BeEmpty())
	})
	return m
}

// hostState has the host's kernel-wide settings, its links, and what is pinned on it.
func (m *machine) hostState() (items []string) {
	for _, root := range []string{"/proc/sys/kernel", "/proc/sys/vm", "/proc/sys/fs", "/proc/sys/net/core"} {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.Name() == "ns_last_pid" { // that one counts
				return nil //nolint:nilerr // What cannot be read is the same before and after.
			}
			if info, err := entry.Info(); err == nil && info.Mode()&0o600 == 0o600 && info.Mode().IsRegular() {
				value, _ := os.ReadFile(path)
				items = append(items, path+"="+string(value))
			}
			return nil
		})
	}
	m.Expect(items).To(ContainElement(HavePrefix("/proc/sys/kernel/timer_migration=")))
	links, _ := filepath.Glob("/sys/class/net/*")
	pins, _ := filepath.Glob("/sys/fs/bpf/*")
	return slices.Concat(items, links, pins)
}

// ciliumPrograms lists Cilium's programs in the whole kernel, wherever they are attached or pinned. That takes root.
func ciliumPrograms() (ids []ebpf.ProgramID) {
	for id, err := ebpf.ProgramGetNextID(0); err == nil; id, err = ebpf.ProgramGetNextID(id) {
		program, err := ebpf.NewProgramFromID(id)
		if errors.Is(err, os.ErrNotExist) {
			continue
		} else if err != nil {
			break
		}
		if info, err := program.Info(); err == nil && strings.HasPrefix(info.Name, "cil_") {
			ids = append(ids, id)
		}
		_ = program.Close()
	}
	return ids
}

func (m *machine) expectAllProven(report *reports.Report) {
	m.t.Helper()
	m.Expect(report.Claims).To(ContainElement(verdict("egress/enforced-in-ebpf", reports.Proven, "")))
	for _, c := range report.Claims {
		m.Expect(c.Verdict == reports.Proven || c.Outcome() == reports.HazardAbsent).To(BeTrue(), "%s: %s", c.ID, c.Reason)
		m.Expect(c.Fidelity).NotTo(Equal(reports.Emulated), c.ID)
	}
}

func TestCiliumProvesTheNetworkClaimsAndLeavesTheHostAlone(t *testing.T) {
	m := ciliumMachine(t)
	report := m.report(m.start("run", "--network", "cilium", "--focus", networkClaims), 0)
	m.expectAllProven(report)
	m.Expect(report.Environment.Network).To(Equal(cluster.Cilium))
	m.Expect(report.Environment.AddOns).NotTo(ContainElement(HaveField("Name", "kube-network-policies")))
}

// This cluster has no kube-proxy, so its agents attach programs to cgroups too.
func TestCiliumKilledLeavesNothing(t *testing.T) {
	m := ciliumMachine(t)
	before := len(ciliumPrograms())
	p := m.start("run", "--verbose", "--network", "cilium", "--kind-config", "../../kind-configs/cilium.yaml",
		"--focus", networkClaims)
	m.Eventually(p.printed).WithTimeout(30 * time.Minute).Should(MatchRegexp(`(?m)^(proven|hazard)`))
	if os.Geteuid() == 0 {
		m.Expect(len(ciliumPrograms())).To(BeNumerically(">", before))
	}
	m.kill(p, true)
	m.Expect(cluster.Names()).To(HaveLen(1))
	m.cleanup()
	m.Expect(m.cleanup()).To(ContainSubstring("No dead run"))
}
