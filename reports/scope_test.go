package reports

import (
	"testing"

	. "github.com/onsi/gomega"
)

// signedWith returns the in-toto predicate and the pages of the sample's proven claim, changed by edit.
func signedWith(t *testing.T, edit func(*Report)) (predicate string, pages []string) {
	t.Helper()
	g, key := NewWithT(t), newKey(t)
	dir := written(t, key, func(r *Report, _ Files) {
		r.Claims, r.Target.NotSelected = r.Claims[:1], nil
		edit(r)
	})
	payload, _, err := Keys{&key.PublicKey}.Open(readFile(t, dir, BundleFile))
	g.Expect(err).To(Succeed())
	for _, name := range []string{SummaryFile, HTMLFile, JUnitFile} {
		pages = append(pages, string(readFile(t, dir, name)))
	}
	return string(payload), pages
}

func TestTheHeadlineCarriesWhatWasLeftOutWaivedOrEmulated(t *testing.T) {
	for _, test := range []struct {
		headline, result, attested string
		edit                       func(*Report)
	}{
		{"1 proven", "PASSED", `"demo/holds"`, func(*Report) {}},
		{"1 proven; 1 of 3 claims selected, 2 left out", "WARNED", "a/b [left out]", func(r *Report) {
			r.Target.NotSelected = []string{"a/a", "a/b"}
		}},
		{"1 proven; profile core; 1 of 2 claims selected", "PASSED", "profile core (1 of 2 claims)", func(r *Report) {
			r.Target.NotSelected, r.WholeProfile = []string{"a/a"}, "core"
		}},
		{"1 proven (emulated)", "WARNED", "demo/holds [emulated]", func(r *Report) { r.Claims[0].Fidelity = Emulated }},
		{"1 proven, 1 refuted; 1 waived", "WARNED", "a/a [refuted] [waived]", func(r *Report) {
			r.Claims = append(r.Claims, Claim{ID: "a/a", Level: Required, Verdict: Refuted, Fidelity: Real})
			r.Waivers = []Waiver{{Claim: "a/a", Expires: "2030-01-01"}}
		}},
	} {
		predicate, pages := signedWith(t, test.edit)
		NewWithT(t).Expect(predicate).To(And(ContainSubstring(test.result), ContainSubstring(test.attested)))
		NewWithT(t).Expect(pages).To(HaveEach(ContainSubstring(test.headline)))
	}
}

func TestASignedScopeMustFollowFromTheClaims(t *testing.T) {
	key := newKey(t)
	report, files := sample()
	report.SchemaVersion, report.Result, report.Scope = SchemaVersion, Passed, &Scope{Selected: 3, Skipped: 1}
	NewWithT(t).Expect(verifyError(signedAsIs(t, key, report, files), key)).To(MatchError(ContainSubstring("its scope")))
}

func TestAHazardIsAFindingAndOnlyOneThatIsPresentHasARemedy(t *testing.T) {
	g := NewWithT(t)
	advising := func(verdict Verdict, hazard bool) (string, []string) {
		return signedWith(t, func(r *Report) {
			c := &r.Claims[0]
			c.Level, c.Verdict, c.Hazard, c.Remedy = Advisory, verdict, hazard, "shut the door"
		})
	}
	noVerdict := Not(MatchRegexp(`1 (proven|refuted)|\| (proven|refuted)|"verdict (proven|refuted)|<failure`))
	_, pages := advising(Proven, true)
	g.Expect(pages).To(HaveEach(And(ContainSubstring("1 hazard present"), ContainSubstring("shut the door"), noVerdict)))
	predicate, pages := advising(Refuted, true)
	g.Expect(pages).To(HaveEach(And(ContainSubstring("1 hazard absent"), Not(ContainSubstring("the door")), noVerdict)))
	g.Expect(predicate).To(ContainSubstring("PASSED"), "a safer cluster is no incomplete run")
	_, pages = advising(Proven, false)
	g.Expect(pages).To(HaveEach(Not(ContainSubstring("the door"))))
}
