package reports

import (
	"encoding/xml"
	"math/rand/v2"
	"testing"

	. "github.com/onsi/gomega"
)

func required(verdict Verdict) Claim { return Claim{Level: Required, Verdict: verdict, Fidelity: Real} }
func advisory(verdict Verdict) Claim { return Claim{Level: Advisory, Verdict: verdict, Fidelity: Real} }

func skipped(kind SkipKind) Claim {
	c := required(Skipped)
	c.Skip = &Skip{Kind: kind}
	return c
}

func TestConclude(t *testing.T) {
	for name, test := range map[string]struct {
		report Report
		want   Result
	}{
		"all proven": {Report{Claims: []Claim{required(Proven), advisory(Proven)}}, Passed},
		"an advisory claim is refuted": {
			Report{Claims: []Claim{required(Proven), advisory(Refuted), advisory(Inconclusive)}},
			Passed,
		},
		"only advisory, one proven": {Report{Claims: []Claim{advisory(Proven), advisory(Refuted)}}, Passed},
		"not applicable":            {Report{Claims: []Claim{required(Proven), skipped(NotApplicable)}}, Passed},
		"not checked, and excused": {
			Report{AllowSkips: true, Claims: []Claim{required(Proven), skipped(NotChecked)}},
			Passed,
		},
		"refuted": {Report{Claims: []Claim{required(Proven), required(Refuted)}}, Failed},
		"refuted outweighs incomplete": {
			Report{Interrupted: true, Claims: []Claim{required(Inconclusive), required(Refuted)}},
			Failed,
		},
		"inconclusive": {Report{Claims: []Claim{required(Proven), required(Inconclusive)}}, Incomplete},
		"inconclusive is never excused": {
			Report{AllowSkips: true, Claims: []Claim{required(Proven), required(Inconclusive)}},
			Incomplete,
		},
		"not checked":                  {Report{Claims: []Claim{required(Proven), skipped(NotChecked)}}, Incomplete},
		"a skip of no kind":            {Report{Claims: []Claim{required(Proven), required(Skipped)}}, Incomplete},
		"every required claim skipped": {Report{Claims: []Claim{advisory(Proven), skipped(NotApplicable)}}, Incomplete},
		"only advisory, none proven":   {Report{Claims: []Claim{advisory(Refuted)}}, Incomplete},
		"no claims":                    {Report{}, Incomplete},
		"a zero claim":                 {Report{Claims: []Claim{required(Proven), {}}}, Incomplete},
		"interrupted":                  {Report{Interrupted: true, Claims: []Claim{required(Proven)}}, Incomplete},
		"set-up failed":                {Report{SetupError: "no", Claims: []Claim{required(Proven)}}, Incomplete},
	} {
		if got := test.report.Conclude(); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestExitStatus(t *testing.T) {
	for result, want := range map[Result]int{Passed: 0, Failed: 1, Incomplete: 3, "": 3} {
		if got := result.ExitStatus(); got != want {
			t.Errorf("%q exits %d, want %d", result, got, want)
		}
	}
}

func TestTallyCountsFidelityApart(t *testing.T) {
	emulated := required(Proven)
	emulated.Fidelity = Emulated
	report := Report{Claims: []Claim{required(Refuted), emulated, required(Proven), advisory(Proven)}}
	NewWithT(t).Expect(report.Tally()).To(Equal("2 proven, 1 proven (emulated), 1 refuted"))
}

// JUnit and the signed predicate are read by tools that know nothing of our rules.
func TestOtherFormatsAreGreenOnlyForAPass(t *testing.T) {
	g := NewWithT(t)
	random := rand.New(rand.NewPCG(1, 2))
	kinds := []Claim{
		required(Proven), required(Proven), required(Refuted),
		required(Inconclusive), skipped(NotChecked), skipped(NotApplicable),
		advisory(Proven), advisory(Refuted), advisory(Inconclusive),
	}
	for range 500 {
		report := &Report{AllowSkips: random.IntN(4) == 0, Interrupted: random.IntN(8) == 0}
		proven := 0
		for range random.IntN(4) {
			c := kinds[random.IntN(len(kinds))]
			if report.Claims = append(report.Claims, c); c.Verdict == Proven {
				proven++
			}
		}
		report.Result = report.Conclude()
		encoded, err := renderJUnit(report)
		g.Expect(err).To(Succeed())
		var junit junitSuites
		g.Expect(xml.Unmarshal(encoded, &junit)).To(Succeed())
		suite := junit.Suite
		g.Expect(suite.Failures+suite.Errors == 0).To(Equal(report.Result == Passed), "%+v", report)
		g.Expect(suite.Tests - suite.Failures - suite.Errors - suite.Skipped).To(Equal(proven))

		predicate, err := predicateOf(report, nil)
		g.Expect(err).To(Succeed())
		signed := predicate.GetFields()["result"].GetStringValue()
		g.Expect(signed == "FAILED").To(Equal(report.Result != Passed), "%+v", report)
		g.Expect(signed == "PASSED").To(Equal(report.Result == Passed && proven == len(report.Claims)), "%+v", report)
	}
}

func TestCaveatsNameExclusionsAndValues(t *testing.T) {
	r := &Report{SetUp: []string{"--exclude=test", "--exclude=old.yaml", "--filename=.", "--values=prod.yaml"}}
	NewWithT(t).Expect(r.Caveats()).To(ContainElements(
		"--exclude left these out of the check: test, old.yaml.", "Charts were rendered with the values in prod.yaml."))
}
