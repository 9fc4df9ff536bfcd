package reports

import (
	"slices"

	"github.com/haruspex/haruspex/internal/report/promise"
	"github.com/haruspex/haruspex/internal/report/standing"
)

// StandingOf says how far the verdict of one of its claims counts as evidence about the cluster.
func (r *Report) StandingOf(c Claim) standing.Standing {
	outcome := c.WithHazardMarked().Outcome()
	s := standing.Standing{
		ID: c.ID, Kind: standing.Open, Word: string(outcome), Custom: c.Custom,
		Substitute:    c.Fidelity != Real || r.Sabotage != "",
		NotApplicable: c.Skip != nil && c.Skip.Kind == NotApplicable,
	}
	qualify := func(applies bool, word string) {
		if applies {
			s.Qualifiers = append(s.Qualifiers, word)
		}
	}
	isDecided := outcome.IsGood() || outcome.IsBad()
	qualify(c.Fidelity != Real && isDecided, string(c.Fidelity))
	qualify(r.Sabotage != "" && isDecided, "sabotaged")
	qualify(c.Waived, "waived")
	qualify(c.NotJudged && isDecided, "not judged")
	switch {
	case outcome.IsBad():
		s.Kind = standing.Bad
	case outcome.IsGood():
		s.Kind = standing.Good
		qualify(c.Objects.Has(ObjectExcused), "objects excused")
		// A node where the claim does not apply leaves it proven, and yet lacks the protection.
		qualify(slices.ContainsFunc(c.Nodes, func(n NodeVerdict) bool {
			return n.Verdict != c.Verdict || n.Fidelity != c.Fidelity
		}), "not on every node")
	}
	return s
}

// WithHazardMarked does for an entry of an early release what a run does today.
func (c Claim) WithHazardMarked() Claim {
	c.Hazard = c.Hazard || c.Level == Advisory && !c.Custom && promise.IsHazard(c.ID)
	return c
}

// Standings returns what the report says of any claim.
func (r *Report) Standings() standing.Lookup {
	known := map[string]standing.Standing{}
	for _, id := range r.Target.NotSelected {
		known[id] = standing.Missing(id, standing.LeftOut)
	}
	if r.Shard != nil {
		for _, id := range r.Shard.Others {
			known[id] = standing.Missing(id, standing.InOtherShard)
		}
	}
	for _, c := range r.Claims {
		known[c.ID] = r.StandingOf(c)
	}
	return func(id string) standing.Standing {
		if s, found := known[id]; found {
			return s
		}
		return standing.Missing(id, standing.NotInReport)
	}
}

// IsBuiltIn reports whether the claim is one of Haruspex's own about a cluster. A check's claims are not.
func (c Claim) IsBuiltIn() bool { return !c.Custom && promise.IsPlaced(c.ID) }

// Answers says whether each promise held. It is empty for a check, and for a run of someone's own claims.
func (r *Report) Answers() []promise.Answer {
	if !slices.ContainsFunc(r.Claims, Claim.IsBuiltIn) {
		return nil
	}
	return promise.Answers(r.Standings())
}

// Group is the claims of one promise that have a verdict. With no title, it is those that are in no promise.
type Group struct {
	Title  string
	Claims []Claim
}

// Groups has each claim once, in the order of the answers.
func (r *Report) Groups() (groups []Group) {
	rest := slices.Clone(r.Claims)
	for _, answer := range r.Answers() {
		ids, group := answer.IDs(), Group{Title: answer.Title}
		for _, id := range ids {
			if c := r.claim(id); c != nil && !c.Custom {
				group.Claims = append(group.Claims, *c)
			}
		}
		rest = slices.DeleteFunc(rest, func(c Claim) bool { return !c.Custom && slices.Contains(ids, c.ID) })
		if len(group.Claims) > 0 {
			groups = append(groups, group)
		}
	}
	if len(rest) > 0 {
		groups = append(groups, Group{Claims: rest})
	}
	return groups
}

// OtherClaims are those that are in no promise. They follow the answers, since one of them can fail the run.
func (r *Report) OtherClaims() (others standing.List) {
	for _, group := range r.Groups() {
		if group.Title != "" {
			continue
		}
		for _, c := range group.Claims {
			others = append(others, r.StandingOf(c))
		}
	}
	return others.WorstFirst()
}
