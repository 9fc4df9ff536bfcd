package reports

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// waiving makes the sample's refuted claim a required one, with a waiver. The sample starts on 2026-01-02.
func waiving(id, expires string) *Report {
	r, _ := sample()
	r.Claims[1].Level, r.Waivers = Required, []Waiver{{Claim: id, Reason: "known", Owner: "platform", Expires: expires}}
	r.applyWaivers()
	return r
}

func TestOnlyAWaiverInForceExcuses(t *testing.T) {
	for _, c := range []struct {
		id, expires string
		result      Result
		caveat      string
	}{
		{"demo/limit", "2026-01-02", Passed, "demo/limit is not proven, and is waived until 2026-01-02 by platform: known"},
		{"demo/limit", "2026-01-01", Failed, "expired after 2026-01-01"},
		{"demo/limit", "soon", Failed, "expired"},
		{"demo/holds", "2027-01-01", Failed, "needs no waiver"},
		{"demo/absent", "2027-01-01", Failed, "needs no waiver"},
		{"demo/other", "2027-01-01", Failed, "not selected"},
		{"demo/limi", "2027-01-01", Failed, "no such claim"},
	} {
		g, r := NewWithT(t), waiving(c.id, c.expires)
		g.Expect(r.Conclude()).To(Equal(c.result), c.caveat)
		g.Expect(r.Caveats()).To(ContainElement(ContainSubstring(c.caveat)))
		g.Expect(r.Claims[1].Verdict).To(Equal(Refuted))
	}
}

func TestAWaiverProvesNothing(t *testing.T) {
	g := NewWithT(t)
	r := waiving("demo/limit", "2027-01-01")
	r.Result = r.Conclude()
	predicate, err := predicateOf(r, nil)
	g.Expect(err).To(Succeed())
	g.Expect(predicate.GetFields()["result"].GetStringValue()).To(Equal("WARNED"))
	g.Expect(r.junitCase(r.Claims[1]).Skipped.Message).To(HavePrefix("waived refuted"))
	r.Interrupted = true
	g.Expect(r.Conclude()).To(Equal(Incomplete))
	r.Interrupted, r.Claims = false, r.Claims[1:]
	g.Expect(r.Conclude()).To(Equal(Incomplete), "nothing is proven")
}

func TestASignedWaiverMustHaveBeenInForce(t *testing.T) {
	key := newKey(t)
	for name, lie := range map[string]func(*Report){
		"it had expired": func(r *Report) { r.StartedAt = r.StartedAt.Add(24 * time.Hour) },
		"there is none":  func(r *Report) { r.Waivers = nil },
	} {
		_, files := sample()
		r := waiving("demo/limit", "2026-01-02")
		r.SchemaVersion, r.Result = SchemaVersion, Passed
		lie(r)
		NewWithT(t).Expect(verifyError(signedAsIs(t, key, r, files), key)).
			To(MatchError(ContainSubstring("do not follow from the waivers")), name)
	}
}

func TestAWaiverCoversARefutationUnlessItSaysOtherwise(t *testing.T) {
	key := newKey(t)
	conclude := func(claim Claim, covers ...Verdict) *Report {
		claim.ID = "demo/limit"
		r := &Report{Claims: []Claim{required(Proven), claim}}
		r.Waivers = []Waiver{{Claim: claim.ID, Expires: "2030-01-01", Covers: covers}}
		NewWithT(t).Expect(Write(t.TempDir(), r, nil, key)).To(Succeed())
		return r
	}
	mixed := required(Refuted)
	mixed.Nodes = []NodeVerdict{{Verdict: Refuted}, {Verdict: Inconclusive}}
	g := NewWithT(t)
	g.Expect(conclude(required(Refuted)).Result).To(Equal(Passed))
	g.Expect(conclude(required(Inconclusive)).Result).To(Equal(Incomplete))
	g.Expect(conclude(required(Inconclusive)).Caveats()).To(ContainElement(HaveSuffix("refuted, and not inconclusive.")))
	g.Expect(conclude(skipped(NotChecked)).Result).To(Equal(Incomplete))
	g.Expect(conclude(mixed).Result).To(Equal(Failed))
	g.Expect(conclude(mixed, Refuted, Inconclusive).Result).To(Equal(Passed))
	g.Expect(conclude(required(Inconclusive), Inconclusive).Result).To(Equal(Passed))
	g.Expect(conclude(skipped(NotChecked), Skipped).Result).To(Equal(Passed))
	g.Expect(conclude(required(Refuted), Skipped).Result).To(Equal(Failed))
}

func TestAnEarlyReportWithAWaivedInconclusiveClaimVerifies(t *testing.T) {
	key := newKey(t)
	r, files := sample()
	r.SchemaVersion, r.Result = SchemaVersion, Passed
	r.Claims[2].Verdict, r.Claims[2].Skip, r.Claims[2].Waived = Inconclusive, nil, true
	r.Waivers = []Waiver{{Claim: r.Claims[2].ID, Expires: "2030-01-01", State: Applied}}
	NewWithT(t).Expect(verifyError(signedAsIs(t, key, r, files), key)).To(Succeed())
}
