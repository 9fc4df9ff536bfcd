package fault

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/protocol/workload"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/nodefault"
)

// noNewProcess is what fault.sh says when it has looked for a killed process's replacement and found none.
const noNewProcess = "no new process runs"

// native needs nothing installed. It reaches nodes through the container engine.
type native struct {
	client  kubernetes.Interface
	session session.Session
	shell   nodefault.Shell
}

func newNative(ctx context.Context, client kubernetes.Interface) native {
	s := session.From(ctx)
	nodes := &engine.Engine{Name: s.Kind.Engine, Env: s.Kind.EngineEnv}
	return native{client, s, nodefault.Shell{Engine: nodes, RunID: s.RunID}}
}

func (native) name() string { return nativeName }

func (n native) cluster() (*cluster.Cluster, error) {
	c, err := cluster.Find(n.session.Kind.Name)
	if err != nil {
		return nil, err
	}
	c.Engine = n.shell.Engine
	return c, nil
}

func isControlPlane(node corev1.Node) bool {
	_, labelled := node.Labels["node-role.kubernetes.io/control-plane"]
	return labelled
}

func (n native) lacks(ctx context.Context, f *Fault, name string) (string, error) {
	if n.session.Existing != nil {
		return "a cluster that Haruspex did not create gets faults only from Chaos Mesh, " +
			"which must be installed and have this one", nil
	}
	switch f.Name {
	case NodeRestart, PartitionControlPlane:
		node, err := n.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil || isControlPlane(*node) {
			return "the node " + name + " is the control plane's", err
		}
		c, err := n.cluster()
		if err != nil || f.Name != NodeRestart {
			return "", err
		}
		if survives, err := c.SurvivesRestart(ctx, name); err != nil || !survives {
			return "an earlier release made this cluster, and its nodes would not come back whole", err
		}
	case PacketLoss, BandwidthLimit, Delay:
		script, err := n.shell.Write(ctx, name, nodefault.Settings{Kind: f.kind})
		if err != nil {
			return "", err
		}
		if _, lack := script.Do(ctx, nodefault.Available); lack != nil {
			return lack.Error(), script.Remove(ctx)
		}
		return "", script.Remove(ctx)
	}
	return "", nil
}

func (n native) inject(ctx context.Context, l *lab.Lab, f *Fault, on Target) strike {
	settings := nodefault.Settings{Kind: f.kind, Expires: on.Expires}
	switch {
	case f.Name == PodKill:
		return n.killPod(ctx, on.Pod)
	case f.Name == NodeRestart:
		return n.restartNode(ctx, on.Node)
	case f.Name == ContainerKill:
		if on.Pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
			settings.Kind = "end"
		}
	case f.Name == CPUPressure, f.Name == MemoryPressure:
		on.Pod = startPressure(ctx, l, on.Node)
	case f.component == nil:
		n.aimAtPeers(ctx, f, on.Node, &settings)
	case f.component.unit != "":
		settings.Unit = f.component.unit
	default:
		on.Pod = f.component.find(ctx, l)
	}
	target := strings.TrimPrefix(settings.Unit+" on "+on.Node, " on ")
	if on.Pod != nil {
		on.Node = on.Pod.Spec.NodeName
		settings.Namespace = on.Pod.Namespace
		settings.Pod = on.Pod.Name
		target = titleOf(on.Pod)
		settings.Container = struckContainer(on.Pod)
	}
	script, err := n.shell.Write(ctx, on.Node, settings)
	lab.Undo(func(ctx context.Context) { lab.Check(script.Remove(ctx), "undoing the fault "+f.Name) })
	lab.Check(err, "injecting the fault "+f.Name)
	step := func(step nodefault.Step) func(context.Context) (string, error) {
		return func(ctx context.Context) (string, error) {
			proof, err := script.Do(ctx, step)
			if err != nil && err.Error() == noNewProcess {
				return "", stillDownError{err}
			}
			return proof, err
		}
	}
	expires := time.Now().Add(on.Expires) // Prepare starts the node's timer
	for _, next := range []nodefault.Step{nodefault.Prepare, nodefault.Act} {
		_, err := script.Do(ctx, next)
		lab.Check(err, "injecting the fault "+f.Name)
	}
	undo := func(ctx context.Context) error {
		_, err := script.Do(ctx, nodefault.Undo)
		return err
	}
	return strike{
		target: target, landed: step(nodefault.Landed), healed: step(nodefault.Healed), undo: undo, expires: expires,
	}
}

func titleOf(p *corev1.Pod) string { return "pod " + p.Namespace + "/" + p.Name }

func (n native) aimAtPeers(ctx context.Context, f *Fault, name string, settings *nodefault.Settings) {
	nodes, err := n.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the nodes")
	const apiServerPort, kubeProxyPort = 6443, 10256
	for _, node := range nodes.Items {
		at := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool {
			return a.Type == corev1.NodeInternalIP
		})
		if node.Name == name || at < 0 || f.Name == PartitionControlPlane && !isControlPlane(node) {
			continue
		}
		settings.Peer, settings.Port = node.Status.Addresses[at].Address, apiServerPort
		settings.Peers = append(settings.Peers, settings.Peer)
		if f.Name != PartitionControlPlane {
			settings.Peers, settings.Port = append(settings.Peers, node.Spec.PodCIDR), kubeProxyPort
		}
	}
	if settings.Peer == "" {
		lab.Abandon("the fault %s needs another node", f.Name)
	}
}

func startPressure(ctx context.Context, l *lab.Lab, node string) *corev1.Pod {
	p := l.Pod(ctx, pod.OnNode(node), pod.Mode(workload.Press), func(p *corev1.Pod) {
		resources := pod.MemoryLimit(512)
		resources.Limits[corev1.ResourceCPU] = resource.MustParse("1")
		resources.Requests[corev1.ResourceCPU] = resource.MustParse("100m")
		p.Spec.Containers[0].Resources = resources
	})
	p.Running(ctx)
	lab.Await(ctx, "the pod to listen for its signal", func(ctx context.Context) (bool, error) {
		return len(p.Log(ctx, lab.ProbeContainer)) > 0, nil
	})
	return p.Running(ctx)
}

// unlessDuds acts, unless the sabotage faults-do-nothing is in place.
func (n native) unlessDuds(ctx context.Context, node, doing string, act func() error) {
	duds, err := n.shell.HasDuds(ctx, node)
	lab.Check(err, doing)
	if !duds {
		lab.Check(act(), doing)
	}
}

// MakeDuds is a sabotage's Apply after which native faults go through all their steps but the act.
func MakeDuds(ctx context.Context, l *lab.Lab) {
	shell := newNative(ctx, l.Client).shell
	for _, node := range l.Nodes(ctx) {
		lab.Undo(func(ctx context.Context) { lab.Check(shell.SetDuds(ctx, node.Name, false), "ending the sabotage") })
		lab.Check(shell.SetDuds(ctx, node.Name, true), "planting the sabotage")
	}
}
