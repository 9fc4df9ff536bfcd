package userns

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/guard"
)

const (
	maxStarted = 200
	// memoryLimit is for a container that has none, since Haruspex's nodes have none either.
	memoryLimit = "1Gi"
)

// workerInput holds the user's Secrets, and is never evidence.
type workerInput struct {
	Candidates []candidate
	Config     map[string]configObjects
}

// candidate is a workload's pod, prepared to start on Haruspex's cluster.
type candidate struct {
	Workload, Namespace string
	Pod                 corev1.PodTemplateSpec
	// NotStarted, if set, says why it must not or cannot be started.
	NotStarted string
}

// startAll has a worker start each workload with and without a user namespace.
func (e *experiment) startAll(ctx context.Context, run check.Run, assessments []assessment) {
	end := run.Start("start each workload both ways")
	input := workerInput{Config: e.config}
	loaded := map[string]string{}
	for i, w := range e.workloads {
		c := candidate{Workload: w.Title(), Namespace: w.GetNamespace(), Pod: *w.pod.DeepCopy()}
		c.NotStarted = reasonNotToStart(w, assessments[i])
		if c.NotStarted == "" {
			if err := loadImages(ctx, run, &c.Pod.Spec, loaded); err != nil {
				c.NotStarted = fmt.Sprintf("it is not started, because its image is missing: %.300s", err)
			}
		}
		detach(&c.Pod)
		input.Candidates = append(input.Candidates, c)
	}
	observation := run.InWorker(ctx, startAlike.ID, input)
	end()
	for _, pair := range e.hideValues(&observation, input.Candidates) {
		printStarts(run, pair)
	}
	run.Record(startAlike.ID, observation)
}

// hideValues removes the user's values from an observation, and returns its trial. A runtime's error quotes the
// pod's command and variables, and an event has what its readiness probe printed.
func (e *experiment) hideValues(observation *check.Observation, candidates []candidate) []startPair {
	observation.FilterMessages(e.filter.Message)
	arms, ok := check.ArmsOf[[]startPair](*observation)
	if !ok {
		observation.Evidence = nil
		return nil
	}
	for i := range arms.Trial {
		if candidates[i].NotStarted != "" {
			continue // the message is our own
		}
		pair := &arms.Trial[i]
		pair.With.Why = e.filter.Message(pair.With.Why)
		pair.Without.Why = e.filter.Message(pair.Without.Why)
	}
	observation.Evidence = check.Observed(arms.Trial, arms.Control).Evidence
	return arms.Trial
}

// reasonNotToStart keeps the user's code away from this machine's kernel and files, which the nodes share.
func reasonNotToStart(w workload, a assessment) string {
	if privilege := guard.Privilege(&w.pod.ObjectMeta, &w.pod.Spec); privilege != "" {
		return "it is not started, because it has " + privilege
	}
	if !a.Admitted {
		return "it is not started, because the API server does not admit it"
	}
	return ""
}

// loadImages copies the pod's images into the nodes, which reach no registry. loaded has their names there.
func loadImages(ctx context.Context, run check.Run, spec *corev1.PodSpec, loaded map[string]string) error {
	for _, c := range containersOf(spec) {
		if loaded[c.Image] == "" {
			name, err := run.LoadImage(ctx, c.Image)
			if err != nil {
				return err
			}
			loaded[c.Image] = name
		}
		c.Image = loaded[c.Image]
		c.ImagePullPolicy = corev1.PullNever
	}
	return nil
}

func containersOf(spec *corev1.PodSpec) (all []*corev1.Container) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			all = append(all, &containers[i])
		}
	}
	return all
}

// detach removes what ties a pod to its own cluster.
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
	s.HostUsers = nil
	s.RestartPolicy = corev1.RestartPolicyNever
	s.TerminationGracePeriodSeconds = new(int64(1))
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
