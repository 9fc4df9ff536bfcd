package pods

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/protocol/mutator"
	"github.com/haruspex/haruspex/internal/protocol/workload"
	"github.com/haruspex/haruspex/internal/testbed/policy"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	sidecarName = mutator.SidecarName
	// sidecarDelay is what a container that does not wait for the sidecar is ahead by.
	sidecarDelay = 4 * time.Second
)

type jobRun struct {
	// FirstRequest is the main container's first and only act: a request to the sidecar.
	FirstRequest probe.Answer `json:"firstRequest"`
	MainExitCode int32        `json:"mainExitCode"`
	JobComplete  bool         `json:"jobComplete"`
	SidecarRuns  bool         `json:"sidecarRuns"`
}

// job starts a Job whose main container calls a server that is slow to listen. place adds that server to the pod.
func job(ctx context.Context, l *lab.Lab, place func(spec *corev1.PodSpec, server corev1.Container)) string {
	template := l.PodSpec(pod.Doing(lab.Arguments(probe.Get{URL: fmt.Sprint("http://127.0.0.1:", probe.ServePort)})))
	server := l.PodSpec(pod.Mode(probe.Serve)).Spec.Containers[0]
	server.Name, server.StartupProbe = sidecarName, pod.Listening(probe.ServePort)
	server.Env = []corev1.EnvVar{{Name: workload.DelayVariable, Value: timescale.Stretch(sidecarDelay).String()}}
	place(&template.Spec, server)
	return lab.Create(ctx, l, l.Client.BatchV1().Jobs(l.Namespace), &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: lab.Unique("job")},
		Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(0)),
			Template:     corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: template.Labels}, Spec: template.Spec},
		},
	}).Name
}

// afterMain returns the Job's pod once its main container has ended.
func afterMain(ctx context.Context, l *lab.Lab, name string) *lab.Pod {
	var p *lab.Pod
	l.AwaitPods(ctx, "the Job's pod", func(ctx context.Context) (bool, error) {
		listOptions := metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + name}
		pods, err := l.Client.CoreV1().Pods(l.Namespace).List(ctx, listOptions)
		if err == nil && len(pods.Items) > 0 {
			p = l.Adopt(&pods.Items[0])
		}
		return p != nil, err
	})
	p.Await(ctx, "finish its main container", func(current *corev1.Pod) bool {
		return lab.Status(current, lab.ProbeContainer).State.Terminated != nil &&
			lab.Status(current, sidecarName).State.Waiting == nil
	})
	return p
}

func isComplete(ctx context.Context, l *lab.Lab, name string) bool {
	current, err := l.Client.BatchV1().Jobs(l.Namespace).Get(ctx, name, metav1.GetOptions{})
	lab.Check(err, "reading the Job")
	return slices.ContainsFunc(current.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobComplete && c.Status == corev1.ConditionTrue
	})
}

// abandonIfHeldOpen is for a cluster that injects an ordinary container, with which no Job completes.
func abandonIfHeldOpen(ctx context.Context, l *lab.Lab, job string, p *lab.Pod) {
	for _, status := range p.Get(ctx).Status.ContainerStatuses {
		own := status.Name == lab.ProbeContainer || status.Name == sidecarName
		if !own && status.State.Running != nil && !isComplete(ctx, l, job) {
			lab.Abandon("the container %s, which the cluster injected, keeps the Job from completing", status.Name)
		}
	}
}

var nativeSidecar = claim.Describe(claim.Claim[jobRun]{
	ID:        "pods/native-sidecar",
	Statement: "A native sidecar has started before the main container does, and does not keep its Job from completing.",
	Method: claim.Method{
		Trial: "A Job has an init container with restartPolicy: Always, which runs a server that is slow to start " +
			"listening. The main container calls the server once, and exits.",
		Control: "With the server as an ordinary container, the connection is refused. " +
			"That Job is still running after the trial's Job has completed.",
	},
	Remedy: "Check that no admission step drops restartPolicy from init containers, " +
		"as webhooks built for old versions do.",
	Level: claim.Required,
	Needs: []need.Need{need.OfEachNode, need.Rights(need.To("create get list delete", "jobs.batch"))},
	Takes: 12 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[jobRun] {
		trial := job(ctx, l, func(spec *corev1.PodSpec, server corev1.Container) {
			server.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			spec.InitContainers = append(spec.InitContainers, server)
		})
		control := job(ctx, l, func(spec *corev1.PodSpec, server corev1.Container) {
			spec.Containers = append(spec.Containers, server)
		})
		controlPod, trialPod := afterMain(ctx, l, control), afterMain(ctx, l, trial)
		lab.Within(ctx, patience, "waiting for the Job", func(ctx context.Context) (bool, error) {
			return isComplete(ctx, l, trial), nil
		})
		abandonIfHeldOpen(ctx, l, trial, trialPod)
		look := func(name string, p *lab.Pod) jobRun {
			complete, current := isComplete(ctx, l, name), p.Get(ctx)
			return jobRun{
				FirstRequest: lab.Reply[probe.Answer](ctx, p, lab.ProbeContainer),
				MainExitCode: lab.Status(current, lab.ProbeContainer).State.Terminated.ExitCode,
				JobComplete:  complete,
				SidecarRuns:  lab.Status(current, sidecarName).State.Running != nil,
			}
		}
		return claim.Arms[jobRun]{Trial: look(trial, trialPod), Control: look(control, controlPod)}
	},
	Premise: HaveField("MainExitCode", BeZero()),
	Control: And(
		HaveField("FirstRequest.Failure", Equal("ECONNREFUSED")),
		HaveField("JobComplete", BeFalse()),
		HaveField("SidecarRuns", BeTrue()),
	),
	Holds: And(
		HaveField("FirstRequest.Status", Equal(http.StatusOK)),
		HaveField("JobComplete", BeTrue()),
		HaveField("SidecarRuns", BeFalse()),
	),
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "sidecars-not-awaited",
	Description: "An admission policy drops the startup probe that makes a pod wait for its sidecar.",
	Apply: policy.Rewriting("pods",
		`has(object.spec.initContainers) ? [JSONPatch{op: "remove", path: "/spec/initContainers/0/startupProbe"}] : []`),
	Refutes: []string{nativeSidecar.ID},
})
