package sabotages

import (
	"context"
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ktypes "k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/testbed/policy"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "gangs-partly-admitted",
	Description: "An admission policy silently lets Kueue start a Job with only one of its pods.",
	Apply: policy.Rewriting("jobs.batch", `"kueue.x-k8s.io/queue-name" in object.metadata.labels ?
		[JSONPatch{op: "add", path: "/metadata/annotations", value: {"kueue.x-k8s.io/job-min-parallelism": "1"}}] : []`),
	Refutes: []string{"ai/gang-is-all-or-nothing"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "trainer-webhook-skips-the-run",
	Description: "Kubeflow Trainer's validating webhook gets a selector that leaves out the run's TrainJobs.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		selectBy := func(ctx context.Context, expressions string) {
			_, err := l.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Patch(ctx,
				"validator.trainer.kubeflow.org", ktypes.StrategicMergePatchType,
				fmt.Appendf(nil, `{"webhooks": [{"name": "validator.trainjob.trainer.kubeflow.org",
					"objectSelector": {"matchExpressions": %s}}]}`, expressions), metav1.PatchOptions{})
			lab.Check(err, "changing Trainer's webhook")
		}
		lab.Undo(func(ctx context.Context) { selectBy(ctx, "null") })
		selectBy(ctx, fmt.Sprintf(`[{"key": %q, "operator": "NotIn", "values": [%q]}]`, lab.RunLabel, l.RunID()))
		policy.Settle(ctx, l) // a policy that is made later takes longer to load than a webhook does
	},
	Refutes: []string{"ai/operator-webhook-validates"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "training-jobs-shrunk",
	Description: "An admission policy silently cuts the Jobs of a JobSet down to one pod.",
	Apply: policy.Rewriting("jobs.batch", `"jobset.sigs.k8s.io/jobset-name" in object.metadata.labels ?
		["parallelism", "completions"].map(field, JSONPatch{op: "replace", path: "/spec/" + field, value: 1}) : []`),
	Refutes: []string{"ai/operator-reconciles"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "route-header-renamed",
	Description: "An admission policy silently renames the model header that an HTTPRoute matches.",
	Apply: policy.Rewriting(httpRoutes, `object.spec.rules[0].matches[0].headers[0].name == "X-Gateway-Model-Name" ?
		[JSONPatch{op: "replace", path: "/spec/rules/0/matches/0/headers/0/name", value: "X-Model"}] : []`),
	Refutes: []string{"ai/header-chooses-model"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "second-gpu-mounted",
	Description: "An admission policy mounts the node's second emulated GPU into every pod that has a ResourceClaim.",
	Apply: policy.Rewriting("pods", fmt.Sprintf(`!has(object.spec.resourceClaims) ? [] : [
		JSONPatch{op: "add", path: "/spec/volumes/-",
			value: Object.spec.volumes{name: "card", hostPath: Object.spec.volumes.hostPath{path: %q}}},
		JSONPatch{op: "add", path: "/spec/containers/0/volumeMounts/-",
			value: {"name": "card", "mountPath": "/dev/nvidia1"}}]`,
		path.Join(emulator.Root, emulator.DRA, emulator.SecondCard))),
	Refutes:  []string{"ai/other-pods-gpu-is-hidden"},
	Disturbs: "^(dra|gpu)/",
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "scaling-target-raised",
	Description: "An admission policy silently raises a ScaledObject's target to 1,000 requests a second.",
	Apply: policy.Rewriting("scaledobjects.keda.sh",
		`[JSONPatch{op: "replace", path: "/spec/triggers/0/metadata/threshold", value: "1000"}]`),
	Refutes:  []string{"ai/gpu-pods-follow-load"},
	Disturbs: "^(autoscale|chaos)/",
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "gpu-metrics-frozen",
	Description: "The emulated exporter keeps serving its first reading.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		changeDaemonSet(ctx, l, emulator.ExporterNamespace, emulator.Exporter, func(spec *corev1.PodSpec) {
			spec.Containers[0].Args = []string{emulator.Exporter, emulator.Frozen}
		})
	},
	Refutes: []string{"ai/gpu-metrics-follow-use"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "scrape-marks-removed",
	Description: "An admission policy silently removes the label and the annotations by which a pod asks to be scraped.",
	Apply: policy.Rewriting("pods", fmt.Sprintf(`"prometheus.io/scrape" in object.metadata.annotations ? [
		JSONPatch{op: "remove", path: "/metadata/annotations"},
		JSONPatch{op: "remove", path: "/metadata/labels/" + jsonpatch.escapeKey(%q)}] : []`, serving.ScrapedLabel)),
	Refutes: []string{"ai/service-metrics-are-collected"},
})
