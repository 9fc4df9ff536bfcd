package sabotages

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/testbed/policy"
	"github.com/haruspex/haruspex/internal/testbed/routes"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "keda-operator-stopped",
	Description: "KEDA's operator is scaled to zero. A workload that is never scaled must not count as within its bounds.",
	Apply:       scalingToZero("keda", "keda-operator"),
	Obscures: []string{
		"autoscale/keda-follows-load", "autoscale/keda-respects-bounds",
		"autoscale/keda-scales-from-zero", "autoscale/keda-fallback",
		"autoscale/lost-metric-scales-down",
		"autoscale/keda-fallback-on-each-loss", "autoscale/lost-secret-starts-no-fallback",
	},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "empty-results-ignored",
	Description: `An admission policy silently sets ignoreNullValues: "true" on ScaledObjects that have credentials.`,
	Apply: policy.Rewriting("scaledobjects.keda.sh", `!has(object.spec.triggers[0].authenticationRef) ? [] :
		[JSONPatch{op: "add", path: "/spec/triggers/0/metadata/ignoreNullValues", value: "true"}]`),
	Refutes: []string{"autoscale/keda-fallback-on-each-loss"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "scaled-objects-rewritten",
	Description: "An admission policy silently sets the trial's ScaledObject to at most 4 replicas, with no fallback.",
	Apply: policy.Rewriting("scaledobjects.keda.sh", fmt.Sprintf(`object.metadata.name != %q ? [] :
		[JSONPatch{op: "replace", path: "/spec/maxReplicaCount", value: 4}] +
		(has(object.spec.fallback) ? [JSONPatch{op: "remove", path: "/spec/fallback"}] : [])`, serving.Trial)),
	Refutes: []string{"autoscale/keda-follows-load", "autoscale/keda-respects-bounds", "autoscale/keda-fallback"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID: "metrics-target-raised",
	Description: "An admission policy silently raises a HorizontalPodAutoscaler's target to ten " +
		"times the pods' CPU request.",
	Apply: policy.Rewriting("horizontalpodautoscalers.autoscaling",
		`[JSONPatch{op: "replace", path: "/spec/metrics/0/containerResource/target/averageUtilization", value: 1000}]`),
	Refutes: []string{"autoscale/hpa-follows-cpu"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "knative-keeps-a-replica",
	Description: "An admission policy silently gives Knative Services a minimum of one replica.",
	Apply: policy.Rewriting("services.serving.knative.dev",
		`[JSONPatch{op: "add", path: "/spec/template/metadata/annotations/autoscaling.knative.dev~1min-scale", value: "1"}]`),
	Refutes: []string{"autoscale/knative-scales-from-zero"},
})

const httpRoutes = "httproutes.gateway.networking.k8s.io"

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "route-weights-rewritten",
	Description: "An admission policy silently changes an HTTPRoute's backend weight from 90 to 50.",
	Apply: policy.Rewriting(httpRoutes,
		`object.spec.rules[0].backendRefs[0].weight == 90 ?
		[JSONPatch{op: "replace", path: "/spec/rules/0/backendRefs/0/weight", value: 50}] : []`),
	Refutes: []string{"gateway/weighted-split"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "translation-drops-a-path",
	Description: "An admission policy silently removes the second rule of every HTTPRoute and GRPCRoute that has one.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		for _, resource := range []string{httpRoutes, "grpcroutes.gateway.networking.k8s.io"} {
			const dropSecond = `size(object.spec.rules) > 1 ? [JSONPatch{op: "remove", path: "/spec/rules/1"}] : []`
			policy.Rewriting(resource, dropSecond)(ctx, l)
		}
	},
	Refutes: []string{"gateway/ingress-migration-is-equivalent", "gateway/grpc-routing"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "grants-never-go",
	Description: "An admission policy adds a finalizer to ReferenceGrants, so a deleted one stays in effect.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		kind := schema.FromAPIVersionAndKind(routes.APIVersion, "ReferenceGrant")
		lab.Undo(func(ctx context.Context) {
			listOptions := metav1.ListOptions{LabelSelector: lab.RunLabel + "=" + l.RunID()}
			resource := kind.GroupVersion().WithResource("referencegrants")
			grants, err := l.Framework.DynamicClient.Resource(resource).List(ctx, listOptions)
			lab.Check(err, "listing the grants")
			for _, grant := range grants.Items {
				l.Object(kind, grant.GetNamespace(), grant.GetName()).Merge(ctx, []byte(`{"metadata": {"finalizers": null}}`))
			}
		})
		policy.Rewriting("referencegrants.gateway.networking.k8s.io",
			`[JSONPatch{op: "add", path: "/metadata/finalizers", value: ["haruspex.dev/held"]}]`)(ctx, l)
	},
	Refutes: []string{"gateway/cross-namespace-needs-grant"},
})
