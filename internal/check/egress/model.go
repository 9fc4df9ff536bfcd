package egress

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/report/flows"
	"github.com/haruspex/haruspex/reports"
)

// This file evaluates the rules as their APIs describe them. What the cluster does is compared with that.

// flow is a pair of endpoints. It needs both the source's egress and the destination's ingress.
type flow struct {
	from, to *endpoint
	sides    [2]side
	// allowed is what the rules say of the copy, and undecided where the user's cluster may differ from that.
	allowed, undecided flows.Ports
	// asked are the ports that expectations name.
	asked []flows.Ports
	// isExtra is set if it is tried only to exercise a rule.
	isExtra bool

	samples []sample
	open    flows.Ports
}

// side is what the policies of one end say.
type side struct {
	direction direction
	end       *endpoint
	isolating []*policy
	// effects are those of the rules that select the other end, or may.
	effects []effect
	// allowed is for the copy. The user's cluster allows all of sure, and nothing beyond possible.
	allowed, sure, possible flows.Ports
	// unread is set if the end may have policies that were not read.
	unread *doubt
}

type effect struct {
	*rule
	match
	ports flows.Ports
}

func (w *world) newFlow(from, to *endpoint) *flow {
	out, in := w.newSide(egress, from, to, to), w.newSide(ingress, to, from, to)
	return &flow{
		from: from, to: to, sides: [2]side{out, in}, allowed: out.allowed.Among(in.allowed),
		undecided: out.possible.Among(in.possible).Minus(out.sure.Among(in.sure)),
	}
}

func (w *world) newSide(d direction, end, other, to *endpoint) side {
	s := side{direction: d, end: end}
	for _, p := range end.policies {
		if slices.Contains(p.isolates, d) {
			s.isolating = append(s.isolating, p)
		}
		for _, r := range p.rules {
			if r.direction != d {
				continue
			}
			if m := w.ruleMatches(r, other); m.isPossible() {
				s.effects = append(s.effects, effect{r, m, flows.Union(r.portsAt(to)...)})
			}
		}
	}
	holds := func(m match) bool { return m.holds }
	s.allowed = s.openPorts(holds, holds)
	s.sure = s.openPorts(match.isSure, match.isPossible)
	s.possible = s.openPorts(match.isPossible, match.isSure)
	if end.kind == flows.OtherPods && w.isUnread(end.pods.namespace) && !end.pods.namespace.isMadeUp() {
		name := end.pods.namespace.title
		s.sure = flows.Ports{}
		s.unread = &doubt{"the namespace " + name + " was not read; give it to --from-namespace", excuse{unreadType, name}}
	}
	return s
}

// openPorts are those that are open if only some of the rules that allow, and of those that deny, apply.
func (s side) openPorts(allows, denies func(match) bool) flows.Ports {
	var allowed, denied flows.Ports
	if len(s.isolating) == 0 {
		allowed = flows.All
	}
	for _, e := range s.effects {
		if e.denies && denies(e.match) {
			denied = denied.Plus(e.ports)
		} else if !e.denies && allows(e.match) {
			allowed = allowed.Plus(e.ports)
		}
	}
	return allowed.Minus(denied)
}

func (w *world) ruleMatches(r *rule, e *endpoint) (found match) {
	for _, p := range r.peers {
		m := w.peerMatches(p, e)
		if m.isSure() {
			return m
		}
		found.holds = found.holds || m.holds
		if found.doubt == nil {
			found.doubt = m.doubt
		}
	}
	return found
}

func (w *world) peerMatches(p peer, e *endpoint) match {
	switch {
	case p.pods != nil:
		return p.pods.matches(e)
	case p.isAPIServer:
		return match{holds: e.kind == flows.APIServer}
	case p.unknown != nil && slices.Contains(p.unknown.kinds, e.kind):
		return match{doubt: &p.unknown.doubt}
	case p.unknown != nil:
		return match{}
	case p.block == nil:
		return match{holds: true}
	case e.pods != nil:
		return match{doubt: p.block.doubtAboutPods}
	case w.isCilium && e.kind == flows.APIServer && p.block.covers(e.addresses):
		return match{true, apiServerOnANode}
	case len(e.addresses.starts) == 0:
		return match{p.block.covers(e.addresses), doubtAboutAPIServer(p.block)}
	default:
		return match{holds: p.block.covers(e.addresses)}
	}
}

