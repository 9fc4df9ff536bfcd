package ledger

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyARunWithNoOwnerIsDead(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("HARUSPEX_STATE_DIR", t.TempDir())
	t.Setenv(runVariable, "")
	g.Expect(Dead()).To(BeEmpty())
	var runs []*Run
	for _, id := range []string{"alive", "ended", "killed", "garbled"} {
		run, err := Open(id, Record{Cluster: id})
		g.Expect(errors.Join(err, run.AddSession("session"))).To(Succeed())
		runs = append(runs, run)
	}
	g.Expect(errors.Join(runs[1].Close(), os.WriteFile(filepath.Join(runs[3].Dir, recordFile), []byte("{"), 0o600))).
		To(Succeed())
	runs[2].Leave()
	runs[3].Leave()

	dead, err := Dead()
	g.Expect(err).To(MatchError(ContainSubstring("garbled cannot be read")))
	g.Expect(dead).To(ConsistOf(HaveField("Record", Record{Cluster: "killed", Sessions: []string{"session"}})))
	again, _ := Dead()
	g.Expect(again).To(BeEmpty(), "another cleanup has it")
	g.Expect(errors.Join(dead[0].Close(), runs[0].Close())).To(Succeed())
}

func TestAnIDInUseLeavesTheOtherEntryAlone(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("HARUSPEX_STATE_DIR", t.TempDir())
	t.Setenv(runVariable, "")
	killed, err := Open("same", Record{Cluster: "first"})
	g.Expect(err).NotTo(HaveOccurred())
	killed.Leave()
	t.Setenv(runVariable, "")

	_, err = Open("same", Record{Cluster: "second"})
	g.Expect(err).To(MatchError(os.ErrExist))
	g.Expect(Current()).To(BeEmpty())
	dead, err := Dead()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(dead).To(ConsistOf(HaveField("Record.Cluster", "first")))
	g.Expect(dead[0].Close()).To(Succeed())
}
