package ai

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
)

const (
	trainerAPI = "trainer.kubeflow.org/v1alpha1"
	// trainerContainer is the name that Trainer requires, of the container and of its Job.
	trainerContainer = "node"
	trainerWebhook   = `admission webhook "validator.trainjob.trainer.kubeflow.org"`
	noRuntime        = "must be created before the TrainJob"
	trainingNodes    = 2
)

var needsTrainer = []need.Need{need.KubeflowTrainer, need.JobSet}

// newRuntime makes a TrainingRuntime for PyTorch whose pods run the probe. It returns once the webhook knows of it.
func newRuntime(ctx context.Context, l *lab.Lab) (name string) {
	name = lab.Unique("runtime")
	p := l.PodSpec()
	p.Spec.Containers[0].Name = trainerContainer
	l.CreateYAML(ctx, fmt.Sprintf(`apiVersion: %s
kind: TrainingRuntime
metadata: {name: %s}
spec:
  mlPolicy: {numNodes: 1, torch: {}}
  template:
    spec:
      replicatedJobs:
        - name: %s
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {backoffLimit: 0, template: %s}
`, trainerAPI, name, trainerContainer, lab.JSON(templateOf(p))))
	lab.Await(ctx, "Trainer's webhook to see the TrainingRuntime", func(ctx context.Context) (bool, error) {
		return !strings.Contains(dryRun(ctx, l, name).Message, noRuntime), nil
	})
	return name
}

// trainJob is in JSON. Its pods wait for pause and exit, or fail at once if that is no duration.
func trainJob(l *lab.Lab, name, runtime, pause string) string {
	return fmt.Sprintf(`{"apiVersion": %q, "kind": "TrainJob", "metadata": {"name": %q, "labels": {%q: %q}},
"spec": {"runtimeRef": {"kind": "TrainingRuntime", "name": %q}, "trainer": {"numNodes": %d, "args": [%q, %q]}}}`,
		trainerAPI, name, lab.RunLabel, l.RunID(), runtime, trainingNodes, probe.Pause, pause)
}

func dryRun(ctx context.Context, l *lab.Lab, runtime string) lab.Answer {
	request := l.Client.Discovery().RESTClient().Post().
		AbsPath("/apis", trainerAPI, "namespaces", l.Namespace, "trainjobs").
		Param("dryRun", metav1.DryRunAll).Param("fieldValidation", metav1.FieldValidationStrict).
		Body([]byte(trainJob(l, lab.Unique("train"), runtime, "0s")))
	return lab.Submit(ctx, request, &struct{}{}, http.StatusForbidden).Keeping(noRuntime)
}

func isRefusedByTrainer(a lab.Answer) (bool, error) {
	if a.Accepted() {
		return false, nil
	}
	if !strings.Contains(a.Message, trainerWebhook) || !strings.Contains(a.Message, noRuntime) {
		return false, fmt.Errorf("the status is %d, but Trainer's webhook did not name the missing runtime", a.Status)
	}
	return true, nil
}

var operatorValidates = claim.Describe(claim.Claim[lab.Answer]{
	ID:        "ai/operator-webhook-validates",
	Statement: "Kubeflow Trainer's admission webhook refuses a TrainJob whose runtime does not exist.",
	Method: claim.Method{
		Trial: "A TrainJob that fits its schema names a TrainingRuntime that does not exist. " +
			"A dry run of it must be refused by Trainer's own webhook, for that reason.",
		Control: "The same TrainJob with a runtime that exists is accepted.",
	},
	Remedy: "Check the selectors and the failurePolicy of the ValidatingWebhookConfiguration " +
		"validator.trainer.kubeflow.org, and that the API server can reach its Service.",
	Level:   claim.Required,
	Profile: claim.AI,
	Needs:   needsTrainer,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[lab.Answer] {
		runtime := newRuntime(ctx, l)
		return claim.Arms[lab.Answer]{
			Trial:   lab.Trial(ctx, func() lab.Answer { return dryRun(ctx, l, runtime+"-absent") }),
			Control: dryRun(ctx, l, runtime),
		}
	},
	Control: Show("the TrainJob to be accepted", lab.Answer.Accepted),
	Holds:   Decide("Trainer's webhook to refuse it", isRefusedByTrainer),
})

