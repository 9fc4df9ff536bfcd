package userns

import (
	"context"
	"fmt"
	"slices"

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
	// startPair has no results yet.
	startPair
	Namespace string
	Pod       corev1.PodTemplateSpec
}

// startAll has a worker start each workload with and without a user namespace.
func (e *experiment) startAll(ctx context.Context, run check.Run, assessments []assessment) {
	end := run.Start("start each workload both ways")
	input := workerInput{Config: e.config}
	loaded := map[string]string{}
	for i, w := range e.workloads {
		for _, p := range w.pods {
			c := e.candidateFor(p, assessments[i])
			if c.NotStarted == "" {
				if err := loadImages(ctx, run, &c.Pod.Spec, loaded); err != nil {
					c.NotStarted = fmt.Sprintf("its image is missing: %.300s", err)
				}
			}
			input.Candidates = append(input.Candidates, c)
		}
	}
	input.Candidates = append(input.Candidates, unfound(slices.Concat(assessments, e.unread))...)
	observation := run.InWorker(ctx, startAlike.ID, input)
	end()
	for _, pair := range e.hideValues(&observation) {
		printStarts(run, pair)
	}
	run.Record(startAlike.ID, observation)
}

// unfound keeps the objects whose pods could not be found in the evidence, though there is nothing to start.
func unfound(assessments []assessment) (candidates []candidate) {
	for _, a := range assessments {
		pair := startPair{Object: a.Object, NotStarted: "its pods could not be found"}
		for _, f := range a.Findings {
			if f.Effect == unjudged {
				pair.Unfound = append(pair.Unfound, f)
			}
		}
		if len(pair.Unfound) > 0 {
			candidates = append(candidates, candidate{startPair: pair})
		}
	}
	return candidates
}

// hideValues removes the user's values from an observation, and returns its trial. A runtime's error quotes the
// pod's command and variables, and an event has what its readiness probe printed.
func (e *experiment) hideValues(observation *check.Observation) []startPair {
	observation.FilterMessages(e.filter.Message)
	arms, ok := check.ArmsOf[[]startPair](*observation)
	if !ok {
		observation.Evidence = nil
		return nil
	}
	for i := range arms.Trial {
		pair := &arms.Trial[i]
		pair.With.Why = e.filter.Message(pair.With.Why)
		pair.Without.Why = e.filter.Message(pair.Without.Why)
	}
	observation.Evidence = check.Observed(arms.Trial, arms.Control).Evidence
	return arms.Trial
}

func (e *experiment) candidateFor(p podOf, a assessment) candidate {
	c := candidate{Namespace: p.namespace, Pod: *p.template.DeepCopy()}
	c.Object, c.Place = a.Object, p.place
	c.Pod.Spec.HostUsers = nil // Pod Security allows more to a pod that has its own users
	// The nodes share this machine's kernel and files, so the user's code is kept away from them.
	if privilege := guard.Privilege(&c.Pod.ObjectMeta, &c.Pod.Spec); privilege != "" {
		c.NotStarted = "it has " + privilege
	} else if !a.Admitted {
		c.NotStarted = "the API server does not admit it"
	} else {
		c.LeftOut = withoutRepeats(e.excuses.apply(e.leftOut(p)))
	}
	detach(&c.Pod)
	return c
}

// leftOut names what detach takes from a pod, of the things that a user namespace can break.
func (e *experiment) leftOut(p podOf) []finding {
	spec := &p.template.Spec
	found := slices.Concat(e.devices.inspect(p.namespace, spec), inspectRuntimeClass(spec))
	for i := range found {
		found[i].Why = "it was started without " + found[i].names[0].value
	}
	mounts := mountsOf(spec)
	for _, volume := range spec.Volumes {
		if len(mounts[volume.Name]) == 0 || isKubeletsOwn(volume.VolumeSource) {
			continue
		}
		for _, b := range e.storage.behind(p, volume) {
			found = append(found, finding{
				Effect: unknown, Cause: causeStorage, Field: "volume " + volume.Name,
				Why: "it was started with an empty folder in place of this volume", names: b.names(),
			})
		}
	}
	return found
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
	s.RestartPolicy = corev1.RestartPolicyNever
	s.TerminationGracePeriodSeconds = new(int64(1))
	for i, v := range s.Volumes {
		if !isKubeletsOwn(v.VolumeSource) {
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
