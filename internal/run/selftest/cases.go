package selftest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/reports"
)

// Case is a sabotage and the claims that it names.
type Case struct {
	Sabotage *catalog.Sabotage
	Claims   []*catalog.Claim
	// asked is set if the user named the sabotage.
	asked bool
}

// Cases pairs the named sabotages, or all, with those of the claims that they name.
func Cases(ids []string, claims []*catalog.Claim) ([]Case, error) {
	for _, id := range ids {
		if catalog.FindSabotage(id) == nil {
			return nil, fmt.Errorf("there is no sabotage %q; `haruspex selftest --list` shows them", id)
		}
	}
	var cases []Case
	for _, sabotage := range catalog.Sabotages() {
		if err := sabotage.Check(); err != nil {
			return nil, err
		}
		named := slices.DeleteFunc(slices.Clone(claims), func(c *catalog.Claim) bool { return sabotage.Expects(c.ID) == "" })
		if asked := slices.Contains(ids, sabotage.ID); len(named) > 0 && (len(ids) == 0 || asked) {
			cases = append(cases, Case{sabotage, named, asked})
		} else if asked {
			return nil, fmt.Errorf("the sabotage %s names no chosen claim", sabotage.ID)
		}
	}
	if len(cases) == 0 {
		return nil, errors.New("no chosen sabotage names a chosen claim")
	}
	return cases, nil
}

// Claims returns every claim of the cases, once.
func Claims(cases []Case) []*catalog.Claim {
	return slices.DeleteFunc(catalog.Claims(), func(claim *catalog.Claim) bool {
		return !slices.ContainsFunc(cases, func(c Case) bool { return slices.Contains(c.Claims, claim) })
	})
}

// unrelated draws up to count claims, of those that the sabotage does not reach.
func unrelated(sabotage *catalog.Sabotage, claims []*catalog.Claim, count int, random *rand.Rand) []*catalog.Claim {
	others := slices.DeleteFunc(slices.Clone(claims), sabotage.Reaches)
	random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	return others[:min(count, len(others))]
}

// expected is the verdict that a claim must get under a sabotage.
func expected(sabotage *catalog.Sabotage, id string) reports.Verdict {
	return cmp.Or(sabotage.Expects(id), reports.Proven)
}

// Misses lists each way in which a report falls short of what its sabotage requires.
func Misses(sabotage *catalog.Sabotage, report *reports.Report) []string {
	var problems []string
	for _, c := range report.Claims {
		if wanted := expected(sabotage, c.ID); c.Verdict != wanted {
			problems = append(problems, fmt.Sprintf("%s must be %s, and is %s: %s", c.ID, wanted, c.Verdict, c.Reason))
		}
	}
	// Advisory claims decide nothing once an unrelated, required one is beside them.
	decides := func(c reports.Claim) bool { return c.Level != reports.Advisory }
	named := func(c reports.Claim) bool { return sabotage.Expects(c.ID) != "" && decides(c) }
	alone := !slices.ContainsFunc(report.Claims, func(c reports.Claim) bool { return sabotage.Expects(c.ID) == "" })
	// A sabotage that only closes hazards leaves a safer cluster, whose run rightly passes.
	harms := slices.ContainsFunc(report.Claims, func(c reports.Claim) bool { return c.Outcome() != reports.HazardAbsent })
	if report.Result == reports.Passed && harms && (alone || slices.ContainsFunc(report.Claims, named)) {
		problems = append(problems, "the run passed")
	}
	return problems
}
