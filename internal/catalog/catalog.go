// Package catalog holds the claims and sabotages that this binary was built with.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/reports"
)

const defaultTimeout, defaultTakes = 3 * time.Minute, 5 * time.Second

// Method says in words what each arm does.
type Method struct {
	Trial   string `json:"trial"`
	Control string `json:"control"`
}

// Judgement is a verdict, what was seen and, unless it is proven, what should have been.
type Judgement struct {
	Verdict          reports.Verdict
	Reason, Expected string
	// Emulated is set if the evidence says that a substitute replaced the component that the claim is about.
	Emulated bool
	// Reference is set if it says that the claim started that component itself.
	Reference bool
	Objects   reports.ObjectResults
}

// Claim is a claim.Claim with its evidence type erased.
type Claim struct {
	ID        string
	Revision  int
	Statement string
	Method    Method
	Remedy    string
	Level     reports.Level
	Hazard    bool
	Profile   Profile
	Fidelity  reports.Fidelity
	Needs     []need.Need
	Alone     bool
	Timed     bool
	Timeout   time.Duration
	Takes     time.Duration
	Observe   func(context.Context, *lab.Lab) (evidence []byte, err error)
	Judge     func(evidence []byte) Judgement
}

var (
	claims  = map[string]*Claim{}
	validID = regexp.MustCompile(`^` + word + `/` + word + `$`)
)

const word = `[a-z0-9]+(-[a-z0-9]+)*`

// CheckID refuses an id that a new claim cannot have.
func CheckID(id string) error {
	switch {
	case !validID.MatchString(id):
		return errors.New("its ID is not suite/name, in lower case with hyphens")
	case claims[id] != nil:
		return errors.New("its ID is taken")
	}
	return nil
}

// AddClaim fills in a claim's defaults, checks it and registers it.
func AddClaim(c *Claim) error {
	c.Revision, c.Timeout = cmp.Or(c.Revision, 1), cmp.Or(c.Timeout, defaultTimeout)
	c.Takes = cmp.Or(c.Takes, defaultTakes)
	c.Profile, c.Fidelity = cmp.Or(c.Profile, Core), cmp.Or(c.Fidelity, reports.Real)
	if err := CheckID(c.ID); err != nil {
		return err
	}
	switch {
	case c.Statement == "" || c.Method.Trial == "" || c.Method.Control == "":
		return errors.New("it needs a Statement, and a Method for both arms")
	case c.Level != reports.Required && c.Level != reports.Advisory:
		return errors.New("its Level is neither Required nor Advisory")
	case c.Level == reports.Advisory && c.Remedy == "":
		return errors.New("it is advisory and has no Remedy")
	case c.Hazard && c.Level != reports.Advisory:
		return errors.New("only an advisory claim can be a Hazard")
	case c.Profile != Check && !slices.Contains(Profiles, c.Profile):
		return fmt.Errorf("there is no profile %q", c.Profile)
	case !slices.Contains([]reports.Fidelity{reports.Real, reports.Emulated, reports.Reference}, c.Fidelity):
		return fmt.Errorf("there is no fidelity %q", c.Fidelity)
	case c.Revision < 0 || c.Timeout < 0 || c.Takes < 0:
		return errors.New("its Revision, Timeout or Takes is negative")
	}
	claims[c.ID] = c
	return nil
}

// Claims returns all claims that can be run, in the order of their ids.
func Claims() []*Claim {
	all := slices.SortedFunc(maps.Values(claims), func(a, b *Claim) int { return cmp.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(all, func(c *Claim) bool { return c.Profile == Check })
}

// FindClaim returns nil for an unknown id.
func FindClaim(id string) *Claim { return claims[id] }

// Suite is the first part of the id.
func (c *Claim) Suite() string { return path.Dir(c.ID) }

// Lane names what the claim takes turns at, or is "".
func (c *Claim) Lane() (lane string) {
	for _, needed := range c.Needs {
		lane = cmp.Or(lane, needed.Lane)
	}
	return lane
}

// LanePart names the only part of its lane that the claim uses on a new cluster, or is "" if it may use all.
func (c *Claim) LanePart() string {
	var parts []string
	for _, needed := range c.Needs {
		if needed.Lane == "" {
			continue
		}
		if needed.LanePart == nil {
			return ""
		}
		parts = append(parts, needed.LanePart())
	}
	if parts = slices.Compact(parts); len(parts) != 1 {
		return ""
	}
	return parts[0]
}

// IsPerNode reports whether nodes may differ in what the claim is about.
// A claim in a lane goes where the thing that it takes turns at is, such as a GPU.
func (c *Claim) IsPerNode() bool {
	return c.Lane() == "" && slices.ContainsFunc(c.Needs, func(n need.Need) bool { return n.PerNode })
}

// NeedNames lists the claim's needs. It is never nil.
func (c *Claim) NeedNames() []string {
	names := []string{}
	for _, need := range c.Needs {
		names = append(names, need.Name)
	}
	return names
}

// Needs returns those of all the claims, with repeats.
func Needs(claims []*Claim) []need.Need {
	var needs []need.Need
	for _, c := range claims {
		needs = append(needs, c.Needs...)
	}
	return needs
}

// Entry returns the claim's line in a report.
func (c *Claim) Entry(judgement Judgement) reports.Claim {
	entry := reports.Claim{
		ID:        c.ID,
		Revision:  c.Revision,
		Statement: c.Statement,
		Level:     c.Level,
		Hazard:    c.Hazard,
		Fidelity:  c.Fidelity,
		Verdict:   judgement.Verdict,
		Reason:    judgement.Reason,
		Expected:  judgement.Expected,
		Objects:   judgement.Objects,
		Method:    new(reports.Method(c.Method)),
		Custom:    !c.hasWording(c.Statement),
	}
	if judgement.Reference {
		entry.Fidelity = reports.Reference
	}
	if judgement.Emulated {
		entry.Fidelity = reports.Emulated
	}
	if c.Level == reports.Advisory || entry.Verdict == reports.Refuted {
		entry.Remedy = c.Remedy
	}
	if entry.Verdict == reports.Inconclusive && entry.Expected == "" {
		entry.Expected = c.Statement
	}
	return entry
}

// JudgeAgain is a reports.Judge. It accepts an earlier wording of a statement if statements.txt lists it.
func JudgeAgain(recorded reports.Claim, evidence []byte) (reports.Claim, error) {
	c := claims[recorded.ID]
	if c == nil || c.Revision != recorded.Revision {
		return reports.Claim{}, reports.ErrUnknownClaim
	}
	if skip := recorded.Skip; skip != nil && !slices.Contains(c.NeedNames(), skip.Need) {
		return reports.Claim{}, fmt.Errorf("recorded as skipped for lack of %q, which it does not need", skip.Need)
	}
	supported := c.Entry(c.Judge(evidence))
	if c.meansTheSame(recorded.Statement) {
		supported.Statement = recorded.Statement
	}
	return supported, nil
}
