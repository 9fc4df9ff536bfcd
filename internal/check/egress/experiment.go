package egress

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/report/flows"
)

// experiment is the user's input, validated as far as is possible without a cluster.
type experiment struct {
	*world
	// flows are in the order of their endpoints.
	flows  []*flow
	byEnds map[ends]*flow
	// expected is nil without --expect.
	expected    *expectations
	writeExpect string
	plan        plan
}

type ends struct{ from, to *endpoint }

func newExperiment(w *world, file *expectFile, writeExpect string) (*experiment, error) {
	wanted, err := file.madeUpEndpoints(w)
	if err != nil {
		return nil, err
	}
	if err := w.addAddressEndpoints(wanted.ranges); err != nil {
		return nil, err
	}
	if err := w.addOtherPods(wanted.pods, wanted.closedGroups); err != nil {
		return nil, err
	}
	if len(w.endpoints) > flows.MaxEndpoints {
		return nil, errTooManyEndpoints
	}
	slices.SortStableFunc(w.endpoints, func(a, b *endpoint) int {
		return slices.Index(flows.Kinds, a.kind) - slices.Index(flows.Kinds, b.kind)
	})
	w.applyPolicies()
	e := &experiment{world: w, byEnds: map[ends]*flow{}, writeExpect: writeExpect}
	e.addFlows()
	if file != nil {
		if e.expected, err = e.resolve(file); err != nil {
			return nil, err
		}
	}
	e.exerciseRules()
	for _, from := range w.endpoints {
		for _, to := range w.endpoints {
			if f := e.byEnds[ends{from, to}]; f != nil {
				e.flows = append(e.flows, f)
			}
		}
	}
	return e, e.makePlan()
}

// applyPolicies finds the policies of each endpoint. Where that is in doubt, so is every flow of the endpoint.
func (w *world) applyPolicies() {
	for _, p := range w.policies {
		for _, e := range w.endpoints {
			m := p.subject.matches(e)
			if m.holds {
				e.policies = append(e.policies, p)
			}
			if m.doubt != nil && e.kind != flows.OtherPods {
				g := w.excuses.gap(e.object(), m.doubt.excuse, p.Name+" may select it: "+m.doubt.why)
				g.Part = p.Name
				w.gaps = append(w.gaps, g.thatMayDecide())
			}
		}
	}
	for _, named := range w.madeUpPorts() {
		for _, e := range w.endpointsWhere(func(e *endpoint) bool { return e.workload != nil }) {
			if len(e.portsCalled(named.Name)) > 1 {
				g := w.excuses.gap(e.object(), excuseFor(workloadType, e.workload.namespace, e.workload.name),
					"it has several ports of that name, and network plugins differ in which of them a rule means")
				g.Part = "port " + named.Name
				w.gaps = append(w.gaps, g)
			}
		}
	}
}

// addFlows adds those from the subjects and, without --as, those to them.
func (e *experiment) addFlows() {
	for _, from := range e.endpoints {
		for _, to := range e.endpoints {
			isIncoming := !e.onlyFromSubjects && to.isSubject() && from.kind != flows.DNS
			switch {
			case !from.isSubject() && !isIncoming:
			case from != to:
				e.flow(from, to)
			case from.workload.hasSeveralPods:
				// This takes a second test pod, so it is left out if the rules have nothing open.
				if f := e.newFlow(from, to); !f.allowed.Plus(f.undecided).IsZero() {
					e.byEnds[ends{from, to}] = f
				}
			}
		}
	}
}

// flow returns the one between two endpoints, which is from now on among those that are tried.
func (e *experiment) flow(from, to *endpoint) *flow {
	if e.byEnds[ends{from, to}] == nil {
		e.byEnds[ends{from, to}] = e.newFlow(from, to)
	}
	return e.byEnds[ends{from, to}]
}

// exerciseRules sees to it that some flow meets each peer of each rule. A peer that none can meet is a gap.
func (e *experiment) exerciseRules() {
	asked, deciding := e.askedRules(), map[*rule]bool{}
	for _, f := range e.byEnds {
		for _, effect := range slices.Concat(f.sides[0].effects, f.sides[1].effects) {
			deciding[effect.rule] = true
		}
	}
	for _, r := range e.allRules() {
		isAsked := slices.Contains(asked, r)
		addGap := func(part, why string) {
			g := e.excuses.gap(r.policy.Object, r.policy.excuse(), why)
			g.Part, g.Line = part, r.line
			e.gaps = append(e.gaps, g)
		}
		if len(r.unexercised) > 0 && (isAsked || deciding[r]) {
			addGap(r.title, "this was not exercised: "+strings.Join(slices.Compact(r.unexercised), "; "))
		}
		for i, p := range r.peers {
			if isAsked && p.unknown == nil && !e.exercise(r, p) {
				addGap(r.partName(i), "it was not exercised: no pod or address can be made to meet it")
			}
		}
	}
}

func (r *rule) partName(peer int) string {
	if len(r.peers) == 1 {
		return r.title
	}
	return fmt.Sprintf("%s, peer %d", r.title, peer+1)
}

func (e *experiment) exercise(r *rule, p peer) bool {
	var candidates []ends
	others := e.endpointsWhere(func(other *endpoint) bool { return e.peerMatches(p, other).holds })
	for _, end := range e.endpointsWhere(r.policy.selects) {
		for _, other := range others {
			pair := ends{end, other}
			if r.direction == ingress {
				pair = ends{other, end}
			}
			if e.byEnds[pair] != nil {
				return true
			}
			candidates = append(candidates, pair)
		}
	}
	if len(candidates) == 0 {
		return false
	}
	e.flow(candidates[0].from, candidates[0].to).isExtra = true
	return true
}
