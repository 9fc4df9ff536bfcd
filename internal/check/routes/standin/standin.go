// Package standin serves both sides of a plan on Traefik, in front of echo servers, and sends the plan's requests.
//
// Traefik orders rules in its own way, so each side is given the order that the plan worked out. An answer counts only
// if it is of the kind that the plan expects. docs/check-routes.md gives the method.
package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/internal/testbed/routes"
)

// Setup is the part of a plan that a worker needs.
type Setup struct {
	Locations []*plan.Location
	// Translation has the Gateway API's objects, in the user's namespaces.
	Translation []json.RawMessage
	// RuleHeader is the header with which a request names the match that the Gateway API gives it to.
	RuleHeader string

	Namespaces                 map[string]labels.Set
	Ports                      map[string]map[int32]plan.Backend
	Backends, Secrets, Headers []string
	Cases                      []plan.Case
}

// NewSetup adapts a plan to Traefik.
func NewSetup(p *plan.Plan) Setup {
	// No other run's routes have this header, so they take none of these requests.
	header := http.CanonicalHeaderKey(lab.Unique("haruspex-rule"))
	return Setup{
		Locations: p.Locations, Translation: translationFor(p, header), RuleHeader: header,
		Namespaces: p.Namespaces, Ports: p.Ports,
		Backends: p.Backends(), Secrets: p.Secrets, Headers: p.Headers, Cases: p.Cases,
	}
}

// ControlMethod says what the control of Compare does.
const ControlMethod = "Beside them, an Ingress with two paths and a translation with only one are found to " +
	"differ in the other."

const (
	planted, controlHost = "planted", "control.haruspex.invalid"
	kept, dropped        = "/kept", "/dropped"
)

// Compare returns only what may be shown. It takes need.Gateway, on a cluster that Haruspex created.
func Compare(ctx context.Context, l *lab.Lab, s Setup) claim.Arms[[]Pair] {
	backendKeyPair := newKeyPair(planted, backendHost)
	yard := routes.NewYardOf(ctx, l, traffic.Server{
		Names: slices.Concat(s.Backends, []string{traffic.Nobody, planted}), KeyPair: backendKeyPair.joined(),
	})
	controller := startIngressController(ctx, l, s.Locations)
	// Each side ends with the control's objects, so once those are served, the plan's have been read.
	s.installIngresses(ctx, l, yard)
	s.installTranslation(ctx, l, yard, backendKeyPair.certificate)
	gateway := yard.Gateway(ctx)
	yard.Route(ctx, "HTTPRoute", controlHost,
		fmt.Sprintf(`[{matches: [{path: {value: %s}}], backendRefs: [{name: %s, port: 80}]}]`, kept, planted))
	ingress := yard.Door(controller.Ready(ctx).Status.PodIP)

	whole := plan.Share{Backend: plan.Backend{Name: planted}, Fraction: 1}
	served := plan.Expected{Status: http.StatusOK, Shares: []plan.Share{whole}}
	control := []plan.Case{
		{Request: traffic.Request{Host: controlHost, Path: kept}, Ingress: served, Gateway: served},
		{Request: traffic.Request{Host: controlHost, Path: dropped}, Ingress: served, Gateway: plan.Expected{Status: 404}},
	}
	control[0].IsContested, control[1].IsContested = true, true
	for _, door := range []*routes.Door{&ingress, &gateway} {
		lab.Await(ctx, "Traefik to serve the control's route", func(ctx context.Context) (bool, error) {
			return door.Fetch(ctx, 1, control[0].Request)[0][0].Backend == planted, nil
		})
		door.Detail = &traffic.Detail{Headers: s.Headers}
	}
	pairs := s.through(ctx, ingress, gateway, slices.Concat(s.Cases, control))
	return claim.Arms[[]Pair]{Trial: pairs[:len(s.Cases)], Control: pairs[len(s.Cases):]}
}

// exchange is a request to one side, which is done once that side has answered as its rules mean it to.
type exchange struct {
	request traffic.Request
	repeat  int
	side    *Side
}

func (s Setup) through(ctx context.Context, ingress, gateway routes.Door, cases []plan.Case) []Pair {
	pairs := make([]Pair, len(cases))
	var toIngress, toGateway []exchange
	for i, c := range cases {
		pairs[i] = Pair{
			Request: c.Request, Owner: c.Owner, Ingress: Side{Expected: c.Ingress}, Gateway: Side{Expected: c.Gateway},
			SameCertificate: c.SameCertificate, Doubts: c.Doubts,
		}
		toIngress = append(toIngress, exchange{c.Request, repeatsFor(c, c.Ingress), &pairs[i].Ingress})
		toGateway = append(toGateway, exchange{s.steered(c), repeatsFor(c, c.Gateway), &pairs[i].Gateway})
	}
	settle(ctx, ingress, toIngress, nil)
	settle(ctx, gateway, toGateway, restoreStatus)
	filter := disclose.NewFilter(nil)
	for i := range pairs {
		pairs[i] = pairs[i].shown(filter)
	}
	return pairs
}

func repeatsFor(c plan.Case, meant plan.Expected) int {
	if c.IsFirst && len(meant.Shares) > 1 {
		return splitRequests
	}
	return 1
}

// steered leaves the choice to Traefik where only one match is possible.
func (s Setup) steered(c plan.Case) traffic.Request {
	request := c.Request
	request.Header = http.Header{s.RuleHeader: {anyMatch}}
	if c.IsContested {
		request.Header.Set(s.RuleHeader, strconv.Itoa(c.Match))
	}
	maps.Copy(request.Header, c.Request.Header)
	return request
}

// settle sends again what was not answered as meant, since a controller may not yet have seen a Service or a Secret.
// It never looks at the other side, so trying again cannot make the two agree.
func settle(ctx context.Context, door routes.Door, exchanges []exchange, correct func(*Side)) {
	const settlesWithin = 20 * time.Second
	const mostAtOnce = 200 // they travel in the URL of an exec
	send := func(ctx context.Context) (bool, error) {
		for _, repeat := range []int{1, splitRequests} {
			alike := slices.DeleteFunc(slices.Clone(exchanges), func(e exchange) bool { return e.repeat != repeat })
			for some := range slices.Chunk(alike, min(mostAtOnce, traffic.MaxFetched/repeat)) {
				var requests []traffic.Request
				for _, e := range some {
					requests = append(requests, e.request)
				}
				for i, replies := range door.Fetch(ctx, repeat, requests...) {
					if some[i].side.Replies = replies; correct != nil {
						correct(some[i].side)
					}
				}
			}
		}
		exchanges = slices.DeleteFunc(exchanges, func(e exchange) bool { return e.side.isAsExpected() })
		return len(exchanges) == 0, nil
	}
	if done, _ := send(ctx); !done {
		lab.Within(ctx, settlesWithin, "waiting for the routes", send)
	}
}
