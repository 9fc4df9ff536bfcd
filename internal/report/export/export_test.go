package export

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/haruspex/haruspex/reports"
)

const hostile = "x%0A\r\n::add-mask::y ##[error]z [a](1) {0} \x1b[2J"

func resultAt(name string, line int, outcome reports.ObjectOutcome) reports.ObjectResult {
	return reports.ObjectResult{
		Object: reports.Object{Name: name, File: "pods.yaml", Line: line}, Outcome: outcome, Message: "seen",
	}
}

func claimWith(verdict reports.Verdict, results ...reports.ObjectResult) reports.Claim {
	return reports.Claim{
		ID: "check-a/b", Statement: "It holds.", Level: reports.Required, Fidelity: reports.Real,
		Verdict: verdict, Reason: "why", Objects: results,
	}
}

func outcomeOf(r reports.Report) Outcome {
	return Outcome{Check: "a", ExitStatus: r.Conclude().ExitStatus(), Report: &r, Notes: []string{"read 1 file"}}
}

func outcomeWith(claims ...reports.Claim) Outcome { return outcomeOf(reports.Report{Claims: claims}) }

// endings has every way in which a check can end.
func endings() map[string]Outcome {
	passed, failed := resultAt("Pod a", 1, reports.ObjectPassed), resultAt("Pod b", 9, reports.ObjectFailed)
	advisory, waived := claimWith(reports.Refuted, failed), claimWith(reports.Refuted, failed)
	advisory.ID, advisory.Level = "check-a/advice", reports.Advisory
	waived.ID, waived.Waived = "check-a/known", true
	waivers := []reports.Waiver{{Claim: waived.ID, Reason: "known", State: reports.Applied}}
	proven := claimWith(reports.Proven, passed)
	skipped := claimWith(reports.Skipped)
	skipped.Skip = &reports.Skip{Kind: reports.NotChecked}
	odd := reports.ObjectResult{
		Object:  reports.Object{Name: hostile, File: "a:b,c " + hostile + "#?.yaml", Line: 3},
		Outcome: reports.ObjectFailed, Message: hostile, Diff: []string{hostile},
	}
	live := reports.ObjectResult{Object: reports.Object{Name: "Pod live"}, Outcome: reports.ObjectFailed}
	return map[string]Outcome{
		"passed":        outcomeWith(proven),
		"excused":       outcomeWith(claimWith(reports.Proven, resultAt("Pod a", 1, reports.ObjectExcused))),
		"advisory":      outcomeWith(proven, advisory),
		"waived":        outcomeOf(reports.Report{Claims: []reports.Claim{proven, waived}, Waivers: waivers}),
		"only waived":   outcomeOf(reports.Report{Claims: []reports.Claim{waived}, Waivers: waivers}),
		"failed":        outcomeWith(claimWith(reports.Refuted, passed, failed)),
		"hostile":       outcomeWith(claimWith(reports.Refuted, odd)),
		"in no file":    outcomeWith(claimWith(reports.Refuted, live)),
		"none to blame": outcomeWith(claimWith(reports.Refuted, passed)),
		"not judged":    outcomeWith(claimWith(reports.Inconclusive, resultAt("Pod a", 1, reports.ObjectIncomplete))),
		"skipped":       outcomeWith(skipped),
		"no server":     outcomeOf(reports.Report{Claims: []reports.Claim{claimWith(reports.Inconclusive)}, SetupError: "x"}),
		"interrupted":   outcomeOf(reports.Report{Claims: []reports.Claim{proven}, Interrupted: true}),
		"bad input":     {Check: "a", ExitStatus: 2, Error: hostile},
		"bad host":      {Check: "a", ExitStatus: 3, Error: "no container engine"},
	}
}

func TestThereIsAnErrorExactlyIfTheCheckDidNotPass(t *testing.T) {
	g := NewWithT(t)
	for name, o := range endings() {
		haveError, annotateError := ContainElement(HaveField("Level", levelError)), ContainElement(HavePrefix("::error "))
		if o.ExitStatus == 0 {
			haveError, annotateError = Not(haveError), Not(annotateError)
		}
		r := SARIF(o).Runs[0]
		g.Expect(r.Results).To(haveError, name)
		g.Expect(Annotations(o)).To(annotateError, name)
		g.Expect(r.Invocations[0].ExecutionSuccessful).To(Equal(o.ExitStatus < 2), name)
	}
}

