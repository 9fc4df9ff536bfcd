package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/internal/testbed/routes"
)

// reference is how a route to another namespace's Service stood at one time.
type reference struct {
	Replies []traffic.Reply `json:"replies"`
	// Reason is that of the route's ResolvedRefs condition.
	Reason string `json:"reason"`
}

func observeGrant(ctx context.Context, l *lab.Lab) claim.Arms[[]reference] {
	yard, other := routes.NewYard(ctx, l, "model"), l.NewNamespace(ctx, nil)
	yard.Service(ctx, other, "model", routes.Port{Number: 80, Backend: "model"})
	door, request := yard.Gateway(ctx), traffic.Request{Host: routes.Host(), Path: "/"}
	route := yard.Route(ctx, "HTTPRoute", request.Host,
		fmt.Sprintf(`[{backendRefs: [{name: model, namespace: %s, port: 80}]}]`, other))

	once := func(status int, reason string) (r reference) {
		door.ComesTo(ctx, request, status)
		lab.Within(ctx, 5*time.Second, "reading the route", func(ctx context.Context) (bool, error) {
			for _, parent := range lab.StatusOf[struct {
				Parents []struct{ Conditions []metav1.Condition }
			}](ctx, route).Parents {
				r.Reason = cmp.Or(meta.FindStatusCondition(parent.Conditions, "ResolvedRefs"), &metav1.Condition{}).Reason
			}
			return r.Reason == reason, nil
		})
		r.Replies = door.Fetch(ctx, 20, request)[0]
		return r
	}
	before := once(http.StatusInternalServerError, notPermitted)
	grant := l.CreateYAML(ctx, fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant,
metadata: {name: routes, namespace: %s},
spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: %s}],
  to: [{group: "", kind: Service, name: model}]}}`, other, l.Namespace))
	granted := once(http.StatusOK, "ResolvedRefs")
	grant.Delete(ctx)
	return claim.Arms[[]reference]{
		Trial:   []reference{before, once(http.StatusInternalServerError, notPermitted)},
		Control: []reference{granted},
	}
}

const notPermitted = "RefNotPermitted"

var beRefused = And(
	HaveField("Replies", InOrder(And(HaveField("Backend", ""), HaveField("Status", http.StatusInternalServerError)))),
	HaveField("Reason", notPermitted),
)

var crossNamespaceNeedsGrant = claim.Describe(claim.Claim[[]reference]{
	ID:       "gateway/cross-namespace-needs-grant",
	Revision: 2,
	Statement: "A route to a Service in another namespace is refused before a ReferenceGrant there allows it, " +
		"and again after the grant is deleted.",
	Method: claim.Method{
		Trial: "Before the ReferenceGrant is created, every request gets 500 and the route reports RefNotPermitted. " +
			"The same must be true within 30 s of its deletion.",
		Control: "While the ReferenceGrant exists, that Service answers the same requests.",
	},
	Remedy:  "Look for a broader ReferenceGrant in the Service's namespace, and check that the gateway watches grants.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs: slices.Concat(
		needsGateway,
		[]need.Need{need.OwnNamespaces, need.Rights(need.ToMake("referencegrants.gateway.networking.k8s.io"))},
	),
	Observe: observeGrant,
	Control: InOrder(HaveField("Replies", InOrder(And(
		HaveField("Backend", "model"),
		HaveField("Status", http.StatusOK),
	)))),
	Holds: InOrder(beRefused, beRefused),
})
