package endpoints

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// The limits on what each endpoint gets.
const (
	DefaultRate = 10
	MaxRate     = 100
	maxSent     = 30_000
	maxTimeouts = 10
)

// Each request is sent usualRounds times to each side, and confirmingRounds times if they seem to differ.
const usualRounds, confirmingRounds = 2, 12

// Survey is the two endpoints, and how to treat them.
type Survey struct {
	Old, New Endpoint
	// Roots is nil for the system's.
	Roots *x509.CertPool
	// Rate is in requests a second.
	Rate int
	// IsNginx is as in Pair.
	IsNginx bool

	pace           <-chan time.Time
	sent, timeouts int
	// notFound has each side's answer to a host that it does not know.
	notFound [2]Response
}

// Cases returns those that may be sent, and a gap for the rest.
// It asks the old endpoint whether it serves HTTPS on the hosts that the objects give none.
func (s *Survey) Cases(ctx context.Context, p *plan.Plan) (cases []plan.Case, gaps []plan.Gap) {
	s.pace = time.Tick(time.Second / time.Duration(s.Rate))
	overHTTPS := map[string]Response{}
	for _, c := range p.Cases {
		leaveOut := func(excuse, why string) {
			gap := plan.Gap{Object: p.Owners[c.Owner], Excuse: excuse, Why: why}
			if !slices.Contains(gaps, gap) {
				gaps = append(gaps, gap)
			}
		}
		if c.MayLackHTTPS {
			response := s.tryHTTPS(ctx, strings.ToLower(c.Request.Host), overHTTPS)
			if response.Error == timedOut {
				leaveOut("endpoints=https", "the old endpoint gave "+timedOut+" over HTTPS")
			}
			if !response.namesHost { // a controller has a certificate of its own for all other hosts
				continue
			}
		}
		isSafe := slices.Contains([]string{"", http.MethodHead, http.MethodOptions}, c.Request.Method)
		switch scheme, _, _ := strings.Cut(c.Request.URL(), ":"); {
		case !isSafe:
			leaveOut("method=unsafe", "the translation matches on methods, and only GET, HEAD and OPTIONS are sent")
		case s.Old.address(c.Request.TLS) == "" || s.New.address(c.Request.TLS) == "":
			leaveOut("endpoints="+scheme, "both endpoints need an address for "+scheme)
		default:
			if len(c.Ingress.Shares) > 1 || len(c.Gateway.Shares) > 1 {
				leaveOut("response=weights", plan.WhyNoWeights)
			}
			c.Request.Header = c.Request.Header.Clone()
			delete(c.Request.Header, traffic.ReturnHeader)
			cases = append(cases, c)
		}
	}
	return cases, gaps
}

// tryHTTPS asks the old endpoint once for each host, and not at all after a time-out.
func (s *Survey) tryHTTPS(ctx context.Context, host string, known map[string]Response) Response {
	if response, isKnown := known[host]; isKnown || s.Old.TLS == "" {
		return response
	}
	if s.timeouts > 0 || ctx.Err() != nil {
		return Response{Error: timedOut}
	}
	<-s.pace
	s.sent++
	known[host] = s.Old.ask(ctx, traffic.Request{TLS: true, Host: host, Path: "/"}, s.Roots)
	if known[host].Error == timedOut {
		s.timeouts++
	}
	return known[host]
}

// Run takes what Cases returned, and returns only what may be shown.
// areAlike is set if nothing shows the endpoints to be two controllers.
func (s *Survey) Run(ctx context.Context, cases []plan.Case) (pairs []Pair, areAlike bool, err error) {
	if len(cases) == 0 {
		return nil, false, errors.New("no request can be sent to both endpoints")
	}
	if err := s.learnNotFoundPages(ctx, cases); err != nil {
		return nil, false, err
	}
	for _, c := range cases {
		pair := Pair{Request: c.Request, Owner: c.Owner, Rule: c.Rule, Expected: c.Ingress.Status, IsNginx: s.IsNginx}
		for pair.Rounds < usualRounds || pair.Rounds < confirmingRounds && len(pair.differences()) > 0 {
			responses, err := s.round(ctx, c.Request)
			if err != nil {
				return nil, false, err
			}
			pair.Old, pair.New, pair.Rounds = with(pair.Old, responses[0]), with(pair.New, responses[1]), pair.Rounds+1
		}
		pairs = append(pairs, pair)
	}
	return shown(pairs), s.notFound[0].isLike(s.notFound[1]) && s.notFound[0].server == s.notFound[1].server, nil
}

