package reports

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/report/promise"
)

func proven(ids ...string) (claims []Claim) {
	for _, id := range ids {
		claims = append(claims, Claim{ID: id, Revision: 1, Level: Required, Verdict: Proven, Fidelity: Real})
	}
	return claims
}

func hazard(id string, verdict Verdict) Claim {
	return Claim{ID: id, Revision: 1, Level: Advisory, Hazard: true, Verdict: verdict, Fidelity: Real}
}

func skip(c *Claim, kind SkipKind) { c.Verdict, c.Skip = Skipped, &Skip{Kind: kind} }

func answerTo(r *Report, title string) string {
	for _, a := range r.Answers() {
		if a.Title == title {
			return string(a.State) + ": " + a.Note
		}
	}
	return ""
}

func TestAPromiseHoldsOnlyOnRealProofOfEveryClaim(t *testing.T) {
	const first = "sandbox/dns-is-filtered"
	without := func(r *Report) { r.Claims = r.Claims[1:] }
	for want, edit := range map[string]func(*Report, *Claim){
		"held: 2 proven":                       func(*Report, *Claim) {},
		"broken: 1 refuted, 1 proven":          func(_ *Report, c *Claim) { c.Verdict = Refuted },
		"broken: 1 refuted (waived), 1 proven": func(_ *Report, c *Claim) { c.Verdict, c.Waived = Refuted, true },
		"broken: 1 refuted (emulated), 1 proven": func(_ *Report, c *Claim) {
			c.Verdict, c.Fidelity = Refuted, Emulated
		},
		"partly shown: 1 proven, 1 proven (emulated)":   func(_ *Report, c *Claim) { c.Fidelity = Emulated },
		"partly shown: 1 proven, 1 proven (reference)":  func(_ *Report, c *Claim) { c.Fidelity = Reference },
		"partly shown: 1 proven, 1 proven (not judged)": func(_ *Report, c *Claim) { c.NotJudged = true },
		"partly shown: 2 proven (sabotaged)":            func(r *Report, _ *Claim) { r.Sabotage = "demo" },
		"partly shown: 1 proven, 1 proven (objects excused)": func(_ *Report, c *Claim) {
			c.Objects = ObjectResults{{Outcome: ObjectExcused}}
		},
		"partly shown: 1 proven, 1 proven (not on every node)": func(_ *Report, c *Claim) {
			c.Nodes = []NodeVerdict{{Verdict: Proven, Fidelity: Real}, {Verdict: Skipped, Fidelity: Real}}
		},
		"partly shown: 1 proven, 1 inconclusive": func(_ *Report, c *Claim) { c.Verdict = Inconclusive },
		"partly shown: 1 proven, 1 skipped":      func(_ *Report, c *Claim) { skip(c, NotApplicable) },
		"partly shown: 1 proven, 1 skipped (waived)": func(r *Report, c *Claim) {
			skip(c, NotChecked)
			r.AllowSkips, c.Waived = true, true
		},
		"partly shown: 1 proven, 1 left out": func(r *Report, _ *Claim) {
			without(r)
			r.Target.NotSelected = []string{first}
		},
		"partly shown: 1 proven, 1 in another shard": func(r *Report, _ *Claim) {
			without(r)
			r.Target.NotSelected, r.Shard = []string{first}, &Shard{Others: []string{first}}
		},
		"partly shown: 1 proven, 1 not in this report": func(r *Report, _ *Claim) { without(r) },
		"not tried: 1 inconclusive, 1 not in this report": func(r *Report, c *Claim) {
			c.Custom, r.Claims[1].Verdict = true, Inconclusive
		},
	} {
		r := &Report{Claims: proven(first, "sandbox/domain-allowlist")}
		edit(r, &r.Claims[0])
		NewWithT(t).Expect(answerTo(r, "Domain allowlists hold")).To(Equal(want))
	}
}

func TestAHazardThatContradictsAPromiseKeepsItFromHolding(t *testing.T) {
	const bypass, misnamed = "gpu/preload-limit-is-not-a-boundary", "gpu/misnamed-resource-never-schedules"
	at := slices.IndexFunc(promise.BuiltIn.Promises, func(p promise.Promise) bool { return len(p.Unless) > 0 })
	gpus := promise.BuiltIn.Promises[at]
	with := func(hazards ...Claim) Assertion {
		return NewWithT(t).Expect(answerTo(&Report{Claims: append(proven(gpus.Claims...), hazards...)}, gpus.Title))
	}
	unmarked, irrelevant := hazard(bypass, Proven), hazard(bypass, Skipped)
	unmarked.Hazard = false // as early releases wrote it
	skip(&irrelevant, NotApplicable)
	with(hazard(bypass, Refuted), hazard(misnamed, Proven)).To(MatchRegexp(`^held: \d+ proven; 1 hazard present$`))
	with(irrelevant).To(MatchRegexp(`^held: \d+ proven; 1 hazard not ruled out$`))
	with(hazard(bypass, Proven)).To(MatchRegexp(`^partly shown: \d+ proven; 1 hazard present;`))
	with(unmarked).To(MatchRegexp(`^partly shown: \d+ proven; 1 hazard present;`))
	with().To(MatchRegexp(`^partly shown: \d+ proven; 2 hazards not ruled out$`))
}

func TestChecksAndOwnClaimsHaveNoPromisesOrControls(t *testing.T) {
	for _, id := range []string{"check-userns/nothing-weakens", "acme/works", "egress/allowlist"} {
		dir := written(t, newKey(t), func(r *Report, _ Files) {
			r.Claims, r.Target.NotSelected = proven(id), []string{"egress/default-deny"}
			r.Claims[0].Custom = !strings.HasPrefix(id, "check-")
		})
		for _, name := range []string{SummaryFile, HTMLFile} {
			NewWithT(t).Expect(string(readFile(t, dir, name))).
				To(And(ContainSubstring(id), Not(MatchRegexp(`Promises|Other claims|>Controls<`))), name)
		}
	}
}

func TestPagesAnswerFirstAndThenListTheWorstFirst(t *testing.T) {
	dir := written(t, newKey(t), func(r *Report, _ Files) {
		r.Claims = proven("a/absent", "a/advisory", "a/hazard", "a/not-checked", "a/unknown", "egress/allowlist",
			"egress/default-deny", "gateway/grpc-routing")
		skip(&r.Claims[0], NotApplicable)
		r.Claims[1].Level, r.Claims[1].Verdict = Advisory, Refuted
		r.Claims[2] = hazard("a/hazard", Proven)
		skip(&r.Claims[3], NotChecked)
		r.Claims[4].Verdict = Inconclusive
		r.Claims[5].Verdict, r.Claims[5].Fidelity = Refuted, Emulated
		r.Claims[6].Verdict, r.Claims[6].Remedy = Refuted, "the remedy"
	})
	inOrder := strings.Join([]string{
		"Promises", "broken", "Network policies", "partly shown", "Gateways", "not tried", "Containers", "Other claims",
		"Findings", "egress/default-deny", "the remedy", "egress/allowlist", "a/unknown", "a/not-checked", "a/advisory",
		"a/hazard", "a/absent", `(## |id="claims">)Claims`,
	}, ".*")
	for _, name := range []string{SummaryFile, HTMLFile} {
		NewWithT(t).Expect(string(readFile(t, dir, name))).To(MatchRegexp("(?s)"+inOrder), name)
	}
}
