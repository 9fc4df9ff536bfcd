package ai

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
)

const (
	// There is room for one Job and half of another.
	gangSize, room = 2, 3
	// watchedFor is how long the second Job is watched once its fate seems settled.
	watchedFor = 5 * time.Second
)

var kueue = schema.GroupVersion{Group: "kueue.x-k8s.io", Version: "v1beta2"}

// queueing is what became of a second Job.
type queueing struct {
	// Ahead is the first Job's running pods.
	Ahead int `json:"ahead"`
	// Early is the most pods that the second Job had while those ran.
	Early int `json:"early"`
	// HeldForQuota is set if Kueue said that the queue had too little room for it.
	HeldForQuota bool `json:"heldForQuota"`
	// Later is its running pods once the first Job was deleted. It is not tried after an early start.
	Later int `json:"later"`
}

// gang is a Job whose pods run until it is deleted.
type gang struct {
	lab *lab.Lab
	job *batchv1.Job
}

func submitGang(ctx context.Context, l *lab.Lab, namespace string, labels map[string]string) gang {
	return gang{l, lab.Create(ctx, l, l.Client.BatchV1().Jobs(namespace), &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: lab.Unique("gang"), Labels: labels},
		Spec: batchv1.JobSpec{
			Parallelism: new(int32(gangSize)), Completions: new(int32(gangSize)),
			Template: templateOf(l.PodSpec(pod.InNamespace(namespace))),
		},
	})}
}

func (g gang) pods(ctx context.Context) []corev1.Pod {
	return podsWith(ctx, g.lab, g.job.Namespace, batchv1.JobNameLabel, g.job.Name)
}

func (g gang) awaitRunning(ctx context.Context) (running int) {
	g.lab.AwaitPods(ctx, "the pods of "+g.job.Name+" to run", func(ctx context.Context) (bool, error) {
		running = len(inPhase(g.pods(ctx), corev1.PodRunning))
		return running >= gangSize, nil
	})
	return running
}

// mostPods waits until the Job has a pod or is held, and watches it for a while longer.
func (g gang) mostPods(ctx context.Context, isHeld func(context.Context) bool) (most int) {
	lab.Await(ctx, g.job.Name+" to start or be held", func(ctx context.Context) (bool, error) {
		most = len(g.pods(ctx))
		return most > 0 || isHeld(ctx), nil
	})
	lab.Within(ctx, watchedFor, "watching the Job", func(ctx context.Context) (bool, error) {
		most = max(most, len(g.pods(ctx)))
		return false, nil
	})
	return most
}

// workload returns Kueue's record of the Job, if it has made one.
func (g gang) workload(ctx context.Context) (_ lab.Object, found bool) {
	list, err := g.lab.Framework.DynamicClient.Resource(kueue.WithResource("workloads")).Namespace(g.job.Namespace).
		List(ctx, metav1.ListOptions{LabelSelector: "kueue.x-k8s.io/job-uid=" + string(g.job.UID)})
	lab.Check(err, "listing Kueue's Workloads")
	if len(list.Items) == 0 {
		return lab.Object{}, false
	}
	return g.lab.Object(kueue.WithKind("Workload"), g.job.Namespace, list.Items[0].GetName()), true
}

func (g gang) isHeldForQuota(ctx context.Context) bool {
	workload, found := g.workload(ctx)
	if !found {
		return false
	}
	status := lab.StatusOf[struct{ Conditions []metav1.Condition }](ctx, workload)
	reserved := meta.FindStatusCondition(status.Conditions, "QuotaReserved")
	return reserved != nil && reserved.Status == metav1.ConditionFalse &&
		strings.Contains(reserved.Message, "insufficient unused quota for pods")
}

// newQueue has a ClusterQueue of its own, in no cohort, so it neither borrows nor lends.
// Kueue admits only what a queue covers, and a namespace may give pods default requests.
func newQueue(ctx context.Context, l *lab.Lab) (name string) {
	name = lab.Unique("haruspex")
	l.CreateYAML(ctx, fmt.Sprintf(`{apiVersion: %s, kind: ResourceFlavor, metadata: {name: %s}}`, kueue, name))
	l.CreateYAML(ctx, fmt.Sprintf(`apiVersion: %s
kind: ClusterQueue
metadata: {name: %s}
spec:
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %q}}
  resourceGroups:
    - coveredResources: [pods, cpu, memory, ephemeral-storage]
      flavors:
        - name: %[2]s
          resources:
            - {name: pods, nominalQuota: %[4]d}
            - {name: cpu, nominalQuota: 1k}
            - {name: memory, nominalQuota: 1Ti}
            - {name: ephemeral-storage, nominalQuota: 1Ti}
`, kueue, name, l.Namespace, room))
	l.CreateYAML(ctx, fmt.Sprintf(`{apiVersion: %s, kind: LocalQueue, metadata: {name: %s}, spec: {clusterQueue: %[2]s}}`,
		kueue, name))
	return name
}

