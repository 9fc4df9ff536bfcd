package plan

import (
	"slices"
	"strings"

	"github.com/haruspex/haruspex/reports"
)

// Gap is something that can change an answer and is not compared. It is fit to be evidence.
type Gap struct {
	reports.Object
	// Excuse is the value of --excuse that accepts it, such as "filter=CORS".
	Excuse string `json:"excuse"`
	Why    string `json:"why"`
	// Scope is for the runner. It is not evidence.
	Scope Scope `json:"-"`
}

// Scope says which way of comparing has a gap.
type Scope int

// The scopes.
const (
	Always Scope = iota
	// StandIn is for what real controllers do show, in their answers to the requests that are sent.
	StandIn
	// Endpoints is for what only an echo server shows.
	Endpoints
)

// GapTypes are the words before the equals sign of an Excuse.
var GapTypes = []string{
	"annotation", "backend", "certificate", "class", "default", "difference", "endpoints", "field", "filter", "host",
	"kind", "listener", "match", "method", "namespace", "response", "rule", "service", "setting", "stand-in", "tie",
}

// ID is unique in a Plan.
func (g Gap) ID() string { return g.Name + ": " + g.Excuse }

// gap adds one, unless it is there, and returns its Excuse.
// A controller's default is named once, not for each object.
func (p *Plan) gap(scope Scope, owner reports.Object, excuse, why string) string {
	gap := Gap{Object: owner, Excuse: excuse, Why: why, Scope: scope}
	at := slices.IndexFunc(p.Gaps, func(g Gap) bool {
		return g.Excuse == excuse && (g.Name == owner.Name || strings.HasPrefix(excuse, "default="))
	})
	if at < 0 {
		p.Gaps = append(p.Gaps, gap)
	} else if earlier := &p.Gaps[at]; !strings.Contains(earlier.Why, why) { // one excuse accepts both reasons
		earlier.Why += "; " + why
		if earlier.Scope != scope {
			earlier.Scope = Always
		}
	}
	return excuse
}

// GapsOf returns those that one way of comparing has.
func (p *Plan) GapsOf(scope Scope) []Gap {
	return slices.DeleteFunc(slices.Clone(p.Gaps), func(g Gap) bool { return g.Scope != Always && g.Scope != scope })
}

// WhyNoWeights is the reason for the gap "response=weights".
const WhyNoWeights = "real backends do not say who they are, so weights are not compared"
