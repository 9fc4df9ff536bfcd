package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/report/signing"
	"github.com/haruspex/haruspex/reports"
)

// The reports in testdata were signed by real runs. Every later release must still verify them.
func copyOfStoredReport(t *testing.T) *user {
	t.Helper()
	u := newUser(t)
	NewWithT(t).Expect(os.CopyFS(u.dir, os.DirFS("testdata"))).To(Succeed())
	return u
}

func TestAStoredReportStillVerifies(t *testing.T) {
	u := copyOfStoredReport(t)
	u.expect(0, "verify", "report-v1", "--key", "report-v1.pub").To(And(
		HavePrefix("genuine"),
		ContainSubstring("13 proven"),
	))
	u.expect(3, "verify", "waived-v1", "--key", "waived-v1.pub").To(And(
		HavePrefix("genuine"),
		ContainSubstring("shard 1/2"),
		ContainSubstring("is waived until 2027-01-31"),
	))
}

func TestAStoredReportOfCheckUsernsStillVerifies(t *testing.T) {
	stored, err := filepath.Abs("../../internal/check/userns/testdata/report-v1")
	NewWithT(t).Expect(err).To(Succeed())
	newUser(t).expect(1, "verify", stored, "--key", stored+".pub").
		To(And(HavePrefix("genuine"), ContainSubstring("3 refuted")))
}

func TestAReportThatIsNotGenuineGetsStatus4(t *testing.T) {
	u := copyOfStoredReport(t)
	u.expect(0, "keygen").NotTo(BeEmpty())
	u.expect(4, "verify", "report-v1", "--key", "haruspex.pub").To(ContainSubstring("not this key's"))
	u.expect(4, "verify", ".", "--key", "report-v1.pub").To(ContainSubstring("report.sigstore.json is missing"))
	u.write("report-v1/summary.md", "# All is well")
	u.expect(4, "verify", "report-v1", "--key", "report-v1.pub").
		To(ContainSubstring("summary.md was changed after signing"))
}

// The signer is trusted and the signature is good. The escape in the evidence worked, though.
func TestAVerdictMustFollowFromItsEvidence(t *testing.T) {
	g := NewWithT(t)
	u := newUser(t)
	key, err := signing.GenerateKeyPair(filepath.Join(u.dir, "key"), filepath.Join(u.dir, "pub"))
	g.Expect(err).To(Succeed())
	var entry reports.Claim
	explained, _ := u.run("explain", "escape/node-file-denied", "-o", "json")
	g.Expect(json.Unmarshal([]byte(explained), &entry)).To(Succeed())
	entry.Evidence = reports.EvidencePath(entry.ID)
	recorded, err := os.ReadFile("../../suites/escape/testdata/node-file-denied.json")
	g.Expect(err).To(Succeed())
	escaped := regexp.MustCompile(`false,\s*"errno": "EACCES"`).ReplaceAll(recorded, []byte("true"))

	sign := func(verdict reports.Verdict) string {
		entry.Verdict = verdict
		dir := filepath.Join(u.dir, string(verdict))
		report := &reports.Report{Claims: []reports.Claim{entry}}
		g.Expect(reports.Write(dir, report, reports.Files{entry.Evidence: escaped}, key)).To(Succeed())
		return dir
	}
	u.expect(4, "verify", sign(reports.Proven), "--key", "pub").
		To(ContainSubstring("recorded as proven, but its evidence gives refuted"))
	u.expect(1, "verify", sign(reports.Refuted), "--key", "pub").To(And(
		HavePrefix("genuine"),
		ContainSubstring("1 refuted"),
	))

	entry.Verdict = reports.Skipped
	entry.Evidence = ""
	entry.Skip = &reports.Skip{Kind: reports.NotApplicable, Need: "gpu"}
	g.Expect(reports.Write(filepath.Join(u.dir, "excused"), &reports.Report{Claims: []reports.Claim{entry}}, nil, key)).
		To(Succeed())
	u.expect(4, "verify", "excused", "--key", "pub").To(ContainSubstring(`"gpu", which it does not need`))
}

func TestANameWithANewlineGivesACIRunnerNoCommand(t *testing.T) {
	const name = "a\n::error::b"
	u, harmless := newUser(t), And(ContainSubstring("error::b"), Not(MatchRegexp(`(?m)^\s*::`)))
	u.expect(2, "verify", ".", "--key", name).To(harmless)
	u.expect(2, "run", "--"+name).To(harmless)
	u.expect(0, "keygen", "--out", name).To(harmless)
}

func TestNothingIsWrittenInsideAReport(t *testing.T) {
	u := copyOfStoredReport(t)
	for _, command := range [][]string{{"keygen"}, {"run"}, {"publish", "report-v1", "--key", "report-v1.pub"}} {
		u.expect(2, append(command, "--out", "report-v1/new")...).To(ContainSubstring("inside the report report-v1"))
	}
	u.expect(0, "verify", "report-v1", "--key", "report-v1.pub").To(HavePrefix("genuine"))
}

// The signer is trusted here too. The verdicts are true, but the failure is moved to another object.
func TestAnObjectsResultMustFollowFromItsEvidence(t *testing.T) {
	g, u := NewWithT(t), userOfATalkativeCluster(t)
	key, err := signing.GenerateKeyPair(filepath.Join(u.dir, "key"), filepath.Join(u.dir, "pub"))
	g.Expect(err).To(Succeed())
	u.write("pods.yaml", twoPods)
	u.expect(1, "check", "userns", "--kubeconfig", "acme.conf", "-f", "pods.yaml", "--out", "checked")
	signAgain := func(name string, change func(reports.ObjectResults) reports.ObjectResults) string {
		report, files, err := reports.Read(filepath.Join(u.dir, "checked"))
		g.Expect(err).To(Succeed())
		delete(files, reports.ReportFile)
		report.Claims[0].Objects = change(report.Claims[0].Objects)
		g.Expect(reports.Write(filepath.Join(u.dir, name), report, files, key)).To(Succeed())
		return name
	}
	unchanged := func(all reports.ObjectResults) reports.ObjectResults { return all }
	swapped := func(all reports.ObjectResults) reports.ObjectResults {
		all[0].Outcome, all[1].Outcome = all[1].Outcome, all[0].Outcome
		return all
	}
	u.expect(1, "verify", signAgain("unchanged", unchanged), "--key", "pub").To(HavePrefix("genuine"))
	u.expect(4, "verify", signAgain("swapped", swapped), "--key", "pub").
		To(ContainSubstring("is recorded as failed, but its evidence gives passed"))
	u.expect(4, "verify", signAgain("dropped", reports.ObjectResults.NotPassed), "--key", "pub").
		To(ContainSubstring("but its evidence gives 2"))
}
