package gateway

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/internal/testbed/routes"
)

//go:embed migration.yaml
var migration string

// pair is one request, and the different replies that each side gave it.
type pair struct {
	Request traffic.Request `json:"request"`
	Ingress []traffic.Reply `json:"ingress"`
	Gateway []traffic.Reply `json:"gateway"`
}

type comparison struct {
	Pairs []pair `json:"pairs"`
}

func observeMigration(ctx context.Context, l *lab.Lab) claim.Arms[comparison] {
	yard := routes.NewYard(ctx, l, "chat", "health", "embeddings", "docs", "planted")
	yard.Service(ctx, l.Namespace, "chat",
		routes.Port{Number: 80, Backend: "chat"}, routes.Port{Number: 9000, Backend: "health"})
	for _, name := range []string{"embeddings", "docs", "planted"} {
		yard.Service(ctx, l.Namespace, name, routes.Port{Number: 80, Backend: name})
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey("haruspex.invalid", nil, nil)
	lab.Check(err, "making a certificate")
	lab.Create(ctx, l, l.Client.CoreV1().Secrets(l.Namespace), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "api"}, Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key},
	})

	host := routes.Host()
	fill := strings.NewReplacer("HOST", host, "INGRESS_CLASS", need.IngressClass(), "GATEWAY_CLASS", need.GatewayClass())
	var objects []lab.Object
	for document := range strings.SplitSeq(fill.Replace(migration), "---\n") {
		objects = append(objects, l.CreateYAML(ctx, document))
	}
	ingress, gateway := yard.Door(addressOfIngress(ctx, objects[0])), yard.DoorOf(ctx, objects[1])

	control := []traffic.Request{{Host: "planted." + host, Path: "/kept"}, {Host: "planted." + host, Path: "/dropped"}}
	ingress.Await(ctx, control[0], "planted")
	gateway.Await(ctx, control[0], "planted")
	through := func(requests []traffic.Request) (c comparison) {
		before, after := ingress.Fetch(ctx, 2, requests...), gateway.Fetch(ctx, 2, requests...)
		for i, request := range requests {
			c.Pairs = append(c.Pairs, pair{request, before[i], after[i]})
		}
		return c
	}
	return claim.Arms[comparison]{Trial: through(migrationRequests(host)), Control: through(control)}
}

func addressOfIngress(ctx context.Context, ingress lab.Object) string {
	var points []networkingv1.IngressLoadBalancerIngress
	lab.Await(ctx, "the Ingress to get an address", func(ctx context.Context) (bool, error) {
		points = lab.StatusOf[networkingv1.IngressStatus](ctx, ingress).LoadBalancer.Ingress
		return len(points) > 0, nil
	})
	return cmp.Or(points[0].IP, points[0].Hostname)
}

// migrationRequests match each rule of the example, and just miss it.
func migrationRequests(host string) (requests []traffic.Request) {
	api, docs := "api."+host, "docs."+host
	for _, meant := range []string{"/v1", "/v1/embeddings", "/healthz"} {
		for _, near := range []string{
			meant, meant + "/", meant + "/below", meant + "x", path.Dir(meant), strings.ToUpper(meant),
		} {
			requests = append(requests,
				traffic.Request{Host: api, Path: near}, traffic.Request{TLS: true, Host: api, Path: near})
		}
		for _, other := range []string{strings.ToUpper(api), "sub." + api, docs, "sub." + docs} {
			requests = append(requests, traffic.Request{Host: other, Path: meant})
		}
	}
	return append(requests, traffic.Request{Host: docs, Path: "/"})
}

func (c comparison) served() (count int) {
	for _, p := range c.Pairs {
		if slices.ContainsFunc(p.Ingress, func(r traffic.Reply) bool { return r.Backend != "" }) {
			count++
		}
	}
	return count
}

func (c comparison) tally() string {
	return fmt.Sprintf("%d requests were answered alike, %d of them by a backend", len(c.Pairs), c.served())
}

// Two sides that both answer nothing are alike too.
var beComparable = And(
	WithTransform(comparison.served, Show("the Ingress to serve some request", func(count int) bool { return count > 0 })),
	HaveField("Pairs", Every(Show("an answer from both sides", func(p pair) bool {
		isSilence := func(r traffic.Reply) bool { return r.Status == 0 }
		return len(p.Ingress) > 0 && len(p.Gateway) > 0 &&
			!slices.ContainsFunc(slices.Concat(p.Ingress, p.Gateway), isSilence)
	}))),
)

var differ = Show("a difference", func(p pair) bool {
	within := func(some, all []traffic.Reply) bool {
		return !slices.ContainsFunc(some, func(r traffic.Reply) bool { return !slices.ContainsFunc(all, r.IsLike) })
	}
	return !within(p.Ingress, p.Gateway) || !within(p.Gateway, p.Ingress)
})

var migrationIsEquivalent = claim.Describe(claim.Claim[comparison]{
	ID:       "gateway/ingress-migration-is-equivalent",
	Revision: 2,
	Statement: "Haruspex's example Ingress and its Gateway API translation answer the same requests from the " +
		"same backends.",
	Method: claim.Method{
		Trial: "An Ingress and its translation are both deployed. The Ingress has two hosts, nested prefixes, an exact " +
			"path and TLS. Both get requests that match each rule, and requests that nearly match.",
		Control: "Beside them, an Ingress with two paths and a translation with only one are found to " +
			"differ in the other.",
	},
	Remedy: "Find out which of the two does not follow its API. Traefik's Ingress provider needs strictPrefixMatching. " +
		"To test your own Ingresses, use `haruspex check routes`.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   []need.Need{need.Gateway, need.Ingress, need.Rights(need.ToMake("secrets"))},
	Observe: observeMigration,
	Premise: beComparable,
	Control: HaveField("Pairs", InOrder(Not(differ), differ)),
	Holds:   HaveField("Pairs", Every(Not(differ))),
	Finding: comparison.tally,
})
