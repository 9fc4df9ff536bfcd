package main

import (
	"crypto/ecdsa"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/report/signing"
	"github.com/haruspex/haruspex/reports"
)

// signer signs the evidence that the suites have recorded. Its public key is the user's file "pub".
type signer struct {
	*user
	key    *ecdsa.PrivateKey
	claims []reports.Claim
	files  reports.Files
	// sabotage is that of the next reports.
	sabotage string
}

func newSigner(u *user, selection ...string) *signer {
	key, err := signing.GenerateKeyPair(filepath.Join(u.dir, "key"), filepath.Join(u.dir, "pub"))
	NewWithT(u.t).Expect(err).To(Succeed())
	s := &signer{user: u, key: key, files: reports.Files{}}
	for _, c := range u.claims(selection...) {
		c.Verdict, c.Reason, c.Evidence = reports.Proven, reports.AsStated, reports.EvidencePath(c.ID)
		evidence, err := os.ReadFile(filepath.Join("..", "..", "suites", path.Dir(c.ID), "testdata", path.Base(c.ID)+".json"))
		NewWithT(u.t).Expect(err).To(Succeed())
		s.claims, s.files[c.Evidence] = append(s.claims, c.Claim), evidence
	}
	return s
}

func (s *signer) sign(dir string, day int, claims ...reports.Claim) {
	report := &reports.Report{
		Sabotage:  s.sabotage,
		StartedAt: time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC),
		Target:    reports.Target{Cluster: "demo"},
		Claims:    slices.Clone(claims),
	}
	report.FinishedAt = report.StartedAt.Add(time.Minute)
	files := reports.Files{}
	for _, c := range claims {
		files[c.Evidence] = s.files[c.Evidence]
	}
	NewWithT(s.t).Expect(reports.Write(filepath.Join(s.dir, dir), report, files, s.key)).To(Succeed())
}

func TestDiffAndPublish(t *testing.T) {
	s := newSigner(copyOfStoredReport(t), "--focus", "^kubelet/")
	s.sign("whole", 1, s.claims...)
	s.sign("shards/1", 2, s.claims[:1]...)
	s.sign("shards/2", 2, s.claims[1:]...)
	s.expect(0, "diff", "whole", "shards", "--key", "pub").To(Equal("Regressions: 0. Fixes: 0. Other changes: 0.\n"))
	s.expect(1, "diff", "whole", "shards/2/report.json").To(And(
		MatchRegexp(`regression +kubelet/\S+ proven.* -> missing`),
		ContainSubstring("Neither side was verified"),
	))
	s.expect(0, "diff", "shards/2", "whole", "-o", "json").To(ContainSubstring(`"old": "missing"`))
	s.expect(2, "diff", "whole", ".").To(ContainSubstring("not the shards of one run"))
	s.expect(4, "diff", "report-v1", "whole", "--key", "pub").To(ContainSubstring("report-v1 is not a genuine report"))

	s.expect(4, "publish", "whole", "report-v1", "--key", "pub", "--out", "site").
		To(ContainSubstring("report-v1 is not a genuine report"))
	s.expect(0, "publish", ".", "--key", "pub", "--key", "report-v1.pub", "--key", "waived-v1.pub", "--out", "site").
		To(ContainSubstring("says incomplete. Reports: 5"))
	NewWithT(t).Expect(os.Symlink("../whole", filepath.Join(s.dir, "shards", "linked"))).To(Succeed())
	s.expect(2, "publish", "shards", "--key", "pub", "--out", "other").To(ContainSubstring("linked is a link"))
	s.expect(2, "publish", "whole", "--key", "pub", "--out", "site").To(ContainSubstring("is not empty"))
}

func TestTheNightlyScriptKeepsHistoryAndFindsALostShard(t *testing.T) {
	s := newSigner(newUser(t), "--focus", "^kubelet/")
	script, err := filepath.Abs("../../hack/nightly.sh")
	NewWithT(t).Expect(err).To(Succeed())
	self, _ := os.Executable()
	for night, want := range []string{
		"Reports: 2\n", "Reports: 4\n== 1.36-full\nRegressions: 0.", "Reports: 5\n== 1.36-full\nregression",
	} {
		tonight := fmt.Sprint("night", night)
		if s.sign(tonight+"/1.36-full-shard-1", night+1, s.claims[:1]...); night < 2 {
			s.sign(tonight+"/1.36-full-shard-2", night+1, s.claims[1:]...)
		}
		cmd := exec.CommandContext(t.Context(), script, self, "pub", tonight,
			fmt.Sprint("history", night), fmt.Sprint("history", night+1))
		cmd.Dir, cmd.Env = s.dir, append(os.Environ(), asProgram+"=1")
		output, _ := cmd.CombinedOutput()
		NewWithT(t).Expect(string(output)).To(ContainSubstring(want))
		NewWithT(t).Expect(cmd.ProcessState.ExitCode()).To(Equal(strings.Count(want, "regression")))
	}
}
