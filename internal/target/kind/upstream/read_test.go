package upstream

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func suiteOf(specs ...string) []byte {
	return []byte(`[{"SpecReports": [` + strings.Join(specs, ",") + `]}]`)
}

func it(name, state, message string) string {
	return `{"ContainerHierarchyTexts": ["[sig]"], "LeafNodeType": "It", "LeafNodeText": "` + name + `", "State": "` +
		state + `", "RunTime": 1500000000, "Failure": {"Message": "` + message + `"}}`
}

func TestOnlyASpecThatPassedIsCalledPassed(t *testing.T) {
	g := NewWithT(t)
	specs, err := read(suiteOf(
		it("WatchList a", "passed", ""), it("WatchList b", "timedout", ""), it("WatchList c", "a state of tomorrow", ""),
		it("about something else", "skipped", ""), it("KubeletFineGrainedAuthz", "failed", `got\n  403`),
		it("UserNamespacesSupport", "skipped", "no getsubids"),
		it("MutatingAdmissionPolicy [Feature:OffByDefault]", "skipped", ""),
	))
	g.Expect(err).NotTo(HaveOccurred())
	is := func(outcome reports.SpecOutcome, reason string) OmegaMatcher {
		return And(
			HaveField("Outcome", outcome),
			HaveField("Reason", ContainSubstring(reason)),
			HaveField("DurationSeconds", 1.5),
		)
	}
	g.Expect(specs).To(HaveExactElements(
		is(reports.SpecSkipped, "off by default"),
		is(reports.SpecPassed, ""),
		is(reports.SpecFailed, "timedout"),
		is(reports.SpecFailed, "tomorrow"),
		is(reports.SpecFailed, "got 403"),
		is(reports.SpecSkipped, "no getsubids"),
	))
}

func TestWhatKeptSpecsFromRunningIsAnError(t *testing.T) {
	for report, want := range map[string]string{
		string(suiteOf(`{"LeafNodeType": "SynchronizedBeforeSuite", "State": "failed", ` +
			`"Failure": {"Message": "no node is ready"}}`)): "no node is ready",
		string(suiteOf(it("WatchList", "passed", ""))):                "no spec is about user namespaces",
		`[{"SpecReports": [`:                                          "unexpected end",
		`[{"SpecialSuiteFailureReasons": ["Suite Timeout Elapsed"]}]`: "Timeout",
		`[]`: "not of one suite",
	} {
		_, err := read([]byte(report))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}
