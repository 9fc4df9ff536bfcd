package routes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// Pair is one request, and the different replies that each side gave it.
type Pair struct {
	Request traffic.Request `json:"request"`
	Ingress []traffic.Reply `json:"ingress"`
	Gateway []traffic.Reply `json:"gateway"`
}

// Comparison is fit to be evidence.
type Comparison struct {
	Pairs       []Pair   `json:"pairs"`
	NotCompared []string `json:"notCompared,omitempty"`
}

// Differs goes by the status, the backend, the host and path that it saw, and a redirect's target.
func (p Pair) Differs() bool {
	within := func(some, all []traffic.Reply) bool {
		return !slices.ContainsFunc(some, func(r traffic.Reply) bool { return !slices.ContainsFunc(all, r.IsLike) })
	}
	return !within(p.Ingress, p.Gateway) || !within(p.Gateway, p.Ingress)
}

func (p Pair) String() string {
	asked := p.Request.Host + p.Request.Path
	describe := func(replies []traffic.Reply) string {
		var parts []string
		for _, r := range replies {
			part := strings.TrimSpace(fmt.Sprint(r.Status, " ", r.Backend, r.Location))
			if r.Saw != "" && r.Saw != asked {
				part += " as " + r.Saw
			}
			parts = append(parts, part)
		}
		return strings.Join(parts, " or ")
	}
	scheme := "http://"
	if p.Request.TLS {
		scheme = "https://"
	}
	request := cmp.Or(p.Request.Method, http.MethodGet) + " " + scheme + asked
	for _, name := range slices.Sorted(maps.Keys(p.Request.Header)) {
		request += fmt.Sprintf(" [%s: %s]", name, p.Request.Header.Get(name))
	}
	return fmt.Sprintf("%s: Ingress %s; gateway %s", request, describe(p.Ingress), describe(p.Gateway))
}

// Differences describes each pair that differs.
func (c Comparison) Differences() (lines []string) {
	for _, p := range c.Pairs {
		if p.Differs() {
			lines = append(lines, p.String())
		}
	}
	return lines
}

func (c Comparison) served() (count int) {
	for _, p := range c.Pairs {
		if slices.ContainsFunc(p.Ingress, func(r traffic.Reply) bool { return r.Backend != "" }) {
			count++
		}
	}
	return count
}

// Tally is a Finding.
func (c Comparison) Tally() string {
	tally := fmt.Sprintf("%d requests were answered alike, %d of them by a backend", len(c.Pairs), c.served())
	if len(c.NotCompared) > 0 {
		tally += "; not compared: " + strings.Join(c.NotCompared, "; ")
	}
	return tally
}

// BeComparable is a Premise. Two sides that both answer nothing are alike too.
func BeComparable() types.GomegaMatcher {
	answered := func(replies []traffic.Reply) bool {
		return len(replies) > 0 && !slices.ContainsFunc(replies, func(r traffic.Reply) bool { return r.Status == 0 })
	}
	return And(
		WithTransform(Comparison.served, Show("the Ingress to serve some request", func(count int) bool {
			return count > 0
		})),
		HaveField("Pairs", Every(Show("an answer from both sides", func(p Pair) bool {
			return answered(p.Ingress) && answered(p.Gateway)
		}))),
	)
}

// ShowThePlantedDifference is the Control of Compare's arms.
func ShowThePlantedDifference() types.GomegaMatcher {
	return HaveField("Pairs", InOrder(Not(Show("a difference", Pair.Differs)), Show("a difference", Pair.Differs)))
}

// BeAlike matches a Comparison with no difference.
func BeAlike() types.GomegaMatcher {
	return WithTransform(Comparison.Differences, Show("no difference", func(lines []string) bool {
		return len(lines) == 0
	}))
}

// ControlMethod says what the control of Compare does.
const ControlMethod = "Beside them, an Ingress with two paths and a translation with only one are found to " +
	"differ in the other."

// Compare sets a plan up in namespaces of the lab's, and sends its requests through both sides.
// It takes need.Gateway and need.Ingress.
func Compare(ctx context.Context, l *lab.Lab, plan *Plan) claim.Arms[Comparison] {
	const planted, kept, dropped = "planted", "/haruspex-kept", "/haruspex-dropped"
	yard := NewYard(ctx, l, append(plan.backends(), planted)...)
	plan.install(ctx, l, yard)

	// Each of these comes after all the others of its kind, so once they are served the plan's are too.
	host, backend := Host(), fmt.Sprintf("{service: {name: %s, port: {number: 80}}}", planted)
	yard.Service(ctx, l.Namespace, planted, Port{Number: 80, Backend: planted})
	ingress := l.CreateYAML(ctx, fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s},
spec: {ingressClassName: %q, rules: [{host: %s, http: {paths: [
  {path: %s, pathType: Prefix, backend: %s}, {path: %s, pathType: Prefix, backend: %[5]s}]}}]}}`,
		planted, need.IngressClass(), host, kept, backend, dropped))
	gateway := yard.Gateway(ctx)
	yard.Route(ctx, "HTTPRoute", host,
		fmt.Sprintf(`[{matches: [{path: {value: %s}}], backendRefs: [{name: %s, port: 80}]}]`, kept, planted))
	doors := [2]Door{yard.doorOf(ctx, ingress), gateway}
	control := []traffic.Request{{Host: host, Path: kept}, {Host: host, Path: dropped}}
	for _, door := range doors {
		door.Await(ctx, control[0], planted)
	}

	repeat := 2
	if plan.Weighted {
		repeat = min(100, 4*MaxRequests/len(plan.Requests))
	}
	return claim.Arms[Comparison]{
		Trial:   Comparison{Pairs: through(ctx, doors, repeat, plan.Requests), NotCompared: plan.NotCompared},
		Control: Comparison{Pairs: through(ctx, doors, 2, control)},
	}
}

// through returns only what may be shown of the requests and their replies.
func through(ctx context.Context, doors [2]Door, repeat int, requests []traffic.Request) (pairs []Pair) {
	// A request travels in the URL of an exec, which has room for only so many.
	for some := range slices.Chunk(requests, 200) {
		ingress, gateway := doors[0].Fetch(ctx, repeat, some...), doors[1].Fetch(ctx, repeat, some...)
		for i, request := range some {
			pairs = append(pairs, Pair{request, ingress[i], gateway[i]})
		}
	}
	return disclosed(pairs)
}

func (y *Yard) doorOf(ctx context.Context, ingress lab.Object) Door {
	var points []networkingv1.IngressLoadBalancerIngress
	lab.Await(ctx, "the Ingress to get an address", func(ctx context.Context) (bool, error) {
		points = lab.StatusOf[networkingv1.IngressStatus](ctx, ingress).LoadBalancer.Ingress
		return len(points) > 0, nil
	})
	return Door{y, cmp.Or(points[0].IP, points[0].Hostname)}
}
