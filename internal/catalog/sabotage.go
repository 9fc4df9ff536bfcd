package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/reports"
)

// Sabotage has the fields of sabotage.Sabotage.
type Sabotage struct {
	ID          string
	Description string
	Apply       func(ctx context.Context, l *lab.Lab)
	Refutes     []string
	Obscures    []string
	Disturbs    string
	Network     string
}

var (
	sabotages       = map[string]*Sabotage{}
	validSabotageID = regexp.MustCompile(`^` + word + `$`)
)

// AddSabotage checks a sabotage and registers it. Its claims may register later.
func AddSabotage(s Sabotage) error {
	switch {
	case !validSabotageID.MatchString(s.ID):
		return errors.New("its ID is not in lower case with hyphens")
	case sabotages[s.ID] != nil || s.ID == "baseline": // selftest names a folder after each, and has that one
		return errors.New("its ID is taken")
	case s.Description == "" || s.Apply == nil:
		return errors.New("it needs a Description and an Apply")
	case len(s.Refutes)+len(s.Obscures) == 0:
		return errors.New("it names no claim that must notice it")
	}
	if _, err := regexp.Compile(s.Disturbs); err != nil {
		return fmt.Errorf("its Disturbs: %w", err)
	}
	sabotages[s.ID] = &s
	return nil
}

// Sabotages returns all sabotages in the order of their ids.
func Sabotages() []*Sabotage {
	return slices.SortedFunc(maps.Values(sabotages), func(a, b *Sabotage) int { return cmp.Compare(a.ID, b.ID) })
}

// FindSabotage returns nil for an unknown id.
func FindSabotage(id string) *Sabotage { return sabotages[id] }

// Expects returns the verdict that a claim must get under the sabotage, or "" if it is not named.
func (s *Sabotage) Expects(id string) reports.Verdict {
	switch {
	case slices.Contains(s.Refutes, id):
		return reports.Refuted
	case slices.Contains(s.Obscures, id):
		return reports.Inconclusive
	default:
		return ""
	}
}

// Reaches reports whether a claim is in a suite that the sabotage names, or is one that it disturbs.
func (s *Sabotage) Reaches(c *Claim) bool {
	inSuite := func(id string) bool { return strings.HasPrefix(id, c.Suite()+"/") }
	return slices.ContainsFunc(slices.Concat(s.Refutes, s.Obscures), inSuite) ||
		s.Disturbs != "" && regexp.MustCompile(s.Disturbs).MatchString(c.ID)
}

// Check reports a claim that the sabotage names and the catalogue lacks.
func (s *Sabotage) Check() error {
	for _, id := range slices.Concat(s.Refutes, s.Obscures) {
		if claims[id] == nil {
			return fmt.Errorf("the sabotage %s names the claim %s, which does not exist", s.ID, id)
		}
	}
	return nil
}
