package standin

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// splitRequests go to each rule that has several backends.
const splitRequests = 200

// Pair is one request, and how each side answered it. It is fit to be evidence. See plan.Case for its fields.
type Pair struct {
	Request         traffic.Request        `json:"request"`
	Owner           int                    `json:"owner"`
	Ingress         Side                   `json:"ingress"`
	Gateway         Side                   `json:"gateway"`
	SameCertificate bool                   `json:"sameCertificate,omitempty"`
	Doubts          map[plan.Aspect]string `json:"doubts,omitempty"`
}

// Side is what its rules mean it to answer, and the different replies that it gave.
type Side struct {
	plan.Expected `json:"expected"`
	Replies       []traffic.Reply `json:"replies"`
}

func (s Side) isAsExpected() bool {
	total, counts := 0, map[plan.Backend]int{}
	for _, reply := range s.Replies {
		backend := plan.Backend{Name: reply.Backend, Protocol: reply.Protocol}
		if !s.allows(reply, backend) {
			return false
		}
		total, counts[backend] = total+reply.Count, counts[backend]+reply.Count
	}
	// Traefik takes weighted backends in turn and not at random, so a count is off by less than one turn.
	return total > 0 && !slices.ContainsFunc(s.Shares, func(share plan.Share) bool {
		return math.Abs(float64(counts[share.Backend])-share.Fraction*float64(total)) > float64(len(s.Shares))
	})
}

func (s Side) allows(reply traffic.Reply, backend plan.Backend) bool {
	fails := reply.Status >= http.StatusInternalServerError
	switch {
	case reply.Status == 0, reply.Certificate != s.Certificate:
		return false
	case s.Status == 0: // it has served none of the user's certificates
		return true
	case s.Shares != nil:
		isAmong := slices.ContainsFunc(s.Shares, func(share plan.Share) bool { return share.Backend == backend })
		return isAmong && (reply.Status == http.StatusOK && backend.Name != "" || fails && backend.Name == "")
	default:
		return backend.Name == "" && (reply.Status == s.Status || fails && s.Status == http.StatusInternalServerError)
	}
}

// Outcome holds no answer against the translation, or for it, that is not of the kind that its side's rules give.
func (p Pair) Outcome() plan.Outcome {
	outcome := plan.Outcome{Owner: p.Owner, Line: p.String()}
	if !p.Ingress.isAsExpected() || !p.Gateway.isAsExpected() {
		outcome.Undecided = &plan.Gap{
			Excuse: "stand-in=" + strings.ToLower(p.Request.Host),
			Why:    "Traefik did not answer these requests as the rules say, so they were not compared",
		}
		return outcome
	}
	for _, aspect := range p.differences() {
		outcome.Differences = append(outcome.Differences, plan.DifferenceIn(aspect, p.Request, p.Doubts[aspect]))
	}
	outcome.IsServed = p.Ingress.serves() && p.Gateway.serves()
	return outcome
}

func (s Side) serves() bool { return s.Status != 0 && s.Status < http.StatusBadRequest }

func (p Pair) anyReplies(differ func(before, after traffic.Reply) bool) bool {
	return slices.ContainsFunc(p.Ingress.Replies, func(before traffic.Reply) bool {
		return slices.ContainsFunc(p.Gateway.Replies, func(after traffic.Reply) bool { return differ(before, after) })
	})
}

func (p Pair) haveOtherCertificates() bool {
	return p.Ingress.Certificate != p.Gateway.Certificate && !p.SameCertificate
}

