package pod_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
)

// Let the arms differ in one option, so that nothing else can explain a different outcome.
func Example() {
	_ = func(ctx context.Context, l *lab.Lab) (trial, control *lab.Pod) {
		work := pod.EmptyDir("work")
		return l.Pod(ctx, work, pod.OwnUsers), l.Pod(ctx, work)
	}
}

// Any function that changes a pod is an option.
func ExampleOption() {
	readOnlyRoot := func(p *corev1.Pod) { p.Spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem = new(true) }

	// The lab applies them in order, to a pod like this one. Restricted replaces the context, so it comes first.
	p := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{SecurityContext: &corev1.SecurityContext{}}}}}
	for _, option := range []pod.Option{pod.Restricted, readOnlyRoot, pod.EmptyDir("work")} {
		option(p)
	}

	container := p.Spec.Containers[0]
	fmt.Println("user:", *container.SecurityContext.RunAsUser)
	fmt.Println("read-only root:", *container.SecurityContext.ReadOnlyRootFilesystem)
	fmt.Println("volume:", container.VolumeMounts[0].MountPath)
	// Output:
	// user: 1000
	// read-only root: true
	// volume: /volumes/work
}
