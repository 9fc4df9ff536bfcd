package userns

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/nodeagent"
)

const (
	allIDs     = 1 << 32
	fillWithin = 3 * time.Minute
)

// poolOf counts a kubelet's ranges. It takes the pool to be every id past the first range, as on Haruspex's nodes.
func poolOf(ctx context.Context, client kubernetes.Interface, node string) (ranges, maxPods int, err error) {
	encoded, err := client.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes", node, "proxy/configz").DoRaw(ctx)
	if err != nil {
		return 0, 0, err
	}
	var config struct {
		KubeletConfig struct {
			MaxPods        int
			UserNamespaces struct{ IDsPerPod int64 }
		}
	}
	err = json.Unmarshal(encoded, &config)
	return int(allIDs/max(config.KubeletConfig.UserNamespaces.IDsPerPod, 1<<16)) - 1, config.KubeletConfig.MaxPods, err
}

func withoutSmallPool(finding string) *need.Missing {
	return &need.Missing{
		Finding: finding, Supply: "create a cluster with --kind-config kind-configs/small-id-pool.yaml", NotApplicable: true,
	}
}

const neverFilled = "a node is filled with pods only on a cluster that Haruspex created"

var smallPool = need.Need{
	Name: "small-id-pool",
	Applies: func(context.Context, kubernetes.Interface) (*need.Missing, error) {
		return withoutSmallPool(neverFilled), nil
	},
	Check: func(ctx context.Context, cluster need.Cluster) (*need.Missing, error) {
		if cluster.Existing {
			return withoutSmallPool(neverFilled), nil
		}
		ranges, maxPods, err := poolOf(ctx, cluster.Client, cluster.Node.Name)
		if err != nil || ranges <= maxPods {
			return nil, err
		}
		return withoutSmallPool(fmt.Sprintf("the node's %d pods cannot use up its %d ID ranges", maxPods, ranges)), nil
	},
}

// tenant is a pod on a full node.
type tenant struct {
	Name    string `json:"name"`
	Started bool   `json:"started"`
	// Refusal is set if the pod has not started, and its sandbox could not be made.
	Refusal string `json:"refusal,omitempty"`
	// Users and Groups are the process's. For a pod that was refused, they are what the kubelet has assigned.
	Users  []probe.IDRange `json:"users"`
	Groups []probe.IDRange `json:"groups"`
}

// The refusals. A runtime's own words stay out of the evidence.
const (
	invalidArgument = "invalid argument"
	poolIsEmpty     = "could not find an empty slot"
	otherRefusal    = "another cause"
)

// hasLastRange is true of the one range that includes 4294967295, which Linux does not take for an id.
func (t tenant) hasLastRange() bool {
	return len(t.Users) == 1 && t.Users[0].Outside > 0 && uint64(t.Users[0].Outside)+uint64(t.Users[0].Length) == allIDs
}

func (t tenant) isStuckOnLastRange() bool { return t.hasLastRange() && t.Refusal == invalidArgument }

// fill adds pods with their own user namespaces until the node takes no more.
func fill(ctx context.Context, l *lab.Lab, pods []*lab.Pod) []*lab.Pod {
	probe.Ask(ctx, l.Node, probe.Identify{}) // the agent takes a place too
	_, maxPods, err := poolOf(ctx, l.Client, l.Node.Name)
	lab.Check(err, "reading the kubelet's configuration")
	var taken int
	lab.Await(ctx, "deleted pods to leave the node", func(ctx context.Context) (bool, error) {
		present, err := l.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{
			FieldSelector: "status.phase!=Succeeded,status.phase!=Failed,spec.nodeName=" + l.Node.Name,
		})
		if err != nil {
			return false, err
		}
		taken = len(present.Items)
		return !slices.ContainsFunc(present.Items, func(p corev1.Pod) bool { return p.DeletionTimestamp != nil }), nil
	})
	for range maxPods - taken {
		pods = append(pods, l.Pod(ctx, pod.OwnUsers))
	}
	return pods
}

// survey waits for the pods to start. Ranges are read afterwards, while all of them are in use.
func survey(ctx context.Context, l *lab.Lab, pods []*lab.Pod) []tenant {
	tenants, next := make([]tenant, len(pods)), 0
	lab.Within(ctx, fillWithin, "waiting for the pods to start", func(ctx context.Context) (bool, error) {
		for ; next < len(pods); next++ {
			if t := progressOf(ctx, l, pods[next]); !t.Started && !t.isStuckOnLastRange() {
				return false, nil
			}
		}
		return true, nil
	})
	for i, p := range pods {
		if tenants[i] = progressOf(ctx, l, p); tenants[i].Started {
			seen := p.Process(ctx).Identity
			tenants[i].Users, tenants[i].Groups = seen.UIDMap, seen.GIDMap
		}
	}
	return tenants
}

func progressOf(ctx context.Context, l *lab.Lab, p *lab.Pod) tenant {
	current := p.Get(ctx)
	t := tenant{Name: p.Name, Started: lab.Status(current, lab.ProbeContainer).State.Running != nil}
	if t.Started {
		return t
	}
	events, err := l.Client.CoreV1().Events(p.Namespace).List(ctx,
		metav1.ListOptions{FieldSelector: "reason=FailedCreatePodSandBox,involvedObject.name=" + p.Name})
	lab.Check(err, "reading the events of "+p.Name)
	if len(events.Items) == 0 {
		return t
	}
	t.Refusal = otherRefusal
	for _, known := range []string{invalidArgument, poolIsEmpty} {
		if slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, known) }) {
			t.Refusal = known
		}
	}
	t.Users = probe.Ask(ctx, l.Node, nodeagent.AssignedIDs{UID: string(current.UID)})
	t.Groups = t.Users // the kubelet never has them differ
	return t
}

func deleteAll(ctx context.Context, pods []*lab.Pod) {
	for _, p := range pods {
		p.Delete(ctx)
	}
}