func (p Pair) differences() (aspects []plan.Aspect) {
	before, after := p.Ingress, p.Gateway
	if (before.Status == 0) != (after.Status == 0) {
		return []plan.Aspect{plan.InCertificate}
	}
	addIf := func(differs bool, aspect plan.Aspect) {
		if differs {
			aspects = append(aspects, aspect)
		}
	}
	addIf(p.haveOtherCertificates(), plan.InCertificate)
	if before.Status != after.Status {
		if before.Status/100 == 3 || after.Status/100 == 3 {
			return append(aspects, plan.InRedirect)
		}
		return append(aspects, plan.InBackend)
	}
	haveSameBackends := slices.EqualFunc(before.Shares, after.Shares, func(a, b plan.Share) bool {
		return a.Name == b.Name && a.Fraction == b.Fraction
	})
	addIf(!haveSameBackends, plan.InBackend)
	addIf(haveSameBackends && !slices.Equal(before.Shares, after.Shares), plan.InProtocol)
	addIf(p.anyReplies(func(a, b traffic.Reply) bool { return a.Location != b.Location }), plan.InRedirect)
	addIf(p.anyReplies(func(a, b traffic.Reply) bool { return a.Saw != b.Saw }), plan.InURL)
	addIf(p.anyReplies(func(a, b traffic.Reply) bool {
		return !maps.Equal(a.Received, b.Received) || !maps.Equal(a.Returned, b.Returned)
	}), plan.InHeaders)
	return aspects
}

func (p Pair) String() string {
	return fmt.Sprintf("%s: Ingress %s; gateway %s",
		p.Request, p.describe(p.Ingress, p.Gateway), p.describe(p.Gateway, p.Ingress))
}

// describe leaves out the details in which a side is like the other.
func (p Pair) describe(s, other Side) string {
	if !s.isAsExpected() {
		var replies []string
		for _, r := range s.Replies {
			replies = append(replies, strings.TrimSpace(fmt.Sprint(r.Status, " ", r.Backend, r.Location, r.Error)))
		}
		return strings.Join(replies, " or ") + ", not " + s.summary()
	}
	if s.Status == 0 {
		return s.summary()
	}
	words, reply := []string{s.summary()}, s.Replies[0]
	if reply.Location != "" {
		words = append(words, reply.Location)
	}
	if reply.Saw != "" && reply.Saw != p.Request.Host+p.Request.Path {
		words = append(words, "as", reply.Saw)
	}
	if reply.Backend != "" && len(other.Replies) > 0 && other.Replies[0].Backend != "" {
		words = append(words, otherHeaders("sending", reply.Received, other.Replies[0].Received)...)
		words = append(words, otherHeaders("returning", reply.Returned, other.Replies[0].Returned)...)
	}
	if p.haveOtherCertificates() && other.Status != 0 {
		words = append(words, "with the certificate", s.Certificate)
	}
	return strings.Join(words, " ")
}

func (s Side) summary() string {
	if s.Status == 0 {
		return "has no certificate"
	}
	var shares []string
	for _, share := range s.Shares {
		text := cmp.Or(share.Name, "an error")
		if share.Protocol != "" {
			text += " over " + share.Protocol
		}
		if len(s.Shares) > 1 {
			text += fmt.Sprintf(" (%.4g%%)", 100*share.Fraction)
		}
		shares = append(shares, text)
	}
	return strings.TrimSpace(strconv.Itoa(s.Status) + " " + strings.Join(shares, " or "))
}

func otherHeaders(doing string, own, other map[string]string) (words []string) {
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if value, has := other[name]; !has || value != own[name] {
			words = append(words, fmt.Sprintf("%s [%s: %s]", doing, name, own[name]))
		}
	}
	return words
}

// shown has a placeholder for each value. Replies are alike afterwards exactly if they were before.
func (p Pair) shown(filter *disclose.Filter) Pair {
	hidden := func(headers map[string]string) map[string]string {
		shown := map[string]string{}
		for name, value := range headers {
			shown[name] = filter.Value(value)
		}
		return shown
	}
	asked := p.Request
	p.Request = plan.Shown(filter, asked)
	for _, side := range []*Side{&p.Ingress, &p.Gateway} {
		side.Replies = slices.Clone(side.Replies)
		for i := range side.Replies {
			r := &side.Replies[i]
			r.Saw, r.Location = plan.ShownURL(filter, r.Saw), plan.ShownURL(filter, asked.Resolve(r.Location))
			r.Received, r.Returned, r.Error = hidden(r.Received), hidden(r.Returned), filter.Message(r.Error)
		}
	}
	return p
}