func TestEveryResultHasWhatGitHubRequires(t *testing.T) {
	g := NewWithT(t)
	for name, o := range endings() {
		r := SARIF(o).Runs[0]
		g.Expect(r.Results).NotTo(BeNil(), name)
		for _, found := range r.Results {
			g.Expect(r.Tool.Driver.Rules[found.RuleIndex].ID).To(Equal(found.RuleID), name)
			g.Expect(found.Message.Text).To(And(Not(BeEmpty()), Not(MatchRegexp(`\]\(|[^{]\{0|\x1b`))), name)
			g.Expect(found.Locations[0].Physical.Artifact.URI).To(MatchRegexp(`^[^/\s#?][^\s#?]*$`), name)
			g.Expect(found.Locations[0].Physical.Region.StartLine).To(BeNumerically(">", 0), name)
		}
	}
}

func TestSARIFFitsTheSchema(t *testing.T) {
	path := os.Getenv("HARUSPEX_TEST_SARIF_SCHEMA")
	if path == "" {
		t.Skip("set HARUSPEX_TEST_SARIF_SCHEMA to the path of OASIS's sarif-schema-2.1.0.json")
	}
	g, compiler := NewWithT(t), jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(path)
	g.Expect(err).To(Succeed())
	validate := func(log Log) error {
		encoded, err := json.Marshal(log)
		g.Expect(err).To(Succeed())
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
		g.Expect(err).To(Succeed())
		return schema.Validate(instance)
	}
	for name, o := range endings() {
		g.Expect(validate(SARIF(o))).To(Succeed(), name)
	}
	wrong := SARIF(endings()["failed"])
	wrong.Runs[0].Results[0].Level = "fatal"
	g.Expect(validate(wrong)).NotTo(Succeed())
}

func TestLevels(t *testing.T) {
	g, all := NewWithT(t), endings()
	results := func(name string) []result { return SARIF(all[name]).Runs[0].Results }
	g.Expect(results("passed")).To(BeEmpty())
	g.Expect(results("excused")).To(ConsistOf(HaveField("Level", levelNote)))
	g.Expect(results("advisory")).To(ConsistOf(HaveField("Level", levelWarning)))
	g.Expect(results("waived")).To(ConsistOf(HaveField("Suppressions", HaveLen(1))))
	g.Expect(results("failed")).To(ConsistOf(HaveField("Message.Text", "Pod b: seen")))
	g.Expect(results("none to blame")).To(ConsistOf(HaveField("Message.Text", "check-a/b is refuted: why")))
	g.Expect(results("bad input")).To(ConsistOf(HaveField("RuleID", invalidInputRule)))
}

func TestFingerprintsOutliveEditsAndTellResultsApart(t *testing.T) {
	g := NewWithT(t)
	fingerprintsOf := func(results ...reports.ObjectResult) (all []string) {
		for _, r := range SARIF(outcomeWith(claimWith(reports.Refuted, results...))).Runs[0].Results {
			all = append(all, r.PartialFingerprints.Subject)
		}
		return all
	}
	a, b := resultAt("Pod a", 1, reports.ObjectFailed), resultAt("Pod b", 9, reports.ObjectFailed)
	moved, otherPolicy := a, a
	moved.Line, moved.Message, otherPolicy.Policy = 40, "reworded", "p"
	g.Expect(fingerprintsOf(b, moved)[1]).To(Equal(fingerprintsOf(a)[0]))
	distinct := map[string]bool{}
	for _, fingerprint := range fingerprintsOf(a, a, b, otherPolicy) {
		distinct[fingerprint] = true
	}
	g.Expect(distinct).To(HaveLen(4))
}

func TestAnAnnotationIsOneCommand(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Annotations(endings()["failed"])).To(ConsistOf("::error file=pods.yaml,line=9,title=check-a/b::Pod b: seen"))
	g.Expect(Annotations(endings()["hostile"])).To(ConsistOf(And(
		MatchRegexp(`^::error file=a%3Ab%2Cc x%250A[^:,]*,line=3,title=check-a/b::x%250A`),
		Not(MatchRegexp(`[\r\n\x1b]|##\[|%0A::`)),
	)))
}

