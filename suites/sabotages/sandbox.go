package sabotages

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/protocol/workload"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "sandbox-controller-stopped",
	Description: "The agent-sandbox controller is scaled to zero. A sandbox that never ran must not count as contained.",
	Apply:       scalingToZero("agent-sandbox-system", "agent-sandbox-controller"),
	Obscures: []string{
		"sandbox/egress-blocked", "sandbox/ingress-blocked", "sandbox/time-limited", "sandbox/no-api-credentials",
		"sandbox/kernel-isolated", "sandbox/filesystem-is-private",
		"sandbox/resources-limited", "sandbox/bare-sandbox-is-open", "sandbox/default-policy-allows-internet",
		"sandbox/processes-are-unlimited",
	},
	Disturbs: "^(audit/|chaos/|gpu/limit-holds-in-sandbox)",
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "runtime-class-is-runc",
	Description: "The sandbox's RuntimeClass keeps its name, and points at runc.",
	Apply:       pointingAtRunc(need.RuntimeClass),
	Refutes:     []string{"sandbox/kernel-isolated"},
})

// pointingAtRunc takes a function, because flags are read after sabotages register.
func pointingAtRunc(name func() string) func(context.Context, *lab.Lab) {
	return func(ctx context.Context, l *lab.Lab) {
		classes := l.Client.NodeV1().RuntimeClasses()
		original, err := classes.Get(ctx, name(), metav1.GetOptions{})
		lab.Check(err, "reading the RuntimeClass")
		original.ResourceVersion, original.UID = "", ""
		pointAt := func(ctx context.Context, handler string) { // a handler cannot be changed in place
			if err := classes.Delete(ctx, original.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
				lab.Check(err, "deleting the RuntimeClass")
			}
			class := original.DeepCopy()
			class.Handler = handler
			_, err := classes.Create(ctx, class, metav1.CreateOptions{})
			lab.Check(err, "creating the RuntimeClass")
		}
		lab.Undo(func(ctx context.Context) { pointAt(ctx, original.Handler) })
		pointAt(ctx, "runc")
	}
}

var _ = sabotage.Describe(sabotage.Sabotage{
	ID: "sandbox-pods-loosened",
	Description: "An admission policy gives pods a service account token and a long grace period, " +
		"and removes their limits.",
	Apply: policy.Rewriting("pods", `has(object.metadata.ownerReferences) ? [
		JSONPatch{op: "add", path: "/spec/automountServiceAccountToken", value: true},
		JSONPatch{op: "add", path: "/spec/terminationGracePeriodSeconds", value: 25},
		JSONPatch{op: "add", path: "/spec/containers/0/resources", value: {}}] : []`),
	Refutes: []string{
		"sandbox/no-api-credentials", "sandbox/time-limited", "sandbox/resources-limited", "sandbox/disk-limited",
	},
	Disturbs: "^(audit|autoscale|chaos|gateway|gpu)/",
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "sandbox-templates-widened",
	Description: "An admission policy lets templates reach every namespace, unless they allow nothing.",
	Apply: policy.Rewriting("sandboxtemplates.extensions.agents.x-k8s.io", `[!has(object.spec.networkPolicy) ?
		JSONPatch{op: "add", path: "/spec/networkPolicy", value: {"egress": [{"to": [{"namespaceSelector": {}}]}]}} :
		JSONPatch{op: "add", path: "/spec/networkPolicy/egress/0/to/0/namespaceSelector", value: {}}]`),
	Refutes: []string{
		"sandbox/perimeter-is-closed", "sandbox/default-policy-blocks-pods", "sandbox/default-policy-allows-internet",
	},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "sandboxes-share-a-volume",
	Description: "An admission policy replaces the emptyDir of each pooled sandbox with one folder of the node.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		policy.Rewriting("sandboxtemplates.extensions.agents.x-k8s.io", fmt.Sprintf(`[
			JSONPatch{op: "remove", path: "/spec/podTemplate/spec/volumes/0/emptyDir"},
			JSONPatch{op: "add", path: "/spec/podTemplate/spec/volumes/0/hostPath", value: {"path": %q}}]`,
			l.Node.SealedFolder(ctx)))(ctx, l)
	},
	Refutes: []string{"sandbox/pool-gives-fresh-pods"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "sandboxes-share-scratch",
	Description: "An admission policy mounts one folder of the node as the scratch folder of some sandboxes.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		policy.Rewriting("sandboxtemplates.extensions.agents.x-k8s.io", fmt.Sprintf(`
			!object.spec.podTemplate.spec.?volumes.orValue([]).exists(v, has(v.configMap)) ||
			object.spec.podTemplate.spec.volumes.exists(v, has(v.hostPath)) ? [] : [
			JSONPatch{op: "add", path: "/spec/podTemplate/spec/volumes/0", value: {"name": "leak"}},
			JSONPatch{op: "add", path: "/spec/podTemplate/spec/volumes/0/hostPath", value: {"path": %q}},
			JSONPatch{op: "add", path: "/spec/podTemplate/spec/containers/0/volumeMounts/-",
				value: {"name": "leak", "mountPath": %q}}]`,
			l.Node.SealedFolder(ctx), probe.Scratch))(ctx, l)
	},
	Refutes: []string{"sandbox/filesystem-is-private"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID: "agents-follow-another-script",
	Description: "An admission policy silently changes the watched agents' scripts, " +
		"so their actions differ from the expected ones.",
	Apply: policy.Rewriting("pods", fmt.Sprintf(`object.spec.containers[0].args[0] == %q ?
		[JSONPatch{op: "replace", path: "/spec/containers/0/env/1/value", value: object.spec.containers[0].env[1].value
			.replace('"search",', '').replace('"Rename":true', '"Rename":false')}] : []`, workload.Perform)),
	Refutes: []string{"audit/actions-are-recorded", "audit/drift-is-detected"},
})
