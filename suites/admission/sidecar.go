package admission

import (
	"context"
	"net/http"
	"slices"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/mutator"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

type injection struct {
	Labelled   admitted `json:"labelled"`
	Unlabelled admitted `json:"unlabelled"`
	// SidecarAnswers is set when the probe, asked inside the sidecar, finds the sidecar's own process.
	SidecarAnswers bool `json:"sidecarAnswers"`
}

var sidecarInjected = claim.Describe(claim.Claim[injection]{
	ID:        "admission/sidecar-injected",
	Revision:  2,
	Statement: "A JSONPatch policy adds a sidecar to pods in a labelled namespace only, and the sidecar runs.",
	Method: claim.Method{
		Trial: "The policy's binding selects a namespace label. A pod is created in a namespace with that label, and a " +
			"command is run in its sidecar. Another pod is submitted to a namespace without the label.",
		Control: "Before the policy is bound, pods in both namespaces have no sidecar.",
	},
	Remedy: lookForRivals,
	Level:  claim.Required,
	Needs:  needsPolicies,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[injection] {
		label := map[string]string{"haruspex.dev/inject": lab.Unique("sidecar")}
		labelled := l.NewNamespace(ctx, label)
		control := injection{Labelled: admit(ctx, l, labelled), Unlabelled: admit(ctx, l, l.Namespace)}

		policy.Install(ctx, l, load("sidecar"), &metav1.LabelSelector{MatchLabels: label})
		created, answer := l.SubmitPod(ctx, labelled,
			lab.JSON(l.PodSpec(pod.InNamespace(labelled), withEnv())), metav1.CreateOptions{})
		trial := injection{Labelled: summarise(created, answer), Unlabelled: admit(ctx, l, l.Namespace)}
		if slices.Contains(trial.Labelled.Sidecars, mutator.SidecarName) {
			sidecar := l.Adopt(created).Container(mutator.SidecarName)
			trial.SidecarAnswers = probe.Ask(ctx, sidecar, probe.Find{Marker: "sidecar"}).PID > 0
		}
		return claim.Arms[injection]{Trial: trial, Control: control}
	},
	Control: And(HaveField("Labelled", haveSidecars()), HaveField("Unlabelled", haveSidecars())),
	Holds: And(
		HaveField("Labelled", haveOurSidecar()),
		HaveField("Unlabelled", haveSidecars()),
		HaveField("SidecarAnswers", BeTrue()),
	),
})

type repetition struct {
	// Invocations is how often admission ran a second policy, which only counts, as the pod was created.
	Invocations int      `json:"invocations"`
	Created     admitted `json:"created"`
	Updated     admitted `json:"updated"`
}

func createAndUpdate(ctx context.Context, l *lab.Lab, namespace string) repetition {
	spec := l.PodSpec(pod.InNamespace(namespace), withEnv(), pod.NeverScheduled)
	created, answer := l.SubmitPod(ctx, namespace, lab.JSON(spec), metav1.CreateOptions{})
	seen := repetition{Invocations: len(created.Labels["haruspex.dev/invocations"]), Created: summarise(created, answer)}
	if answer.Accepted() {
		created.ResourceVersion, created.Labels["haruspex.dev/updated"] = "", "yes"
		updated := &corev1.Pod{}
		update := l.Client.CoreV1().RESTClient().Put().Namespace(namespace).Resource("pods").Name(spec.Name)
		seen.Updated = summarise(updated, lab.Submit(ctx, update.Body(lab.JSON(created)), updated))
	}
	return seen
}

var reinvocation = claim.Describe(claim.Claim[repetition]{
	ID:       "admission/reinvocation",
	Revision: 2,
	Statement: "A policy that guards against repeats adds one sidecar, not two, " +
		"when it is reinvoked and when the pod is updated.",
	Method: claim.Method{
		Trial: "The policy has reinvocationPolicy: IfNeeded. So does a second policy, which counts invocations. " +
			"The pod is created, and then updated.",
		Control: "A policy with no guard adds two sidecars on create. It adds a third on update, and the update is rejected.",
	},
	Remedy: lookForRivals,
	Level:  claim.Required,
	Needs:  slices.Concat(needsPolicies, []need.Need{need.Rights(need.To("update", "pods"))}),
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[repetition] {
		counter := load("count-invocations")
		trial, control := under(ctx, l, load("sidecar"), counter), under(ctx, l, load("unguarded-sidecar"), counter)
		arms := compare(ctx, l, trial, control, func(namespace string) repetition {
			return createAndUpdate(ctx, l, namespace)
		})
		if !arms.Trial.Updated.Answer.Accepted() && !createAndUpdate(ctx, l, l.Namespace).Updated.Answer.Accepted() {
			lab.Abandon("the cluster rejects a new label on a pod, even with no test policy")
		}
		return arms
	},
	Premise: HaveField("Invocations", Equal(2)),
	Control: And(
		HaveField("Created", Show("two sidecars", func(seen admitted) bool { return len(seen.Sidecars) == 2 })),
		HaveField("Updated.Answer", BeRefusedWith(http.StatusUnprocessableEntity, containersFixed)),
	),
	Holds: And(HaveField("Created", haveOurSidecar()), HaveField("Updated", haveOurSidecar())),
})
