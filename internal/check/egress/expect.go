package egress

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/report/flows"
	"github.com/haruspex/haruspex/reports"
)

// maxDemands bounds the work that a file's lists multiply to.
const maxDemands = 500_000

// expectations is the file of --expect, with its names resolved.
type expectations struct {
	file            *expectFile
	items           []*expectation
	byFlow          map[*flow][]*demand
	demands         int
	othersAreClosed bool
}

// expectation is one source and one destination of an entry.
type expectation struct {
	entry
	fromName, toName string
	demands          []*demand
	gap              *gap
}

// demand is what an expectation asks of one flow.
type demand struct {
	*flow
	of       *expectation
	ports    flows.Ports
	distance int
}

func (e *experiment) resolve(file *expectFile) (*expectations, error) {
	all := &expectations{file: file, byFlow: map[*flow][]*demand{}, othersAreClosed: file.othersLine > 0}
	for _, entry := range file.entries {
		for _, from := range entry.from {
			for _, to := range entry.to {
				item := &expectation{entry: entry, fromName: from, toName: to}
				if err := e.resolveItem(item); err != nil {
					return nil, file.errorAt(entry.line, "%w", err)
				}
				if err := all.add(item); err != nil {
					return nil, file.errorAt(entry.line, "%w", err)
				}
			}
		}
	}
	all.letNarrowerNamesWin()
	return all, nil
}

func (e *experiment) resolveItem(item *expectation) error {
	from, err := e.lookUp(item.fromName, item.want)
	if err != nil {
		return fmt.Errorf("%.100q: %w", item.fromName, err)
	}
	to, err := e.lookUp(item.toName, item.want)
	if err != nil {
		return fmt.Errorf("%.100q: %w", item.toName, err)
	}
	if item.gap = from.gap; item.gap == nil {
		item.gap = to.gap
	}
	if item.gap != nil {
		return nil
	}
	destinations, err := to.destinations(item.ports, item.want)
	if err != nil {
		return err
	}
	needsEveryPort := len(item.ports) == 0 && item.want == open
	if s := to.service; s != nil && (len(destinations) == 0 || needsEveryPort && s.hasDeadPort()) {
		item.gap = new(e.serviceGap(s, "it has a targetPort that none of its pods declares"))
		return nil
	}
	for _, source := range from.members {
		for _, d := range destinations {
			switch {
			case e.onlyFromSubjects && !source.isSubject() && from.isGroup:
				continue
			case e.onlyFromSubjects && !source.isSubject():
				return fmt.Errorf("it is about flows from %s, and --as has only those of another workload tried", source.name)
			case source.workload == nil && d.workload == nil:
				return errors.New("one end of a flow must be a workload or a Service")
			case source.endpoint == d.endpoint && (from.isGroup || to.isGroup) && e.shown(d.endpoint, d.endpoint) == nil:
				continue
			}
			f := e.flow(source.endpoint, d.endpoint)
			f.asked = append(f.asked, d.ports)
			item.demands = append(item.demands, &demand{f, item, d.ports, source.distance + d.distance})
		}
	}
	if len(item.demands) == 0 {
		return errors.New("it stands for no flow")
	}
	return nil
}

func (s *service) hasDeadPort() bool {
	return slices.ContainsFunc(s.ports, func(p servicePort) bool { return len(p.leadsTo) == 0 })
}

func (all *expectations) add(item *expectation) error {
	all.items = append(all.items, item)
	for _, d := range item.demands {
		if all.demands += 1 + len(all.byFlow[d.flow]); all.demands > maxDemands {
			return fmt.Errorf("the expectations up to here take more than the limit of %d comparisons", maxDemands)
		}
		for _, other := range all.byFlow[d.flow] {
			shared := d.ports.Among(other.ports)
			isOpposite := (item.want == open) != (other.of.want == open)
			if isOpposite && d.distance == other.distance && !shared.IsZero() {
				return fmt.Errorf("it contradicts line %d: from %s to %s cannot be both %s and %s on %s",
					other.of.line, flows.Brief(d.from.name), flows.Brief(d.to.name), other.of.want, item.want, shared)
			}
		}
		all.byFlow[d.flow] = append(all.byFlow[d.flow], d)
	}
	return nil
}

// letNarrowerNamesWin keeps "other pods in shop" from deciding what "other pods with app=db in shop" does.
func (all *expectations) letNarrowerNamesWin() {
	for _, demands := range all.byFlow {
		for _, wide := range demands {
			for _, narrow := range demands {
				if narrow.distance < wide.distance {
					wide.ports = wide.ports.Minus(narrow.ports)
				}
			}
		}
	}
}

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

// seeDemand leaves it undecided whether the API server is reached, if that depends on which usual port it has.
func (e *experiment) seeDemand(d *demand) seenFlow {
	seen := e.see(d.flow, d.ports, d.of.want)
	portIsUnknown := d.to.kind == flows.APIServer && len(e.apiServers) == 0 && len(d.of.ports) == 0
	missing := seen.Asked.Minus(seen.Open)
	if portIsUnknown && d.of.want == open && !missing.IsZero() && !seen.Open.Plus(seen.Undecided).IsZero() {
		seen.Undecided = seen.Undecided.Plus(missing)
		seen.Doubts = append(seen.Doubts, e.excuses.gap(d.to.object(), unknownAPIServer.excuse, unknownAPIServer.why))
	}
	return seen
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