// learnNotFoundPages learns each controller's own page for "not found", over the first scheme on which both answer.
func (s *Survey) learnNotFoundPages(ctx context.Context, cases []plan.Case) (err error) {
	for _, tls := range []bool{false, true} {
		if !slices.ContainsFunc(cases, func(c plan.Case) bool { return c.Request.TLS == tls }) {
			continue
		}
		s.notFound, err = s.round(ctx, traffic.Request{TLS: tls, Host: plan.UnlistedHost, Path: "/"})
		if err != nil || s.notFound[0].isUp() && s.notFound[1].isUp() {
			return err
		}
	}
	if !s.notFound[0].isUp() {
		return fmt.Errorf("the old endpoint gives %s", s.notFound[0].Error)
	}
	return fmt.Errorf("the new endpoint gives %s", s.notFound[1].Error)
}

// isUp allows a broken connection, which is how some controllers refuse a host.
func (r Response) isUp() bool { return r.Error != noConnection && r.Error != timedOut }

// round asks one side straight after the other, so that what changes with time changes on both.
func (s *Survey) round(ctx context.Context, request traffic.Request) (responses [2]Response, err error) {
	if s.sent++; s.sent > maxSent {
		return responses, fmt.Errorf("each endpoint has had the limit of %d requests; check fewer Ingresses", maxSent)
	}
	select {
	case <-ctx.Done():
	case <-s.pace:
	}
	for i, endpoint := range []Endpoint{s.Old, s.New} {
		r := endpoint.ask(ctx, request, s.Roots)
		r.IsOwnPage = r.Status == http.StatusNotFound && s.notFound[i].Status == r.Status && s.notFound[i].Body == r.Body
		if r.IsOwnPage { // a gateway sets it on a rule, and no rule serves this
			delete(r.Headers, hstsHeader)
		}
		if responses[i] = r; r.Error == timedOut {
			s.timeouts++
		}
	}
	if s.timeouts > maxTimeouts {
		return responses, fmt.Errorf("more than %d requests got %s, so no more were sent", maxTimeouts, timedOut)
	}
	return responses, context.Cause(ctx)
}

func with(responses []Response, one Response) []Response {
	if slices.ContainsFunc(responses, one.isLike) {
		return responses
	}
	return append(responses, one)
}

// shown numbers the values, since even a digest lets a guess be checked.
func shown(pairs []Pair) []Pair {
	filter := disclose.NewFilter(nil)
	known := map[string]bool{"": true}
	for _, pair := range pairs {
		path, _, _ := strings.Cut(pair.Request.Path, "?")
		known[strings.TrimSuffix(path, "/")] = true
	}
	for i := range pairs {
		pair := &pairs[i]
		pair.Request = plan.Shown(filter, pair.Request)
		for _, side := range [][]Response{pair.Old, pair.New} {
			for j := range side {
				r := &side[j]
				r.Location = shownLocation(filter, r.Location, known)
				r.Body, r.Certificate = filter.Value(r.Body), filter.Value(r.Certificate)
				for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
					r.Headers[name] = filter.Value(r.Headers[name])
				}
			}
		}
	}
	return pairs
}

// shownLocation shows a path only if it comes from the rules. An application may put a token there.
func shownLocation(filter *disclose.Filter, location string, knownPaths map[string]bool) string {
	target, err := url.Parse(location)
	if err != nil || target.Host == "" || target.User != nil {
		return filter.Value(location)
	}
	if knownPaths[strings.TrimSuffix(target.EscapedPath(), "/")] {
		return plan.ShownURL(filter, location)
	}
	origin := target.Scheme + "://" + target.Host + "/"
	return origin + filter.Value(strings.TrimPrefix(location, origin))
}
