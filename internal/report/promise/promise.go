// Package promise groups the built-in claims into promises in plain words, and says whether each one held.
package promise

import (
	_ "embed"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Promise is something that a reader wants to know of a cluster.
type Promise struct {
	Title string
	// When narrows the title to what the claims test. It shows wherever the title does.
	When  string
	About string
	// Claims must all be proven for it to hold.
	Claims []string
	// Unless lists hazards that contradict it. It holds only if each is absent or not applicable.
	Unless []string
	// Hazards are ways to lose the protection. They are counted beside the answer, and do not decide it.
	Hazards []string
}

// Outside is claims that are in no promise, on purpose.
type Outside struct {
	Why             string
	Claims, Hazards []string
}

// Catalogue places every built-in claim that `run` can select.
type Catalogue struct {
	Promises []Promise
	Outside  []Outside
}

//go:embed promises.yaml
var builtInFile string

// BuiltIn is promises.yaml.
var BuiltIn = mustParse(builtInFile)

var isHazard = BuiltIn.index()

func mustParse(text string) (c Catalogue) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&c); err != nil {
		panic("promises.yaml: " + err.Error())
	}
	return c
}

func (c Catalogue) index() map[string]bool {
	isHazard := map[string]bool{}
	add := func(claims, hazards []string) {
		for _, id := range slices.Concat(claims, hazards) {
			isHazard[id] = slices.Contains(hazards, id)
		}
	}
	for _, p := range c.Promises {
		add(p.Claims, slices.Concat(p.Unless, p.Hazards))
	}
	for _, o := range c.Outside {
		add(o.Claims, o.Hazards)
	}
	return isHazard
}

// IsPlaced reports whether a claim is in a promise, or outside them on purpose. A check's claims are neither.
func IsPlaced(id string) bool {
	_, placed := isHazard[id]
	return placed
}

// IsHazard knows the hazards that the reports of early releases did not mark.
func IsHazard(id string) bool { return isHazard[id] }

// IDs lists all of its claims.
func (p Promise) IDs() []string { return slices.Concat(p.Claims, p.Unless, p.Hazards) }

// Sentence is the title with its condition.
func (p Promise) Sentence() string { return strings.TrimSpace(p.Title + " " + p.When) }

// Anchor names it in a page.
func (p Promise) Anchor() string { return strings.ReplaceAll(strings.ToLower(p.Title), " ", "-") }
