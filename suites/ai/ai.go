// Package ai holds the claims that CNCF's Kubernetes AI Conformance needs beyond those of the other suites.
// docs/ai-conformance.md gives the method, and says which requirement rests on which claim.
package ai

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
	"github.com/haruspex/haruspex/internal/timescale"
)

// controllerActsWithin is how long a controller that is known to be running gets for a step.
const controllerActsWithin = 90 * time.Second

// smallShare leaves room on a card for another. A provider of whole cards ignores it.
var smallShare = gpu.Share{MiB: 2048}

// podsWith returns the run's pods that have a label, apart from those that are being deleted.
func podsWith(ctx context.Context, l *lab.Lab, namespace, label, value string) []corev1.Pod {
	options := metav1.ListOptions{LabelSelector: l.OwnPods().LabelSelector + "," + label + "=" + value}
	pods, err := l.Client.CoreV1().Pods(namespace).List(ctx, options)
	lab.Check(err, "listing the pods")
	return slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return p.DeletionTimestamp != nil })
}

func inPhase(pods []corev1.Pod, phase corev1.PodPhase) []corev1.Pod {
	return slices.DeleteFunc(pods, func(p corev1.Pod) bool { return p.Status.Phase != phase })
}

func templateOf(p *corev1.Pod) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: p.Labels}, Spec: p.Spec}
}

// watchPage has a pod read a URL every two seconds, until done says so or limit has passed.
// It abandons the observation if the last reading failed, since nothing is then known.
func watchPage(ctx context.Context, from *lab.Pod, url string, limit time.Duration, done func(body []byte) bool) {
	pace := time.NewTicker(2 * time.Second)
	defer pace.Stop()
	var page traffic.Page
	lab.Within(ctx, limit, "reading the metrics", func(ctx context.Context) (bool, error) {
		<-pace.C
		page = probe.Ask(ctx, from.Program(traffic.Program), traffic.ReadPage{URL: url})
		return page.Error == "" && done(page.Body), nil
	})
	if page.Error != "" {
		lab.Abandon("after %s, a pod still cannot read %s: %s", timescale.Stretch(limit), url, page.Error)
	}
}
