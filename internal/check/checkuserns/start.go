package checkuserns

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/kube/guard"
	"github.com/haruspex/haruspex/internal/run/runner"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/progress"
)

const (
	maxStarted = 200
	// memoryLimit is for a container that has none, since nodes of ours have none either.
	memoryLimit = "1Gi"
)

// trial is what the worker gets. It has the user's Secrets, and is never evidence.
type trial struct {
	Candidates []candidate
	Settings   map[string]settings
}

type candidate struct {
	Workload, Namespace string
	Pod                 corev1.PodTemplateSpec
	// Refused says why it is not started.
	Refused string
}

func (c *Check) start(
	ctx context.Context,
	draft *runner.Draft,
	site *provision.Site,
	run session.Session,
	surveys []survey,
	display *progress.Display,
) {
	started, input, loaded := time.Now(), trial{Settings: c.settings}, map[string]string{}
	for i, w := range c.workloads {
		one := candidate{
			Workload:  w.Title(),
			Namespace: w.GetNamespace(),
			Pod:       *w.pod.DeepCopy(),
			Refused:   refusal(w, surveys[i]),
		}
		if one.Refused == "" {
			one.Refused = loadImages(ctx, site, &one.Pod.Spec, loaded)
		}
		detach(&one.Pod)
		input.Candidates = append(input.Candidates, one)
	}
	task := display.Start("start each workload both ways")
	observation := worker.ObserveWith(ctx, run, catalog.FindClaim(startAlike.ID), input)
	task.End()
	for _, s := range c.disclose(&observation, input.Candidates) {
		printStarts(draft.Printer(), s)
	}
	draft.Record(catalog.FindClaim(startAlike.ID), observation, started)
}

// disclose leaves only what may be shown in an observation, and returns its trial. A runtime's error quotes the
// pod's command and variables, and an event has what its probe printed.
func (c *Check) disclose(observation *worker.Observation, candidates []candidate) []starts {
	observation.FilterMessages(c.filter.Message)
	var arms claim.Arms[[]starts]
	if observation.Failure != "" || json.Unmarshal(observation.Evidence, &arms) != nil {
		observation.Evidence = nil
		return nil
	}
	for i := range arms.Trial {
		if s := &arms.Trial[i]; candidates[i].Refused == "" { // otherwise the words are our own
			s.With.Why, s.Without.Why = c.filter.Message(s.With.Why), c.filter.Message(s.Without.Why)
		}
	}
	observation.Evidence = worker.Observed(arms.Trial, arms.Control).Evidence
	return arms.Trial
}

func printStarts(out runner.Printer, s starts) {
	switch {
	case s.differ():
		out.Labelled(progress.Red, "differs",
			plaintext.Line(s.Workload+" is ready only without a user namespace: "+s.With.Why))
	case !s.Without.Ready:
		out.Labelled(progress.Yellow, "not compared", plaintext.Line(s.Workload+": "+s.Without.Why))
	default:
		out.Labelled(progress.Green, "ready", plaintext.Line(s.Workload+", both ways"))
	}
}

// refusal keeps the user's code off this machine's kernel and files, which the nodes share.
func refusal(w workload, s survey) string {
	switch privilege := guard.Privilege(&w.pod.ObjectMeta, &w.pod.Spec); {
	case privilege != "":
		return "it is not started, because it has " + privilege
	case !s.Admitted:
		return "it is not started, because the API server does not admit it"
	}
	return ""
}

// loadImages puts the pod's images into the nodes, which reach no registry. loaded has their names there.
func loadImages(
	ctx context.Context, site *provision.Site, spec *corev1.PodSpec, loaded map[string]string,
) (refused string) {
	for _, c := range containersOf(spec) {
		if loaded[c.Image] == "" {
			tag, err := site.LoadNamed(ctx, c.Image)
			if err != nil {
				return fmt.Sprintf("it is not started, for want of its image: %.300s", err)
			}
			loaded[c.Image] = tag
		}
		c.Image, c.ImagePullPolicy = loaded[c.Image], corev1.PullNever
	}
	return ""
}

func containersOf(spec *corev1.PodSpec) (all []*corev1.Container) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			all = append(all, &containers[i])
		}
	}
	return all
}

// detach takes out what ties a pod to its own cluster.
// Its storage becomes empty folders, so that nothing outside is mounted.
func detach(template *corev1.PodTemplateSpec) {
	template.ObjectMeta = metav1.ObjectMeta{Labels: template.Labels, Annotations: template.Annotations}
	delete(template.Annotations, corev1.MirrorPodAnnotationKey)
	s := &template.Spec
	s.NodeName = ""
	s.NodeSelector = nil
	s.Affinity = nil
	s.TopologySpreadConstraints = nil
	s.SchedulingGates = nil
	s.ReadinessGates = nil
	s.ServiceAccountName = ""
	s.DeprecatedServiceAccount = ""
	s.SchedulerName = ""
	s.PriorityClassName = ""
	s.Priority = nil
	s.PreemptionPolicy = nil
	s.RuntimeClassName = nil
	s.Overhead = nil
	s.Resources = nil
	s.ResourceClaims = nil
	s.ImagePullSecrets = nil
	s.EphemeralContainers = nil
	s.RestartPolicy, s.TerminationGracePeriodSeconds, s.HostUsers = corev1.RestartPolicyNever, new(int64(1)), nil
	for i, v := range s.Volumes {
		if v.EmptyDir == nil && v.ConfigMap == nil && v.Secret == nil && v.Projected == nil && v.DownwardAPI == nil {
			s.Volumes[i].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		}
	}
	for _, c := range containersOf(s) {
		limit := resource.MustParse(memoryLimit)
		if own := c.Resources.Limits.Memory(); !own.IsZero() {
			limit = *own
		}
		c.Resources = pod.MemoryLimit(max(1, limit.Value()>>20))
	}
}
