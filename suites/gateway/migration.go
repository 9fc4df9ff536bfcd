package gateway

import (
	"context"
	_ "embed"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/testbed/routes"
)

//go:embed migration.yaml
var migration string

func observeMigration(ctx context.Context, l *lab.Lab) claim.Arms[routes.Comparison] {
	plan := routes.NewPlan()
	for document := range strings.SplitSeq(strings.ReplaceAll(migration, "HOST", routes.Host()), "---\n") {
		object := &unstructured.Unstructured{}
		lab.Check(sigsyaml.Unmarshal([]byte(document), object), "decoding the example")
		_, err := plan.Add(object)
		lab.Check(err, "reading the example")
	}
	lab.Check(plan.Finish(), "planning the requests")
	return routes.Compare(ctx, l, plan)
}

var migrationIsEquivalent = claim.Describe(claim.Claim[routes.Comparison]{
	ID:       "gateway/ingress-migration-is-equivalent",
	Revision: 2,
	Statement: "Haruspex's example Ingress and its Gateway API translation answer the same requests from the " +
		"same backends.",
	Method: claim.Method{
		Trial: "An Ingress and its translation are both deployed. The Ingress has two hosts, nested prefixes, an exact " +
			"path and TLS. Both get requests that match each rule, and requests that nearly match.",
		Control: routes.ControlMethod,
	},
	Remedy: "Find out which of the two does not follow its API. Traefik's Ingress provider needs strictPrefixMatching. " +
		"To test your own Ingresses, use `haruspex check routes`.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs: []need.Need{
		need.Gateway,
		need.Ingress,
		need.OwnNamespaces,
		need.Rights(need.ToMake("referencegrants.gateway.networking.k8s.io"), need.ToMake("secrets")),
	},
	Observe: observeMigration,
	Premise: routes.BeComparable(),
	Control: routes.ShowThePlantedDifference(),
	Holds:   routes.BeAlike(),
	Finding: routes.Comparison.Tally,
})
