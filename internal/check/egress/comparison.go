package egress

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/report/flows"
	"github.com/haruspex/haruspex/reports"
)

// expectedEvidence has each expectation beside the flows that it covers.
type expectedEvidence struct {
	arm
	Comparisons   []comparison `json:"comparisons,omitempty"`
	MissingPolicy string       `json:"missingPolicy,omitempty"`
}

// comparison has the source for its object, at the line of the expectation.
type comparison struct {
	reports.Object
	To    string     `json:"to"`
	Want  state      `json:"want"`
	Flows []seenFlow `json:"flows,omitempty"`
	// Gap is set if an end cannot be judged.
	Gap *gap `json:"gap,omitempty"`
}

// seenFlow has only the ports that were asked about.
type seenFlow struct {
	From      string      `json:"from"`
	To        string      `json:"to"`
	Asked     flows.Ports `json:"asked"`
	Open      flows.Ports `json:"open,omitzero"`
	Undecided flows.Ports `json:"undecided,omitzero"`
	// Why names the rules that decide the ports which are not as expected.
	Why    reasons `json:"why,omitempty"`
	Doubts []gap   `json:"doubts,omitempty"`
}

// differing returns the ports on which the copy is not as expected.
func (f seenFlow) differing(want state) flows.Ports {
	if want == open {
		return f.Asked.Minus(f.Open)
	}
	return f.Open
}

func (e *experiment) see(f *flow, asked flows.Ports, want state) seenFlow {
	seen := seenFlow{From: f.from.object().Name, To: f.to.object().Name, Asked: asked}
	seen.Open, seen.Undecided = f.open.Among(asked), f.undecided.Among(asked)
	if differing := seen.differing(want); want == open {
		seen.Why = f.whyClosed(differing)
	} else if !differing.IsZero() {
		seen.Why = f.whyOpen(differing)
	}
	for _, d := range f.doubtsOn(asked) {
		seen.Doubts = append(seen.Doubts, e.excuses.gap(f.to.object(), d.excuse, d.why))
	}
	return seen
}

func (e *experiment) compare() (all []comparison) {
	file := e.expected.file
	for _, item := range e.expected.items {
		object := reports.Object{Name: flows.Brief(item.fromName), File: file.path, Line: item.line}
		c := comparison{Object: object, To: flows.Brief(item.toName), Want: item.want, Gap: item.gap}
		for _, d := range item.demands {
			if !d.ports.IsZero() {
				c.Flows = append(c.Flows, e.seeDemand(d))
			}
		}
		all = append(all, c)
	}
	if e.expected.othersAreClosed {
		all = append(all, e.compareOthers()...)
	}
	return all
}

// seeDemand leaves ports undecided where the expectation depends on a port's number that is not known.
func (e *experiment) seeDemand(d *demand) seenFlow {
	seen := e.see(d.flow, d.ports, d.of.want)
	addDoubt := func(ports flows.Ports, why doubt) {
		seen.Undecided = seen.Undecided.Plus(ports)
		seen.Doubts = append(seen.Doubts, e.excuses.gap(d.to.object(), why.excuse, why.why))
	}
	missing := seen.Asked.Minus(seen.Open)
	meansItsPort := len(d.of.ports) == 0 && d.of.want == open || isAPIService(d.of.toName) && d.ports.Equal(d.to.served)
	isPartlyOpen := !missing.IsZero() && !seen.Open.Plus(seen.Undecided).IsZero()
	if d.to.kind == flows.APIServer && len(e.apiServers) == 0 && meansItsPort && isPartlyOpen {
		addDoubt(seen.Asked, *unknownAPIServer)
	}
	if perhaps := missing.Among(d.openByName()); !perhaps.IsZero() {
		addDoubt(perhaps, doubt{
			"a rule opens a port by its name, and its number is not known; write that name, or add the workload to the input",
			excuse{workloadType, "other"},
		})
	}
	return seen
}

