package egress

import (
	"fmt"
	"slices"

	"github.com/haruspex/haruspex/internal/report/flows"
	"github.com/haruspex/haruspex/reports"
)

// matrixEvidence has names, labels, ports and the addresses that the user wrote. It has no address of the copy.
type matrixEvidence struct {
	arm
	// Arrivals is how the worker answers, with one for each attempt of the plan. It is not in a report.
	Arrivals      []bool           `json:"arrivals,omitempty"`
	Workloads     []reports.Object `json:"workloads,omitempty"`
	Gaps          []gap            `json:"gaps,omitempty"`
	Disagreements []disagreement   `json:"disagreements,omitempty"`
	Matrix        *flows.Matrix    `json:"matrix,omitempty"`
}

// disagreement is a flow on which the cluster did not do what the rules say. Its object is the source.
type disagreement struct {
	reports.Object
	To      string      `json:"to"`
	Open    flows.Ports `json:"open"`
	Allowed flows.Ports `json:"allowed"`
	Why     reasons     `json:"why"`
}

func (e matrixEvidence) results() (results []reports.ObjectResult) {
	for _, d := range e.Disagreements {
		message := fmt.Sprintf("it is open on %s, which the rules do not allow", d.Open.Minus(d.Allowed))
		if d.Allowed.Covers(d.Open) {
			message = fmt.Sprintf("it is closed on %s, which the rules allow", d.Allowed.Minus(d.Open))
		}
		results = append(results, reports.ObjectResult{
			Object: d.Object, Part: "to " + d.To, Outcome: reports.ObjectFailed, Message: message + ": " + d.Why.String(),
		})
	}
	for _, g := range e.Gaps {
		results = append(results, g.result())
	}
	return withOthersPassed(results, e.Workloads)
}

// withOthersPassed adds a result for each object that has none.
func withOthersPassed(results []reports.ObjectResult, objects []reports.Object) []reports.ObjectResult {
	for _, object := range objects {
		if !slices.ContainsFunc(results, func(r reports.ObjectResult) bool { return r.Name == object.Name }) {
			results = append(results, reports.ObjectResult{Object: object, Outcome: reports.ObjectPassed})
		}
	}
	return results
}

func (e *experiment) matrixEvidence(trial arm) matrixEvidence {
	evidence := matrixEvidence{arm: trial, Gaps: e.gaps, Matrix: e.matrix()}
	for _, subject := range e.endpointsWhere((*endpoint).isSubject) {
		evidence.Workloads = append(evidence.Workloads, subject.object())
	}
	for _, f := range e.flows {
		if f.open.Equal(f.allowed) {
			continue
		}
		why := f.whyClosed(f.open.Minus(f.allowed))
		if f.allowed.Covers(f.open) {
			why = f.whyOpen(f.allowed.Minus(f.open))
		}
		evidence.Disagreements = append(evidence.Disagreements,
			disagreement{f.from.object(), f.to.object().Name, f.open, f.allowed, why})
	}
	return evidence
}

// shown returns the flow between two endpoints if it is in the matrix, or nil.
func (e *experiment) shown(from, to *endpoint) *flow {
	if f := e.byEnds[ends{from, to}]; f != nil && !f.isExtra {
		return f
	}
	return nil
}

func (f *flow) surelyOpen() flows.Ports { return f.open.Minus(f.undecided) }

func (e *experiment) matrix() *flows.Matrix {
	m, hasUndecidedService := &flows.Matrix{}, false
	for _, end := range e.endpoints {
		m.Endpoints = append(m.Endpoints, end.inMatrix())
	}
	services := slices.DeleteFunc(slices.Clone(e.services), func(s *service) bool { return s.unknown != "" })
	for _, s := range services {
		m.Endpoints = append(m.Endpoints, flows.Endpoint{Name: s.Name, Kind: flows.Service, Note: s.translations()})
	}
	slices.SortStableFunc(m.Endpoints, func(a, b flows.Endpoint) int {
		return slices.Index(flows.Kinds, a.Kind) - slices.Index(flows.Kinds, b.Kind)
	})
	for _, from := range e.endpoints {
		for _, to := range e.endpoints {
			if f := e.shown(from, to); f != nil {
				m.Flows = append(m.Flows, flows.Flow{
					From: from.name, To: to.name, Open: f.open, Undecided: f.undecided,
					Unexpected: f.open.Plus(f.allowed).Minus(f.open.Among(f.allowed)),
				})
			}
		}
		for _, s := range services {
			if f, isTried := e.flowToService(from, s); isTried {
				m.Flows = append(m.Flows, f)
				hasUndecidedService = hasUndecidedService || !f.Undecided.IsZero()
			}
		}
	}
	m.Notes = e.matrixNotes()
	if hasUndecidedService {
		m.Notes = append(m.Notes, "A Service is also shown as undecided if only some of its pods are reached.")
	}
	return m
}

func (e *endpoint) inMatrix() flows.Endpoint {
	shown := flows.Endpoint{Name: e.name, Kind: e.kind, Group: e.group}
	if e.addresses != nil {
		shown.Bits = e.addresses.prefix.Bits()
		for _, start := range e.addresses.starts {
			shown.Starts = append(shown.Starts, start.String())
		}
	}
	return shown
}

// flowToService has the Service's own ports. One that is open to only some of its pods is undecided.
func (e *experiment) flowToService(from *endpoint, s *service) (result flows.Flow, isTried bool) {
	result = flows.Flow{From: from.name, To: s.Name}
	for _, p := range s.ports {
		toAll, toSome := true, false
		for _, d := range p.leadsTo {
			f := e.shown(from, d.endpoint)
			if f == nil {
				return result, false
			}
			isTried = true
			toAll, toSome = toAll && f.surelyOpen().Covers(d.ports), toSome || f.open.Plus(f.undecided).Overlaps(d.ports)
		}
		if toSome && toAll {
			result.Open = result.Open.Plus(p.own)
		} else if toSome {
			result.Undecided = result.Undecided.Plus(p.own)
		}
	}
	return result, isTried
}

func (e *experiment) matrixNotes() (notes []string) {
	add := func(note string) {
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	named := e.madeUpPorts()
	for _, f := range e.flows {
		if f.isExtra {
			continue
		}
		for _, d := range f.doubtsOn(flows.All) {
			add("Some flows are undecided: " + d.why + ".")
		}
		for _, p := range named {
			port := onePort(p.Protocol, p.ContainerPort)
			if f.to.kind == flows.OtherPods && slices.Contains(f.open.Words(), port.String()) {
				add(fmt.Sprintf("On other pods, %s stands for the port that is named %s.", port, p.Name))
			}
		}
	}
	return notes
}
