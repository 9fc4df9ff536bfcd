package catalog

import (
	"fmt"
	"regexp"
	"slices"
)

// Profile is a set of claims that run together.
type Profile string

// The profiles.
const (
	Core  Profile = "core"
	Full  Profile = "full"
	Chaos Profile = "chaos"
)

// Check is the profile of the claims that a check command decides. They have no Observe, and `run` never selects them.
const Check Profile = "check"

// Profiles lists those that can be run.
var Profiles = []Profile{Core, Full, Chaos}

func (p Profile) includes(other Profile) bool { return p == other || p == Full && other == Core }

// Selection is the flags that choose claims. With neither a profile nor a focus, it is every claim.
type Selection struct {
	Profile     Profile
	Focus, Skip string
}

// Claims returns the chosen claims. A focus selects from all profiles. Choosing none is an error.
func (s Selection) Claims() ([]*Claim, error) {
	if s.Profile != "" && !slices.Contains(Profiles, s.Profile) {
		return nil, fmt.Errorf("--profile is %q; it must be core, full or chaos", s.Profile)
	}
	focus, err := regexp.Compile(s.Focus)
	if err != nil {
		return nil, fmt.Errorf("--focus: %w", err)
	}
	skip, err := regexp.Compile(s.Skip)
	if err != nil {
		return nil, fmt.Errorf("--skip: %w", err)
	}
	chosen := slices.DeleteFunc(Claims(), func(c *Claim) bool {
		if s.Focus != "" {
			return !focus.MatchString(c.ID)
		}
		return s.Profile != "" && !s.Profile.includes(c.Profile)
	})
	switch {
	case len(chosen) == 0 && s.Focus != "":
		return nil, fmt.Errorf("--focus %q matches no claim; `haruspex list` shows their ids", s.Focus)
	case len(chosen) == 0:
		return nil, fmt.Errorf("the profile %s has no claims", s.Profile)
	}
	chosen = slices.DeleteFunc(chosen, func(c *Claim) bool { return s.Skip != "" && skip.MatchString(c.ID) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("--skip %q leaves no claim to run", s.Skip)
	}
	return chosen, nil
}