func (w *world) doubtAboutPods(b *block, of *policy) *doubt {
	mayCoverPods := func(c *addressClass) bool { return c.mayHavePods && b.covers(c) }
	if w.isCilium || !slices.ContainsFunc(w.addresses.classes, mayCoverPods) { // Cilium never matches a pod by address
		return nil
	}
	why := "an ipBlock of %s covers addresses of pods, and only some network plugins match pods by address"
	if len(w.podRanges) == 0 {
		why = "an ipBlock of %s may cover addresses of pods, which --pod-cidr would settle"
	}
	return &doubt{fmt.Sprintf(why, of.Name), excuseFor(ipBlockType, of.namespace, of.name)}
}

var unknownAPIServer = &doubt{
	"the API server's address and port are not known, which --api-server would settle", excuse{kind: apiServerType},
}

func doubtAboutAPIServer(b *block) *doubt {
	mayHaveIt := func(p netip.Prefix) bool { return !isInsideAny(p, linkLocal) }
	if !mayHaveIt(b.cidr) || b.cidr == everyAddress[0] && !slices.ContainsFunc(b.except, mayHaveIt) {
		return nil
	}
	return unknownAPIServer
}

// doubtsOn says why some of the ports are undecided.
func (f *flow) doubtsOn(ports flows.Ports) (doubts []doubt) {
	for _, s := range f.sides {
		inQuestion := ports.Among(f.undecided).Minus(s.sure)
		if s.unread != nil && !inQuestion.IsZero() {
			doubts = append(doubts, *s.unread)
		}
		for _, e := range s.effects {
			if e.doubt != nil && e.ports.Overlaps(inQuestion) && !slices.Contains(doubts, *e.doubt) {
				doubts = append(doubts, *e.doubt)
			}
		}
	}
	return doubts
}

// reason is what a rule or a policy has to do with a flow. It has no object if the point is that there is none.
type reason struct {
	reports.Object
	Says string `json:"says"`
}

func (r reason) String() string {
	if r.File == "" {
		return strings.TrimSpace(r.Name + " " + r.Says)
	}
	return fmt.Sprintf("%s (%s) %s", r.Name, r.Place(), r.Says)
}

type reasons []reason

func (all reasons) String() string {
	const mostShown = 4
	var texts []string
	for _, r := range all {
		texts = append(texts, r.String())
	}
	return flows.Some(texts, mostShown)
}

// whyOpen names the rules that allow the ports.
func (f *flow) whyOpen(ports flows.Ports) (all reasons) {
	for _, s := range f.sides {
		if len(s.isolating) == 0 {
			all = append(all, s.whyNotIsolated()...)
			continue
		}
		for _, e := range s.effects {
			if e.holds && !e.denies && e.ports.Overlaps(ports) {
				all = append(all, reason{e.object(), "allows it"})
			}
		}
	}
	return all
}

func (s side) whyNotIsolated() reasons {
	if s.end.pods == nil {
		return nil
	}
	for _, p := range s.end.policies {
		if slices.Contains(p.ignored, s.direction) {
			return reasons{{p.Object, fmt.Sprintf("has %s rules, but its policyTypes leave them out", s.direction)}}
		}
	}
	switch k := s.end.workload; {
	case k != nil && k.isUnmanaged:
		return reasons{{k.Object, "has networkPolicyManagement: Unmanaged, so its controller makes no policy for it"}}
	case s.direction == ingress:
		return reasons{{Says: "no policy restricts the destination's ingress"}}
	case len(s.end.policies) > 0:
		return reasons{{s.end.policies[0].Object, "selects the source, but does not restrict its egress"}}
	default:
		return reasons{{Says: "no policy selects the source"}}
	}
}

// whyClosed names what blocks the ports: a rule that denies them, one that allows only others, or the lack of any.
func (f *flow) whyClosed(ports flows.Ports) (all reasons) {
	for _, s := range f.sides {
		blocked := ports.Minus(s.allowed)
		var denying, nearly reasons
		for _, e := range s.effects {
			switch {
			case blocked.IsZero() || !e.holds:
			case e.denies && e.ports.Overlaps(blocked):
				denying = append(denying, reason{e.object(), "denies it"})
			case !e.denies && e.ports.IsZero():
				nearly = append(nearly, reason{e.object(), "names a port that the destination does not have"})
			case !e.denies:
				nearly = append(nearly, reason{e.object(), "allows only " + e.ports.String()})
			}
		}
		switch {
		case blocked.IsZero():
		case denying != nil:
			all = append(all, denying...)
		case nearly != nil:
			all = append(all, nearly...)
		default:
			for _, p := range s.isolating {
				all = append(all, reason{p.Object, fmt.Sprintf("restricts %s, and has no rule for it", s.direction)})
			}
		}
	}
	return all
}
