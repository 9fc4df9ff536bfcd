package admission

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
)

// sizing is the containers that were sent, after admission, each as "name requests=... limits=...".
type sizing struct {
	Answer     lab.Answer `json:"answer"`
	Containers []string   `json:"containers"`
	// displaced is set if the cluster put a container of its own first.
	displaced bool
}

func amounts(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, pair := range pairs {
		name, amount, _ := strings.Cut(pair, ":")
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

func spell(list corev1.ResourceList) string {
	var pairs []string
	for name, amount := range list {
		pairs = append(pairs, string(name)+":"+amount.String())
	}
	slices.Sort(pairs)
	return strings.Join(pairs, ",")
}

// The containers that a policy for limits has to get right.
var (
	bare     = corev1.Container{Name: "bare"}
	alsoBare = corev1.Container{Name: "also-bare"}
	hungry   = corev1.Container{Name: "hungry", Resources: corev1.ResourceRequirements{Requests: amounts("memory:1Gi")}}
	limited  = corev1.Container{
		Name:      "limited",
		Resources: corev1.ResourceRequirements{Limits: amounts("cpu:2", "memory:64Mi")},
	}
	partly = corev1.Container{
		Name:      "partly",
		Resources: corev1.ResourceRequirements{Limits: amounts("cpu:100m", "ephemeral-storage:1Gi")},
	}
)

func size(ctx context.Context, l *lab.Lab, namespace string, init, containers []corev1.Container) sizing {
	spec := l.PodSpec(pod.InNamespace(namespace))
	withImage := func(containers []corev1.Container) []corev1.Container {
		containers = slices.Clone(containers)
		for i := range containers {
			containers[i].Image = spec.Spec.Containers[0].Image
		}
		return containers
	}
	spec.Spec.InitContainers, spec.Spec.Containers = withImage(init), withImage(containers)
	result, answer := l.DryRun(ctx, spec)
	seen := sizing{Answer: recordable(answer)}
	seen.displaced = answer.Accepted() && result.Spec.Containers[0].Name != containers[0].Name
	for _, c := range slices.Concat(result.Spec.InitContainers, result.Spec.Containers) {
		wasSent := func(sent corev1.Container) bool { return sent.Name == c.Name }
		if !slices.ContainsFunc(slices.Concat(init, containers), wasSent) {
			continue
		}
		seen.Containers = append(seen.Containers,
			fmt.Sprintf("%s requests=%s limits=%s", c.Name, spell(c.Resources.Requests), spell(c.Resources.Limits)))
	}
	return seen
}

func beSized(containers ...string) types.GomegaMatcher {
	var each []types.GomegaMatcher
	for _, container := range containers {
		each = append(each, Equal(container))
	}
	return And(HaveField("Answer", BeAccepted()), HaveField("Containers", InOrder(each...)))
}

const (
	defaulted     = " requests=cpu:10m,memory:16Mi limits=cpu:500m,memory:256Mi"
	untouched     = " requests= limits="
	hungryLimited = "hungry requests=cpu:10m,memory:1Gi limits=cpu:500m,memory:1Gi"
	limitedAsSent = "limited requests=cpu:2,memory:64Mi limits=cpu:2,memory:64Mi"
)

var defaultLimits = claim.Describe(claim.Claim[sizing]{
	ID:        "admission/default-limits",
	Statement: "A policy adds the missing limits to every container, and keeps existing limits and larger requests.",
	Method: claim.Method{
		Trial: "A pod has five containers. An init container and one other set no resources. " +
			"One has both limits, one has some limits, and one requests more than the default limit.",
		Control: "With no policy, the containers that set no resources get no limits.",
	},
	Remedy: lookForRivals + " A LimitRange acts first.",
	Level:  claim.Required,
	Needs:  slices.Concat(needsPolicies, []need.Need{need.UnlimitedPods}),
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[sizing] {
		return compare(ctx, l, under(ctx, l, load("default-limits")), l.Namespace, func(namespace string) sizing {
			return size(ctx, l, namespace, []corev1.Container{alsoBare}, []corev1.Container{limited, bare, hungry, partly})
		})
	},
	Control: And(HaveField("Answer", BeAccepted()), HaveField("Containers", ContainElement("bare"+untouched))),
	Holds: beSized("also-bare"+defaulted, limitedAsSent, "bare"+defaulted, hungryLimited,
		"partly requests=cpu:100m,ephemeral-storage:1Gi,memory:16Mi limits=cpu:100m,ephemeral-storage:1Gi,memory:256Mi"),
})

type twoPods struct {
	TwoBare sizing `json:"twoBare"`
	Hungry  sizing `json:"hungry"`
}

var firstContainerDefaultIsUnsafe = claim.Describe(claim.Claim[twoPods]{
	ID: "admission/first-container-default-is-unsafe",
	Statement: "Setting default limits on container 0 leaves the other containers unlimited, raises container 0's " +
		"requests to the limits, and causes a pod that requests more to be rejected.",
	Method: claim.Method{
		Trial: "A policy patches /spec/containers/0. Two pods are submitted: one with two containers that set no " +
			"resources, and one that requests more than the default limit.",
		Control: "With a policy that patches every container, both pods are accepted. " +
			"Every container gets limits, and default requests are small.",
	},
	Remedy: "Patch all containers and init containers. Set requests too, and never set a limit below the request. " +
		"For an example, see suites/admission/policies/default-limits.yaml.",
	Level:  claim.Advisory,
	Hazard: true,
	Needs:  slices.Concat(needsPolicies, []need.Need{need.UnlimitedPods}),
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[twoPods] {
		trial, control := under(ctx, l, load("first-container-limits")), under(ctx, l, load("default-limits"))
		return compare(ctx, l, trial, control, func(namespace string) twoPods {
			seen := twoPods{
				TwoBare: size(ctx, l, namespace, nil, []corev1.Container{bare, alsoBare}),
				Hungry:  size(ctx, l, namespace, nil, []corev1.Container{hungry}),
			}
			missed := seen.TwoBare.displaced && slices.Contains(seen.TwoBare.Containers, bare.Name+untouched)
			if namespace == trial && (missed || seen.Hungry.displaced) {
				lab.Abandon("the cluster injects a container at index 0, so the policy did not patch the pod's own first container")
			}
			return seen
		})
	},
	Control: And(
		HaveField("TwoBare", beSized("bare"+defaulted, "also-bare"+defaulted)),
		HaveField("Hungry", beSized(hungryLimited)),
	),
	Holds: And(
		HaveField("TwoBare",
			beSized("bare requests=cpu:500m,memory:256Mi limits=cpu:500m,memory:256Mi", "also-bare"+untouched)),
		HaveField("Hungry.Answer", BeRefusedWith(http.StatusUnprocessableEntity, overLimit)),
	),
})
