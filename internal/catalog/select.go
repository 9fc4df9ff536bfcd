package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/haruspex/haruspex/internal/report/aiconformance"
	"github.com/haruspex/haruspex/reports"
)

// Profile is a set of claims that run together.
type Profile string

// The profiles.
const (
	Core  Profile = "core"
	Full  Profile = "full"
	Chaos Profile = "chaos"
	AI    Profile = "ai"
)

// Check is the profile of the claims that a check command decides. They have no Observe, and `run` never selects them.
const Check Profile = "check"

// Profiles lists those that can be run.
var Profiles = []Profile{Core, Full, Chaos, AI}

func (p Profile) includes(c *Claim) bool {
	return p == c.Profile || p == Full && c.Profile == Core || p == AI && slices.Contains(aiconformance.Claims(), c.ID)
}

// Selection is the flags that choose claims. With neither a profile nor a focus, it is every claim.
type Selection struct {
	Profile Profile
	// Focus and Skip are regular expressions. Each adds to the others.
	Focus, Skip []string
	// Shard is I/N, or empty.
	Shard string
}

// Claims returns the chosen claims. A focus selects from all profiles. Choosing none is an error.
func (s Selection) Claims() ([]*Claim, error) {
	if s.Profile != "" && !slices.Contains(Profiles, s.Profile) {
		return nil, fmt.Errorf("--profile is %q; it must be core, full, chaos or ai", s.Profile)
	}
	focus, err := compile(s.Focus)
	if err != nil {
		return nil, fmt.Errorf("--focus: %w", err)
	}
	skip, err := compile(s.Skip)
	if err != nil {
		return nil, fmt.Errorf("--skip: %w", err)
	}
	for _, one := range focus { // a slip in one must not hide behind the others
		if !slices.ContainsFunc(Claims(), patterns{one}.match) {
			return nil, fmt.Errorf("--focus %q matches no claim; `haruspex list` shows their ids", one)
		}
	}
	chosen := slices.DeleteFunc(Claims(), func(c *Claim) bool {
		if len(focus) > 0 {
			return !focus.match(c)
		}
		return s.Profile != "" && !s.Profile.includes(c)
	})
	if len(chosen) == 0 {
		return nil, fmt.Errorf("the profile %s has no claims", s.Profile)
	}
	chosen = slices.DeleteFunc(chosen, skip.match)
	if len(chosen) == 0 {
		return nil, fmt.Errorf("--skip %q leaves no claim to run", strings.Join(s.Skip, "|"))
	}
	return shard(chosen, s.Shard)
}

type patterns []*regexp.Regexp

// compile takes an empty expression, as an unset shell variable gives, for none.
func compile(expressions []string) (patterns, error) {
	var compiled patterns
	for _, expression := range expressions {
		if expression == "" {
			continue
		}
		pattern, err := regexp.Compile(expression)
		if err != nil {
			return nil, err
		}
		compiled = append(compiled, pattern)
	}
	return compiled, nil
}

func (p patterns) match(c *Claim) bool {
	return slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool { return pattern.MatchString(c.ID) })
}

// ShardOf describes the selection's shard, whose claims are own. It is nil if there is none.
func (s Selection) ShardOf(own []*Claim) *reports.Shard {
	if s.Shard == "" {
		return nil
	}
	described := &reports.Shard{Part: s.Shard}
	s.Shard = ""
	all, _ := s.Claims() // it has given own
	for _, c := range all {
		if !slices.Contains(own, c) {
			described.Others = append(described.Others, c.ID)
		}
	}
	return described
}

// shard deals the claims out in the order of their ids, so that each suite's slow ones are spread.
func shard(claims []*Claim, spec string) (own []*Claim, err error) {
	if spec == "" {
		return claims, nil
	}
	before, after, _ := strings.Cut(spec, "/")
	index, indexErr := strconv.Atoi(before)
	count, countErr := strconv.Atoi(after)
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return nil, fmt.Errorf("--shard is %q; it must be I/N, with I from 1 to N", spec)
	}
	if count > len(claims) {
		return nil, fmt.Errorf("--shard %s would leave a shard empty: only %d claims are selected", spec, len(claims))
	}
	for i := index - 1; i < len(claims); i += count {
		own = append(own, claims[i])
	}
	return own, nil
}
