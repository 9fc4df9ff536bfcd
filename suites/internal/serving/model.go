// Package serving sets up a test model server, loads it from inside the cluster, and records how it scales.
// docs/serving.md gives the method.
package serving

import (
	"context"
	"net"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

const (
	// ModelLabel is on a model's Deployment and pods.
	ModelLabel = "haruspex.dev/model"
	// ScrapedLabel is on the pods that Prometheus reads.
	ScrapedLabel = "haruspex.dev/scraped"
)

// The usual model takes 70 ms a request, one at a time, so a replica serves 14 a second and is saturated beyond that.
const (
	RequestTakes = 70 * time.Millisecond
	queue        = 14
)

// Usual returns the usual model under a name.
func Usual(name string) traffic.Server {
	return traffic.Server{Names: []string{name}, Takes: RequestTakes, Workers: 1, Queue: queue}
}

// Serving makes a pod a server.
func Serving(server traffic.Server) pod.Option {
	return func(p *corev1.Pod) {
		running(traffic.Serve, string(lab.JSON(server)))(p)
		p.Labels[ModelLabel] = server.Names[0]
	}
}

func running(mode, argument string) pod.Option {
	return func(p *corev1.Pod) {
		container := &p.Spec.Containers[0]
		container.Command, container.Args = []string{traffic.Program}, []string{mode, argument}
		// With no request, a busy node would starve it first.
		container.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m")}
		p.Labels[ScrapedLabel] = "true"
		pod.ReadyWhenListening(traffic.Port)(p)
	}
}

// punctual is for the pods that keep time.
// On a busy node, a late scrape reads as less load, and a late request as a burst.
func punctual(p *corev1.Pod) {
	p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m")}
}

// Generating makes a pod a load generator.
func Generating(p *corev1.Pod) {
	running(traffic.Generate, "load")(p)
	punctual(p)
}

// Sourcing makes a pod a stand-in for Prometheus.
func Sourcing(p *corev1.Pod) {
	running(traffic.Source, "metrics")(p)
	punctual(p)
}

// Deployments is the need of Deploy and of a Rig.
var Deployments = need.Rights(need.To("create list watch delete", "deployments.apps"), need.ToMake("services"))

// Deploy makes a Deployment and a Service of the model's name, and returns its URL.
func Deploy(ctx context.Context, l *lab.Lab, model traffic.Server, replicas int32, options ...pod.Option) (url string) {
	name, template := model.Names[0], l.PodSpec(append([]pod.Option{Serving(model)}, options...)...)
	own := map[string]string{ModelLabel: name}
	template.Spec.RestartPolicy = corev1.RestartPolicyAlways
	deployments := l.Client.AppsV1().Deployments(l.Namespace)
	lab.Create(ctx, l, deployments, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: own},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: own},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: template.Labels}, Spec: template.Spec},
		},
	})
	service := lab.Create(ctx, l, l.Client.CoreV1().Services(l.Namespace), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.ServiceSpec{
			Selector: own,
			Ports:    []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt32(traffic.Port)}},
		},
	})
	return "http://" + net.JoinHostPort(service.Spec.ClusterIP, "80") + "/"
}
