package reports

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func objectResult(name string, outcome ObjectOutcome) ObjectResult {
	return ObjectResult{Object: Object{Name: name, File: "pods.yaml", Line: 7}, Outcome: outcome}
}

// withResults gives them to the sample's refuted claim.
func withResults(results ...ObjectResult) func(*Report, Files) {
	return func(r *Report, _ Files) { r.Claims[1].Objects = slices.Clone(results) }
}

// judgeGiving is judgeSample for a release that finds these results in that claim's evidence.
func judgeGiving(results ...ObjectResult) Judge {
	return func(recorded Claim, evidence []byte) (Claim, error) {
		supported, err := judgeSample(recorded, evidence)
		if supported.Verdict == Refuted {
			supported.Objects = results
		}
		return supported, err
	}
}

func TestResultsMustFollowFromTheEvidence(t *testing.T) {
	g, key := NewWithT(t), newKey(t)
	a, b := objectResult("Pod a", ObjectFailed), objectResult("Pod b", ObjectFailed)
	verify := func(recorded ...ObjectResult) error {
		_, err := Verify(written(t, key, withResults(recorded...)), &key.PublicKey, judgeGiving(a, b))
		return err
	}
	reworded, moved, blamed := b, b, b
	reworded.Message, moved.Line, blamed.Policy = "as an earlier release put it", 8, "other"
	g.Expect(verify(a, reworded)).To(Succeed())
	passed := objectResult("Pod b", ObjectPassed)
	for _, recorded := range [][]ObjectResult{nil, {a}, {a, moved}, {a, blamed}, {a, passed}} {
		g.Expect(verify(recorded...)).To(MatchError(ContainSubstring("but its evidence gives")))
	}
}

func TestAProvenClaimCannotHaveAFailedObject(t *testing.T) {
	key := newKey(t)
	for _, outcome := range []ObjectOutcome{ObjectFailed, ObjectIncomplete, "fine"} {
		dir := written(t, key, func(r *Report, _ Files) {
			r.Claims[0].Revision = 99 // which no judge knows
			r.Claims[0].Objects = ObjectResults{objectResult("Pod a", outcome)}
		})
		NewWithT(t).Expect(verifyError(dir, key)).To(MatchError(ContainSubstring(`"Pod a"`)))
	}
}

func TestTooManyResultsAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	_, err := decodeReport([]byte(`{"schemaVersion": 1, "claims": [{"objects": [` +
		strings.Repeat("{},", maxResults) + `{}]}]}`))
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("more than 500000 results")))
}

func TestResultsAreShownAsText(t *testing.T) {
	g := NewWithT(t)
	dir := written(t, newKey(t), withResults(objectResult("Pod fine", ObjectPassed), ObjectResult{
		Object: Object{Name: hostile, File: hostile, Line: 1},
		Part:   hostile, Policy: hostile, Outcome: ObjectFailed, Message: hostile, Diff: []string{hostile},
	}))
	g.Expect(validate(t, Schema, readFile(t, dir, ReportFile))).To(Succeed())
	g.Expect(string(readFile(t, dir, HTMLFile))).To(And(
		ContainSubstring("Objects: 1 failed, 1 passed"), ContainSubstring("Pod fine"),
		Not(ContainSubstring("<script>alert")), Not(ContainSubstring("\x1b")),
	))
	g.Expect(string(readFile(t, dir, SummaryFile))).To(And(
		MatchRegexp(`(?m)^\| \*\*failed\*\*, advisory( \| (\\.|[^|\n])*){4} \|\n\| passed \| Pod fine \| pods.yaml:7 \|`),
		Not(MatchRegexp(`[^\\](<script|\[x|@all)`)),
	))
}

func TestAnExcusedObjectIsInTheHeadline(t *testing.T) {
	g := NewWithT(t)
	r, _ := sample()
	r.Claims, r.Target.NotSelected = r.Claims[:1], nil
	r.Claims[0].Objects = ObjectResults{objectResult("Kafka bus", ObjectExcused)}
	r.Result, r.Scope = r.Conclude(), new(r.countScope())
	g.Expect(r.Result).To(Equal(Passed))
	g.Expect(r.Headline()).To(Equal("1 proven; excused objects: 1"))
	g.Expect(r.Caveats()).To(ConsistOf(ContainSubstring("Kafka bus")))
	predicate, err := predicateOf(r, nil)
	g.Expect(err).To(Succeed())
	g.Expect(predicate.GetFields()["result"].GetStringValue()).To(Equal("WARNED"))
}

func TestAWaivedRefutationDoesNotHideAnObjectThatWasNotJudged(t *testing.T) {
	resultUnder := func(covers ...Verdict) Result {
		r, _ := sample()
		r.Claims[1].Level = Required
		r.Claims[1].Objects = ObjectResults{objectResult("Pod a", ObjectFailed), objectResult("Kafka b", ObjectIncomplete)}
		r.Waivers = []Waiver{{Claim: r.Claims[1].ID, Expires: "2999-01-01", Covers: covers}}
		r.applyWaivers()
		return r.Conclude()
	}
	NewWithT(t).Expect(resultUnder(Refuted)).To(Equal(Failed))
	NewWithT(t).Expect(resultUnder(Refuted, Inconclusive)).To(Equal(Passed))
}

func manyResults(count int) (results []ObjectResult) {
	for i := range count {
		result := objectResult(fmt.Sprint("Deployment shop/web-", i), ObjectPassed)
		if i%10 == 9 {
			result.Outcome, result.Message = ObjectFailed, strings.Repeat("a [long] message ", 55)
		}
		results = append(results, result)
	}
	return results
}

func TestLongListsKeepTheWorstAndCountTheRest(t *testing.T) {
	g := NewWithT(t)
	dir := written(t, newKey(t), withResults(manyResults(12000)...))
	summary := string(readFile(t, dir, SummaryFile))
	g.Expect(len(summary)).To(BeNumerically("<", 1<<20))
	g.Expect(strings.Contains(summary, "| passed |")).To(BeFalse())
	g.Expect(summary[len(summary)-2000:]).To(MatchRegexp(`More results are in report.json: \d+ failed, 10800 passed\.`))
	page := string(readFile(t, dir, HTMLFile))
	g.Expect(strings.Count(page, `class="verdict failed"`)).To(Equal(1200))
	g.Expect(strings.Contains(page, "2000 more are in")).To(BeTrue())
}

func BenchmarkWriteAndVerify(b *testing.B) {
	for _, count := range []int{2000, 20000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			key, results := newKey(b), manyResults(count)
			for b.Loop() {
				_, err := Verify(written(b, key, withResults(results...)), &key.PublicKey, judgeGiving(results...))
				NewWithT(b).Expect(err).To(Succeed())
			}
		})
	}
}

func TestADiffKeepsItsIndentInTheSummary(t *testing.T) {
	result := ObjectResult{Object: Object{Name: "Pod a"}, Outcome: ObjectPassed, Diff: []string{"+ spec:", "+   a: <b>"}}
	NewWithT(t).Expect(objectRow(Claim{}, result)).To(HaveSuffix(`| + spec:<br>+&nbsp;&nbsp;&nbsp;a: \<b\> |`))
}