// The conditions with which a TrainJob ends.
const complete, failed = "Complete", "Failed"

// training is what became of a TrainJob.
type training struct {
	// Ended is the condition that it ended with, if any.
	Ended string `json:"ended"`
	// Succeeded are its pods that did, in the order of their ranks.
	Succeeded  []worker `json:"succeeded"`
	FailedPods int      `json:"failedPods"`
}

type worker struct {
	Rank string `json:"rank"`
	// Nodes is the PET_NNODES that Trainer gave it, for torchrun.
	Nodes string `json:"nodes"`
}

func readTraining(ctx context.Context, l *lab.Lab, job lab.Object) (t training) {
	conditions := lab.StatusOf[struct{ Conditions []metav1.Condition }](ctx, job).Conditions
	for _, end := range []string{complete, failed} {
		if meta.IsStatusConditionTrue(conditions, end) {
			t.Ended = end
		}
	}
	for _, p := range podsWith(ctx, l, l.Namespace, "jobset.sigs.k8s.io/jobset-name", job.Name) {
		switch p.Status.Phase {
		case corev1.PodFailed:
			t.FailedPods++
		case corev1.PodSucceeded:
			t.Succeeded = append(t.Succeeded, workerOf(&p))
		}
	}
	slices.SortFunc(t.Succeeded, func(a, b worker) int { return strings.Compare(a.Rank, b.Rank) })
	return t
}

func workerOf(p *corev1.Pod) worker {
	w := worker{Rank: p.Annotations[batchv1.JobCompletionIndexAnnotation]}
	for _, variable := range lab.Container(p, trainerContainer).Env {
		if variable.Name == "PET_NNODES" {
			w.Nodes = variable.Value
		}
	}
	return w
}

// awaitEnd gives the operator its time only once the pods have done their part.
func awaitEnd(ctx context.Context, l *lab.Lab, job lab.Object) (t training) {
	l.AwaitPods(ctx, "the pods of the TrainJob "+job.Name+" to end", func(ctx context.Context) (bool, error) {
		t = readTraining(ctx, l, job)
		return t.Ended != "" || t.FailedPods > 0 || len(t.Succeeded) >= trainingNodes, nil
	})
	lab.Within(ctx, controllerActsWithin, "waiting for the TrainJob's status", func(ctx context.Context) (bool, error) {
		t = readTraining(ctx, l, job)
		return t.Ended != "", nil
	})
	return t
}

func (t training) ranOnEveryNode() (bool, error) {
	if t.FailedPods > 0 || t.Ended == failed {
		return false, errors.New("a pod of the TrainJob failed, which is not the operator's doing")
	}
	return t.Ended == complete && slices.Equal(t.Succeeded, []worker{{"0", "2"}, {"1", "2"}}), nil
}

var operatorReconciles = claim.Describe(claim.Claim[training]{
	ID: "ai/operator-reconciles",
	Statement: "Kubeflow Trainer turns a TrainJob of two nodes into two ranked pods, and reports it complete when " +
		"they succeed.",
	Method: claim.Method{
		Trial: "A TrainJob asks a PyTorch runtime of one node for two. Its pods run the probe, which exits. " +
			"They must have the ranks 0 and 1 and PET_NNODES=2, and the TrainJob must become Complete.",
		Control: "The same TrainJob with pods that exit with an error becomes Failed.",
	},
	Remedy: "Look at the events of the TrainJob and its JobSet, and at both controllers' logs. " +
		"Check that nothing changes their Jobs at admission.",
	Level:   claim.Required,
	Profile: claim.AI,
	Needs:   needsTrainer,
	Timeout: 8 * time.Minute,
	Takes:   20 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[training] {
		runtime := newRuntime(ctx, l)
		train := func(pause string) lab.Object {
			return l.CreateYAML(ctx, trainJob(l, lab.Unique("train"), runtime, pause))
		}
		failing := train("never")
		trial := lab.Trial(ctx, func() training { return awaitEnd(ctx, l, train("1s")) })
		return claim.Arms[training]{Trial: trial, Control: awaitEnd(ctx, l, failing)}
	},
	Control: And(HaveField("Ended", failed), HaveField("Succeeded", BeEmpty())),
	Holds:   Decide("two pods of two nodes, and then Complete", training.ranOnEveryNode),
})