func TestAnnotationsPastGitHubsLimitAreCounted(t *testing.T) {
	var results []reports.ObjectResult
	for i := range 25 {
		results = append(results, resultAt(fmt.Sprint("Pod ", i), i+1, reports.ObjectFailed))
	}
	lines := Annotations(outcomeWith(claimWith(reports.Refuted, results...)))
	NewWithT(t).Expect(lines).To(And(HaveLen(maxAnnotations), ContainElement(ContainSubstring("::16 more findings"))))
}

// inRepository makes the files, and enters the folder "deploy" of a repository.
func inRepository(t *testing.T, files ...string) (root string) {
	t.Helper()
	root = t.TempDir()
	for _, name := range append(files, ".git", "deploy/.keep") {
		path := filepath.Join(root, name)
		NewWithT(t).Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		NewWithT(t).Expect(os.WriteFile(path, nil, 0o600)).To(Succeed())
	}
	t.Chdir(filepath.Join(root, "deploy"))
	return root
}

func TestPathsStartAtTheRepositorysRoot(t *testing.T) {
	g := NewWithT(t)
	root := inRepository(t, "deploy/my pods.yaml", "base/a.yaml")
	g.Expect(os.Symlink("../base", "linked")).To(Succeed())
	uriOf := func(file string) string {
		failed := resultAt("Pod a", 1, reports.ObjectFailed)
		failed.File = file
		return SARIF(outcomeWith(claimWith(reports.Refuted, failed))).Runs[0].Results[0].Locations[0].Physical.Artifact.URI
	}
	for file, want := range map[string]string{
		"./my pods.yaml": "deploy/my%20pods.yaml", "../base/a.yaml": "base/a.yaml", root + "/base/a.yaml": "base/a.yaml",
		"linked/a.yaml": "base/a.yaml", "path-3": "path-3", "": noFile,
	} {
		g.Expect(uriOf(file)).To(Equal(want))
	}
	t.Chdir(filepath.Dir(root))
	g.Expect(uriOf(filepath.Base(root) + "/base/a.yaml")).To(Equal("base/a.yaml"))
}

func TestAnErrorGivesItsFileAndLine(t *testing.T) {
	inRepository(t, "deploy/a.yaml", "deploy/my pods.yaml", "deploy/chart/templates/t.yaml")
	for text, want := range map[string]place{
		"a.yaml:12 (document 2): Pod x: spec.nope: is not a field": {"a.yaml", 12},
		"a.yaml:12 (document 2): Pod x: spec.a: is not (line 20)":  {"a.yaml", 20},
		"a.yaml:3 (document 2): yaml: line 7: found a tab":         {"a.yaml", 7},
		"--waivers: my pods.yaml: line 4: unknown field":           {"my pods.yaml", 4},
		"my pods.yaml:5 (document 1): it is also at a.yaml:1":      {"my pods.yaml", 5},
		"chart: execution error at (chart/templates/t.yaml:8:14)":  {"chart/templates/t.yaml", 8},
		"a.yaml: it is larger than the limit":                      {"a.yaml", 0},
		"dial tcp localhost:443: refused":                          {},
		"open absent.yaml: no such file or directory":              {},
	} {
		NewWithT(t).Expect(JSON(Outcome{ExitStatus: 2, Error: text}).Error).
			To(Equal(&Error{Message: text, File: want.file, Line: want.line}))
	}
}

func TestBothFormatsSayWhatTheCheckRanOn(t *testing.T) {
	g, o := NewWithT(t), endings()["not judged"]
	o.Report.Target.Cluster, o.Report.Environment.Kubernetes = "local-api-server", "v1.36.3"
	g.Expect(JSON(o)).To(And(HaveField("Cluster", "local-api-server"), HaveField("Kubernetes", "v1.36.3")))
	g.Expect(SARIF(o).Runs[0].Invocations[0].Notifications).
		To(ContainElement(HaveField("Message.Text", "checked on local-api-server, Kubernetes v1.36.3")))
}