// openByName returns every port of the protocols on which a named port of other pods is open. It may be any of them.
func (f *flow) openByName() (ports flows.Ports) {
	if f.to.kind != flows.OtherPods {
		return ports
	}
	for _, s := range f.sides {
		for _, e := range s.effects {
			for _, p := range e.rule.ports {
				if p.name != "" && !e.denies && f.open.Overlaps(f.to.namedPort(p.name, p.protocol)) {
					ports = ports.Plus(flows.Every(flows.Protocol(p.protocol)))
				}
			}
		}
	}
	return ports
}

// compareOthers has a comparison for each source. Of its flows, it records only those that are not simply closed.
func (e *experiment) compareOthers() (all []comparison) {
	file := e.expected.file
	for _, f := range e.flows {
		if f.isExtra {
			continue
		}
		object := reports.Object{Name: f.from.object().Name, File: file.path, Line: file.othersLine}
		if len(all) == 0 || all[len(all)-1].Object != object {
			all = append(all, comparison{Object: object, To: "anything else", Want: closed})
		}
		unlisted := flows.All
		for _, d := range e.expected.byFlow[f] {
			unlisted = unlisted.Minus(d.ports)
		}
		if last := &all[len(all)-1]; f.open.Plus(f.undecided).Overlaps(unlisted) {
			last.Flows = append(last.Flows, e.see(f, unlisted, closed))
		}
	}
	return all
}

func (e expectedEvidence) results() (results []reports.ObjectResult) {
	for _, c := range e.Comparisons {
		results = append(results, c.results()...)
	}
	return unlessMissing(results, e.MissingPolicy)
}

// results has one for each way in which flows are not as expected, or else one that passed.
func (c comparison) results() (results []reports.ObjectResult) {
	base := reports.ObjectResult{Object: c.Object, Outcome: reports.ObjectPassed}
	base.Part = fmt.Sprintf("to %s must be %s", c.To, c.Want)
	if c.Want == undecided {
		base.Part = fmt.Sprintf("to %s may be undecided", c.To)
	}
	if c.Gap != nil {
		base.Outcome, base.Message = c.Gap.result().Outcome, c.Gap.Name+": "+c.Gap.message()
		return []reports.ObjectResult{base}
	}
	type group struct {
		judgement
		from string
	}
	var order []group
	destinations := map[group][]string{}
	for _, f := range c.Flows {
		g := group{f.judge(c.Want), f.From}
		if destinations[g] == nil && g.outcome != reports.ObjectPassed {
			order = append(order, g)
		}
		destinations[g] = append(destinations[g], f.To)
	}
	for _, g := range order {
		const mostNamed = 5
		result := base
		result.Outcome = g.outcome
		result.Message = fmt.Sprintf("%s from %s to %s: %s", g.seen, g.from, flows.Some(destinations[g], mostNamed), g.why)
		results = append(results, result)
	}
	if len(results) == 0 {
		return []reports.ObjectResult{base}
	}
	return results
}

type judgement struct {
	outcome   reports.ObjectOutcome
	seen, why string
}

// judge takes the copy's word for undecided ports only if the user has excused every doubt about them.
func (f seenFlow) judge(want state) judgement {
	var doubts []string
	isExcused := len(f.Doubts) > 0
	for _, d := range f.Doubts {
		isExcused = isExcused && d.Excused
		if want == undecided {
			doubts = append(doubts, d.Why)
		} else if !slices.Contains(doubts, d.message()) {
			doubts = append(doubts, d.message())
		}
	}
	wrong := f.differing(want)
	if !isExcused || want == undecided {
		wrong = wrong.Minus(f.Undecided)
	}
	inDoubt := judgement{outcome: reports.ObjectIncomplete, why: strings.Join(doubts, "; ")}
	inDoubt.seen = "it is undecided on " + f.Undecided.String()
	switch {
	case !wrong.IsZero() && want == open:
		return judgement{reports.ObjectFailed, "it is closed on " + wrong.String(), f.Why.String()}
	case !wrong.IsZero():
		return judgement{reports.ObjectFailed, "it is open on " + wrong.String(), f.Why.String()}
	case f.Undecided.IsZero():
		return judgement{outcome: reports.ObjectPassed}
	case isExcused || want == undecided:
		inDoubt.outcome = reports.ObjectExcused
	}
	return inDoubt
}
