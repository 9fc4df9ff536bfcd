package egress

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/report/flows"
	"github.com/haruspex/haruspex/reports"
)

// mistakeEvidence has the usual accidents that were found.
type mistakeEvidence struct {
	arm
	Workloads []reports.Object `json:"workloads,omitempty"`
	Mistakes  []mistake        `json:"mistakes,omitempty"`
}

type mistake struct {
	reports.Object
	Part string  `json:"part"`
	What string  `json:"what"`
	Why  reasons `json:"why,omitempty"`
}

func (e mistakeEvidence) results() (results []reports.ObjectResult) {
	for _, m := range e.Mistakes {
		results = append(results, reports.ObjectResult{
			Object: m.Object, Part: m.Part, Outcome: reports.ObjectFailed,
			Message: strings.TrimSuffix(m.What+": "+m.Why.String(), ": "),
		})
	}
	return withOthersPassed(results, e.Workloads)
}

// mistakes has none of a workload's if the expectations cover all its flows.
func (e *experiment) mistakes() (all []mistake) {
	if e.expected == nil || !e.expected.othersAreClosed {
		for _, subject := range e.endpointsWhere((*endpoint).isSubject) {
			all = append(all, e.mistakesOfWorkload(subject)...)
		}
	}
	known := e.endpointsWhere(func(end *endpoint) bool { return end.workload != nil || end.kind == flows.DNS })
	for _, k := range e.workloads {
		if k.hostNetwork {
			known = append(known, &endpoint{name: k.Name, workload: k, pods: &k.pods[0]})
		}
	}
	asked := e.askedRules()
	for _, p := range e.policies {
		if p.isBackground || p.isDefault {
			continue
		}
		if !slices.ContainsFunc(known, func(end *endpoint) bool { return p.subject.matches(end).isPossible() }) {
			all = append(all, mistake{Object: p.Object, Part: "its selector", What: "it selects no workload in the input"})
			continue
		}
		for _, d := range p.ignored {
			all = append(all, mistake{
				Object: p.Object, Part: fmt.Sprintf("its %s rules", d), What: "they have no effect: policyTypes leaves them out",
			})
		}
		for _, r := range p.rules {
			if slices.Contains(asked, r) {
				all = append(all, e.mistakesOfRule(r, known)...)
			}
		}
	}
	return all
}

func (e *experiment) mistakesOfWorkload(from *endpoint) (all []mistake) {
	add := func(part, what string, why reasons) { all = append(all, mistake{from.object(), part, what, why}) }
	if len(from.policies) == 0 {
		var why reasons
		if from.workload.isUnmanaged {
			why = side{end: from}.whyNotIsolated()
		}
		add("its policies", "no policy selects it, so nothing restricts its ingress or its egress", why)
		return all
	}
	// Where the internet is wide open and that fails the check, it is said there.
	failsAnyway := e.expected == nil && e.writeExpect == ""
	if r := e.restrictionOf(from); !r.Open.IsZero() && (!r.isWideOpen() || !failsAnyway) {
		add("the internet", fmt.Sprintf("it reaches %s on %s", r.To, r.Open), r.Why)
	}
	for _, dns := range e.dns {
		f, queries := e.shown(from, dns.endpoint), dns.ports.Among(flows.Every(flows.UDP))
		isListed := e.expected != nil && len(e.expected.byFlow[f]) > 0
		if f == nil || isListed || from.workload.hasOwnResolver || f.surelyOpen().Covers(queries) {
			continue
		}
		if doubts := f.doubtsOn(queries); len(doubts) > 0 {
			add("cluster DNS", fmt.Sprintf("it may not reach it on %s: %s", queries, doubts[0].why), nil)
		} else {
			add("cluster DNS", fmt.Sprintf("it does not reach it on %s", queries), f.whyClosed(queries))
		}
		break
	}
	return all
}

func (e *experiment) mistakesOfRule(r *rule, known []*endpoint) (all []mistake) {
	add := func(part, what string) {
		object := r.policy.Object
		object.Line = r.line
		all = append(all, mistake{Object: object, Part: part, What: what})
	}
	for i, p := range r.peers {
		if p.pods == nil {
			continue
		}
		selected := slices.DeleteFunc(slices.Clone(known), func(end *endpoint) bool {
			return !p.pods.matches(end).isPossible()
		})
		mayBeUnread := func(end *endpoint) bool { return p.pods.matches(end).holds && e.isUnread(end.pods.namespace) }
		if len(selected) == 0 && slices.ContainsFunc(e.endpoints, mayBeUnread) {
			continue
		}
		surely := slices.DeleteFunc(slices.Clone(selected), func(end *endpoint) bool {
			return !p.pods.matches(end).isSure()
		})
		if len(selected) == 0 {
			add(r.partName(i), "it selects no workload in the input")
		} else if what := e.mistakeOfPorts(r, surely); what != "" && r.direction == egress {
			add(r.partName(i), what)
		}
	}
	if r.direction == ingress {
		selected := slices.DeleteFunc(slices.Clone(known), func(end *endpoint) bool { return !r.policy.selects(end) })
		if what := e.mistakeOfPorts(r, selected); what != "" {
			add(r.title+", its ports", what)
		}
	}
	return all
}

// mistakeOfPorts is empty if the rule opens a port that one of its targets serves, or if one of them declares none.
func (e *experiment) mistakeOfPorts(r *rule, targets []*endpoint) string {
	if len(r.ports) == 0 || r.denies || len(targets) == 0 {
		return ""
	}
	var opened, served flows.Ports
	var names []string
	mayOpenSome := false
	for _, to := range targets {
		ports := flows.Union(r.portsAt(to)...)
		opened, served, names = opened.Plus(ports), served.Plus(to.served), append(names, to.name)
		mayOpenSome = mayOpenSome || ports.Overlaps(to.served) || to.served.IsZero() && !ports.IsZero()
	}
	for _, s := range e.services {
		for _, p := range s.ports {
			isTarget := func(d destination) bool { return slices.Contains(targets, d.endpoint) }
			namesIt := slices.ContainsFunc(r.ports, func(written portRule) bool { return written.numbers.Equal(p.own) })
			if namesIt && slices.ContainsFunc(p.leadsTo, isTarget) && !served.Overlaps(p.own) && !opened.Overlaps(p.podPorts()) {
				return fmt.Sprintf("it does not open %s: it names the Service's port, %s, but a policy applies to the pod's, %s",
					s.Name, p.own, p.podPorts())
			}
		}
	}
	const mostNamed = 3
	switch {
	case mayOpenSome:
		return ""
	case opened.IsZero():
		return "it names no port that is declared by " + flows.Some(names, mostNamed)
	default:
		return fmt.Sprintf("it opens %s, but only %s is served by %s", opened, served, flows.Some(names, mostNamed))
	}
}
