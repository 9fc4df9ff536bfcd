package site

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func TestARedactedFileIsNotTakenForAnother(t *testing.T) {
	checking := func(file string, day int) setUp {
		started := time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC)
		return setUpOf(&reports.Report{Redacted: true, SetUp: []string{"--filename=" + file}, StartedAt: started})
	}
	NewWithT(t).Expect(checking("path-1", 1).matches(checking("path-1", 2))).To(BeFalse())
	NewWithT(t).Expect(checking("-", 1).matches(checking("-", 2))).To(BeTrue())
}

func TestARunWithAnotherPeerIsAnotherSetUp(t *testing.T) {
	with := func(peer string) setUp {
		target := reports.Target{Foreign: &reports.Foreign{}, Peer: &reports.Peer{Cluster: peer}}
		return setUpOf(&reports.Report{Target: target})
	}
	if !with("west").matches(with("west")) || with("west").matches(with("north")) {
		t.Error("two runs must match if, and only if, they had the same peer")
	}
}