func underKueue(ctx context.Context, l *lab.Lab) (q queueing) {
	queued := map[string]string{"kueue.x-k8s.io/queue-name": newQueue(ctx, l)}
	first := submitGang(ctx, l, l.Namespace, queued)
	q.Ahead = first.awaitRunning(ctx)
	workload, managed := first.workload(ctx)
	if !managed {
		lab.Abandon("Kueue made no Workload for a Job in its queue; it must manage batch/job in the namespace %s",
			l.Namespace)
	}
	second := submitGang(ctx, l, l.Namespace, queued)
	q.Early = lab.Trial(ctx, func() int { return second.mostPods(ctx, second.isHeldForQuota) })
	if q.HeldForQuota = second.isHeldForQuota(ctx); q.Early > 0 {
		return q
	}
	lab.Check(l.Client.BatchV1().Jobs(l.Namespace).Delete(ctx, first.job.Name,
		metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}), "deleting the first Job")
	workload.Delete(ctx) // the garbage collector may not know of a kind that was just installed
	if lab.Within(ctx, controllerActsWithin, "waiting for Kueue", func(ctx context.Context) (bool, error) {
		return !second.isHeldForQuota(ctx), nil
	}) {
		q.Later = second.awaitRunning(ctx)
	}
	return q
}

func underResourceQuota(ctx context.Context, l *lab.Lab) (q queueing) {
	namespace := l.NewNamespace(ctx, nil)
	quotas := l.Client.CoreV1().ResourceQuotas(namespace)
	quota := lab.Create(ctx, l, quotas, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: lab.Unique("room")},
		Spec: corev1.ResourceQuotaSpec{
			Hard: corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(room, resource.DecimalSI)},
		},
	})
	lab.Await(ctx, "the ResourceQuota to take effect", func(ctx context.Context) (bool, error) {
		current, err := quotas.Get(ctx, quota.Name, metav1.GetOptions{})
		return err == nil && len(current.Status.Used) > 0, err
	})
	q.Ahead = submitGang(ctx, l, namespace, nil).awaitRunning(ctx)
	q.Early = submitGang(ctx, l, namespace, nil).mostPods(ctx, func(context.Context) bool { return false })
	return q
}

func (q queueing) isAllOrNothing() (bool, error) {
	if q.Early == 0 && !q.HeldForQuota {
		return false, errors.New("the second Job did not start, but not for lack of quota")
	}
	return q.Early == 0 && q.Later == gangSize, nil
}

var gangIsAllOrNothing = claim.Describe(claim.Claim[queueing]{
	ID: "ai/gang-is-all-or-nothing",
	Statement: "Kueue starts no pod of a Job while its queue has room for only some, and starts them all once " +
		"there is room.",
	Method: claim.Method{
		Trial: "A queue has a quota of 3 pods, and runs a Job of 2. A second Job of 2 must be held for lack of quota, " +
			"with no pod. Both its pods must run once the first Job is deleted.",
		Control: "Under a ResourceQuota of 3 pods and no queue, the second Job gets one of its two pods.",
	},
	Remedy: "Check that Kueue's Job webhook is running, and that nothing adds the annotation " +
		"kueue.x-k8s.io/job-min-parallelism, which allows a partial start.",
	Level:   claim.Required,
	Profile: claim.AI,
	Needs: []need.Need{need.Kueue, need.OwnNamespaces, need.Rights(
		need.ToMake("clusterqueues.kueue.x-k8s.io").In(need.Everywhere),
		need.ToMake("resourceflavors.kueue.x-k8s.io").In(need.Everywhere),
		need.ToMake("jobs.batch"), need.To("create get list delete", "resourcequotas"),
	)},
	Timeout: 8 * time.Minute,
	Takes:   25 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[queueing] {
		return claim.Arms[queueing]{Trial: underKueue(ctx, l), Control: underResourceQuota(ctx, l)}
	},
	Premise: Show("the first Job's 2 pods to run", func(q queueing) bool { return q.Ahead == gangSize }),
	Control: Show("1 of the second Job's 2 pods", func(q queueing) bool { return q.Early == room-gangSize }),
	Holds:   Decide("no pod of the second Job, and then both", queueing.isAllOrNothing),
})
