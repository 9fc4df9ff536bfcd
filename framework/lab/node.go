package lab

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	psa "k8s.io/pod-security-admission/api"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/protocol/nodeagent"
)

// Node is a probe.Target that runs as root among the node's own files and processes.
// Using it takes need.NodeAccess.
type Node struct {
	Name string

	lab   *Lab
	agent *Pod
}

// Process is a process that the run started, as the node sees it.
type Process struct {
	probe.Marked
	Identity probe.Identity
}

// Path is a file in the process's folder under /proc.
func (p Process) Path(name string) string { return path.Join(fmt.Sprintf("/proc/%d", p.PID), name) }

// Canary is a file that the run planted.
type Canary struct{ Path, Content string }

// Exchange implements probe.Target.
func (n *Node) Exchange(ctx context.Context, op string, request, reply any) {
	n.Enter(probe.OnNode{}).Exchange(ctx, op, request, reply)
}

// Enter returns a target on the node with another working directory or user namespace.
func (n *Node) Enter(how probe.OnNode) probe.Target { return entrance{n, how} }

type entrance struct {
	node *Node
	how  probe.OnNode
}

func (e entrance) Exchange(ctx context.Context, op string, request, reply any) {
	e.node.ensureAgent(ctx).conversing(&e.how).Exchange(ctx, op, request, reply)
}

// Program is another program of the probe image, run by the node's agent.
func (n *Node) Program(ctx context.Context, path string) probe.Target {
	return n.ensureAgent(ctx).Program(path)
}

// Nodes returns every node of the cluster that is ready, the lab's own first.
// On the user's own cluster, it returns at most one other.
func (l *Lab) Nodes(ctx context.Context) []*Node {
	if l.OnExistingCluster() {
		if peer := l.session.Nodes.Peer; peer != "" {
			return []*Node{l.Node, {Name: peer, lab: l}}
		}
		return []*Node{l.Node}
	}
	listed, err := l.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	Check(err, "listing the nodes")
	nodes := []*Node{l.Node}
	for _, node := range listed.Items {
		if node.Name != l.Node.Name && placement.IsReady(&node) {
			nodes = append(nodes, &Node{Name: node.Name, lab: l})
		}
	}
	return nodes
}

// AwaitProcess gives the process that carries a marker time to appear. On a busy node, a container is reported as
// running while the runtime has yet to start its program. If none appears, the caller's next look finds that.
func (n *Node) AwaitProcess(ctx context.Context, marker string) {
	Within(ctx, processWithin, "waiting for a process", func(ctx context.Context) (bool, error) {
		return probe.Ask(ctx, n, probe.Count{Marker: marker}) > 0, nil
	})
}

// Find returns the process that carries a marker.
func (n *Node) Find(ctx context.Context, marker string) Process {
	identity := probe.Ask(ctx, n, probe.Find{Marker: marker})
	return Process{Marked: probe.Marked{PID: identity.PID, Marker: marker}, Identity: identity}
}

// Folder makes a folder that belongs to root, in a place that anyone can reach.
func (n *Node) Folder(ctx context.Context, mode uint32) string {
	dir := path.Join(probe.NodeRoot, n.lab.session.RunID, Unique("folder"))
	n.undo(ctx, nodeagent.RemoveFolder{Path: dir})
	probe.Ask(ctx, n, nodeagent.MakeFolder{Path: dir, Mode: mode})
	return dir
}

// SealedFolder makes a folder that anyone may write to, inside one that only root can enter.
// Whatever is put there, setuid or not, is out of reach of the node's other users.
func (n *Node) SealedFolder(ctx context.Context) string {
	dir := path.Join(n.Folder(ctx, 0o700), "inner")
	probe.Ask(ctx, n, nodeagent.MakeFolder{Path: dir, Mode: 0o777})
	return dir
}

// PlantCanary makes a file with the given mode wherever target runs.
func PlantCanary(ctx context.Context, target probe.Target, dir string, mode uint32) Canary {
	canary := Canary{Path: path.Join(dir, Unique("canary")), Content: Unique("content")}
	probe.Ask(ctx, target, probe.Create{Path: canary.Path, Content: canary.Content, Mode: mode})
	return canary
}

// In is the same canary, reached through another folder.
func (c Canary) In(dir string) Canary {
	return Canary{Path: path.Join(dir, path.Base(c.Path)), Content: c.Content}
}

// StartCanary starts a process of the node's root that does nothing.
func (n *Node) StartCanary(ctx context.Context) Process {
	return n.Find(ctx, probe.Ask(ctx, n, nodeagent.StartCanary{Marker: n.NewMarker(ctx)}).Marker)
}

// NewMarker returns a marker for a process that is about to start on the node. That process ends with the claim.
func (n *Node) NewMarker(ctx context.Context) string {
	marker := Unique("haruspex-process")
	n.undo(ctx, nodeagent.Stop{Marker: marker})
	return marker
}

func (n *Node) undo(ctx context.Context, request probe.Request[probe.Done]) {
	n.ensureAgent(ctx).Running(ctx) // without an agent there will be nothing to undo
	Undo(func(ctx context.Context) { probe.Ask(ctx, n, request) })
}

// ensureAgent starts the node's agent unless another claim has. The runner removes it.
func (n *Node) ensureAgent(ctx context.Context) *Pod {
	if n.agent != nil {
		return n.agent
	}
	l, core := n.lab, n.lab.Client.CoreV1()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: l.session.AgentNamespace(), Labels: map[string]string{psa.EnforceLevelLabel: string(psa.LevelPrivileged)},
	}}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "agent"}}
	agent := l.PodSpec(pod.OnNode(n.Name), pod.Privileged, func(p *corev1.Pod) {
		p.Namespace, p.Name = namespace.Name, fmt.Sprintf("agent-%.6x", sha256.Sum256([]byte(l.RunID()+n.Name)))
		p.Spec.HostPID = true
		p.Spec.RestartPolicy = corev1.RestartPolicyOnFailure // it outlives a restart of the node, and not its own expiry
		p.Spec.Containers[0].Args = []string{nodeagent.Mode, l.session.RunID}
		p.Spec.TerminationGracePeriodSeconds = new(int64(10))
	})
	if !l.OnExistingCluster() { // there, the runner has created the namespace
		createShared(ctx, l, core.Namespaces(), namespace)
		createShared(ctx, l, core.ServiceAccounts(namespace.Name), account)
		agent.Spec.ServiceAccountName = account.Name
	}
	createShared(ctx, l, core.Pods(namespace.Name), agent)
	n.agent = l.Adopt(agent)
	return n.agent
}

func createShared[T metav1.Object](ctx context.Context, l *Lab, resource Resource[T], object T) {
	l.Label(object)
	if _, err := resource.Create(ctx, object, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		Check(err, "starting the node agent")
	}
}
