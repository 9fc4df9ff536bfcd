package plan

import (
	"regexp"
	"slices"
	"strings"
)

// doubt says which differences a gap may explain. Those make the result incomplete, and any other fails it.
type doubt struct {
	// gap is the gap's Excuse.
	gap     string
	aspects []Aspect
	// appliesTo is nil for every request that the doubt's rule serves.
	appliesTo func(incoming) bool
}

// What a gap may change.
var (
	handling = []Aspect{InRedirect, InURL, InHeaders}
	anything = []Aspect{InBackend, InProtocol, InRedirect, InURL, InHeaders, InCertificate}
)

func mayChange(gap string, aspects ...Aspect) doubt { return doubt{gap: gap, aspects: aspects} }

func (d doubt) where(appliesTo func(incoming) bool) doubt {
	d.appliesTo = appliesTo
	return d
}

// on limits a doubt to some hosts, if there are any, and to the paths with this start.
func (d doubt) on(hosts []string, pathStart string) doubt {
	return d.where(func(r incoming) bool {
		covers := func(pattern string) bool { return gatewayCovers(pattern, r.host) }
		return slices.ContainsFunc(orAnyHost(hosts), covers) &&
			strings.HasPrefix(strings.ToLower(r.path), strings.ToLower(pathStart))
	})
}

var leadingText = regexp.MustCompile(`^(?:\(\?i\))?\^?(/[\w/-]*)(?:$|[^?*{])`)

// literalStart returns how the paths that match an expression start, or "".
func literalStart(expression string) string {
	if found := leadingText.FindStringSubmatch(expression); found != nil {
		return found[1]
	}
	return ""
}

type doubts []doubt

// and leaves all as it is, since rules share their object's doubts.
func (all doubts) and(more ...doubt) doubts { return slices.Concat(all, doubts(more)) }

// about returns, for each aspect of a request's answers, a gap that may explain a difference in it.
func (all doubts) about(r incoming) map[Aspect]string {
	gaps := map[Aspect]string{}
	for _, d := range all {
		if d.appliesTo == nil || d.appliesTo(r) {
			for _, aspect := range d.aspects {
				gaps[aspect] = d.gap
			}
		}
	}
	return gaps
}

// addDoubt is for one that belongs to no rule.
func (p *Plan) addDoubt(d doubt) { p.doubts = append(p.doubts, d) }
