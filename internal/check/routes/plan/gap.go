package plan

import (
	"cmp"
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
	// StandIn is for what the answers of real controllers do show.
	StandIn
	// Endpoints is for what only an echo server shows.
	Endpoints
)

// GapTypes are the words before the equals sign of an Excuse.
var GapTypes = []string{
	"annotation", "backend", "certificate", "class", "default", "endpoints", "field", "filter", "host", "kind",
	"listener", "match", "method", "namespace", "response", "rule", "service", "setting", "stand-in", "tie",
}

// ID is unique in a Plan.
func (g Gap) ID() string { return g.Name + ": " + g.Excuse }

// gap adds one, unless it is there, and returns its ID. A controller's default is named once, not for each object.
func (p *Plan) gap(scope Scope, owner reports.Object, excuse, why string) string {
	gap := Gap{Object: owner, Excuse: excuse, Why: why, Scope: scope}
	at := slices.IndexFunc(p.Gaps, func(g Gap) bool {
		return g.Excuse == excuse && (g.Name == owner.Name || strings.HasPrefix(excuse, "default="))
	})
	if at >= 0 {
		return p.Gaps[at].ID()
	}
	p.Gaps = append(p.Gaps, gap)
	return gap.ID()
}

// GapsOf returns those that one way of comparing has.
func (p *Plan) GapsOf(scope Scope) []Gap {
	return slices.DeleteFunc(slices.Clone(p.Gaps), func(g Gap) bool { return g.Scope != Always && g.Scope != scope })
}

// doubts are the gaps of a rule that may explain a difference, which is then not held against the translation.
type doubts struct {
	// headers may explain other headers, and handling all but another backend.
	headers, handling, anything string
}

func (d doubts) or(other doubts) doubts {
	return doubts{cmp.Or(d.headers, other.headers), cmp.Or(d.handling, other.handling), cmp.Or(d.anything, other.anything)}
}

// blind lets a gap explain any difference on these hosts, or on all if there are none.
func (p *Plan) blind(gap string, hosts ...string) {
	for _, host := range orAnyHost(hosts) {
		p.blindSpots[host] = cmp.Or(p.blindSpots[host], gap)
	}
}

func (p *Plan) blindSpotAt(host string) string {
	for _, pattern := range patternsOver(host) {
		if gap := p.blindSpots[pattern]; gap != "" {
			return gap
		}
	}
	return ""
}
