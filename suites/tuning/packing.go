package tuning

import (
	"context"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/reports"
)

const (
	podsPlaced = 4
	// busyNode starts with half of its processors and memory requested.
	busyNode = "busy"

	mostAllocated = `profiles:
- pluginConfig:
  - name: NodeResourcesFit
    args: {scoringStrategy: {type: MostAllocated}}
`
)

// placement counts the new pods on each node.
type placement map[string]int

func share(processors int64) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(processors, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(processors<<30, resource.BinarySI),
	}
}

func place(ctx context.Context, plane *throwaway.ControlPlane) placement {
	plane.Require(ctx, throwaway.Scheduler)
	core := plane.Client(ctx).CoreV1()
	pods := core.Pods(metav1.NamespaceDefault)
	// schedule returns the node that a pod was given. No kubelet is behind it, so the pod uses nothing.
	schedule := func(processors int64, selector map[string]string) (node string) {
		created, err := pods.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "pod-"},
			Spec: corev1.PodSpec{NodeSelector: selector, Containers: []corev1.Container{
				{Name: "main", Image: "never-run", Resources: corev1.ResourceRequirements{Requests: share(processors)}},
			}},
		}, metav1.CreateOptions{})
		lab.Check(err, "creating a pod")
		lab.Await(ctx, "a pod to be scheduled", func(ctx context.Context) (bool, error) {
			current, err := pods.Get(ctx, created.Name, metav1.GetOptions{})
			if err == nil {
				node = current.Spec.NodeName
			}
			return node != "", err
		})
		return node
	}
	// The busy node comes last, so that once the scheduler has used it, it knows all three.
	for _, name := range []string{"idle-1", "idle-2", busyNode} {
		capacity := share(16)
		capacity[corev1.ResourcePods] = resource.MustParse("110")
		_, err := core.Nodes().Create(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
			Status:     corev1.NodeStatus{Capacity: capacity, Allocatable: capacity},
		}, metav1.CreateOptions{})
		lab.Check(err, "creating a node")
	}
	schedule(8, map[string]string{corev1.LabelHostname: busyNode})
	placed := placement{}
	for range podsPlaced {
		placed[schedule(1, nil)]++
	}
	return placed
}

var mostAllocatedPacks = claim.Describe(claim.Claim[placement]{
	ID: "tuning/most-allocated-packs",
	Statement: "The scheduler's MostAllocated strategy packs pods onto the node with the most resources requested, even " +
		"though none are in use there.",
	Method: claim.Method{
		Trial: "A throwaway scheduler places four pods on three Node objects. " +
			"A pod that never runs has requested half of one node.",
		Control: "With the default strategy, the pods are spread over the other two nodes.",
	},
	Remedy: "Do not rely on MostAllocated with this cluster's scheduler image. The evidence shows where the " +
		"pods went.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Fidelity: reports.Reference,
	Needs:    needsImages,
	Alone:    true,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[placement] {
		return against(ctx, l, schedulerConfig("v1", mostAllocated), schedulerConfig("v1", ""),
			func(plane *throwaway.ControlPlane) placement {
				return place(ctx, plane)
			})
	},
	Control: Equal(placement{"idle-1": podsPlaced / 2, "idle-2": podsPlaced / 2}),
	Holds:   Equal(placement{busyNode: podsPlaced}),
})
