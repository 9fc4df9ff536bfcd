package fault

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/setting"
)

const nativeName, meshName = "native", "chaos-mesh"

var chosenInjector = setting.Choice("injector",
	"faults: auto uses Chaos Mesh where the cluster has it and it has the fault; or native, or chaos-mesh",
	"auto", nativeName, meshName)

func injectorFor(ctx context.Context, l *lab.Lab, f *Fault, on Target) injector {
	candidates := map[string][]injector{nativeName: {newNative(ctx, l.Client)}, meshName: {mesh{l.Client}}}
	candidates["auto"] = slices.Concat(candidates[meshName], candidates[nativeName])
	var lack string
	for _, candidate := range candidates[*chosenInjector] {
		var err error
		lack, err = candidate.lacks(ctx, f, on.Node)
		lab.Check(err, "checking the fault "+f.Name)
		if lack == "" {
			return candidate
		}
	}
	lab.Abandon("the fault %s is not available: %s", f.Name, lack)
	return nil
}

// mesh drives Chaos Mesh, whose faults are on one pod and not on its node.
type mesh struct{ client kubernetes.Interface }

const meshVersion = "chaos-mesh.org/v1alpha1"

const podChaos, networkChaos, stressChaos = "PodChaos", "NetworkChaos", "StressChaos"

// meshSpecs have the kind and the fields that are each fault's own.
var meshSpecs = map[string]struct{ kind, fields string }{
	PodKill:        {podChaos, `action: pod-kill, gracePeriod: 0`},
	ContainerKill:  {podChaos, `action: container-kill, containerNames: [CONTAINER]`},
	PartitionNodes: {networkChaos, `action: partition, direction: both, externalTargets: PEERS`},
	PacketLoss:     {networkChaos, `action: loss, loss: {loss: "10"}`},
	// Chaos Mesh's mbps are megabytes.
	BandwidthLimit: {networkChaos, `action: bandwidth, bandwidth: {rate: 1mbps, limit: 1048576, buffer: 65536}`},
	Delay:          {networkChaos, `action: delay, delay: {latency: 100ms}`},
	CPUPressure:    {stressChaos, `containerNames: [CONTAINER], stressors: {cpu: {workers: 1, load: 100}}`},
	MemoryPressure: {stressChaos, `containerNames: [CONTAINER], stressors: {memory: {workers: 1, size: 448MiB}}`},
}

// meshRights are for the fault, and for the checks of health around it.
func meshRights(fault string) []need.Right {
	if meshSpecs[fault].kind == "" {
		return nil
	}
	return []need.Right{
		need.To("create get list patch delete", strings.ToLower(meshSpecs[fault].kind)+".chaos-mesh.org"),
		need.To("watch", "pods").In(need.Everywhere), need.To("list", "services"),
		need.ToReadNodes, need.To("get", "nodes/proxy").In(need.Everywhere), need.To("list", "pods").In(need.Everywhere),
		need.To("get", "leases.coordination.k8s.io").In(metav1.NamespaceSystem),
	}
}

// Injectors names those that have the fault.
func (f *Fault) Injectors() []string {
	if meshSpecs[f.Name].kind == "" {
		return []string{nativeName}
	}
	return []string{nativeName, meshName}
}

func (mesh) name() string { return meshName }

func (m mesh) lacks(ctx context.Context, f *Fault, node string) (string, error) {
	if meshSpecs[f.Name].kind == "" {
		return "Chaos Mesh has no such fault", nil
	}
	_, err := m.client.Discovery().ServerResourcesForGroupVersion(meshVersion)
	if apierrors.IsNotFound(err) {
		return "the API server does not serve " + meshVersion, nil
	}
	if err != nil || f.Name != PartitionNodes {
		return "", err
	}
	nodes, err := m.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	_, lack := podRanges(nodes.Items, node)
	return lack, nil
}

// ranges are the addresses of the pods on one node, and of the other nodes and their pods.
type ranges struct {
	own    netip.Prefix
	others []string
}

// podRanges says what is lacking, if the nodes cannot be partitioned.
func podRanges(nodes []corev1.Node, own string) (found ranges, lack string) {
	for _, node := range nodes {
		prefix, err := netip.ParsePrefix(node.Spec.PodCIDR)
		if err != nil || !prefix.Addr().Is4() || len(node.Spec.PodCIDRs) > 1 {
			return ranges{}, "to partition nodes, Chaos Mesh needs each to have a podCIDR, and only of IPv4"
		}
		if node.Name == own {
			found.own = prefix
			continue
		}
		found.others = append(found.others, prefix.String())
		for _, address := range node.Status.Addresses {
			if ip, err := netip.ParseAddr(address.Address); err == nil && ip.Is4() && address.Type == corev1.NodeInternalIP {
				found.others = append(found.others, ip.String())
			}
		}
	}
	if len(found.others) == 0 { // with no target, Chaos Mesh would cut the pod off from everything
		return ranges{}, "a partition needs another node"
	}
	return found, ""
}

// peersOf returns the addresses of the other nodes and their pods.
func (m mesh) peersOf(ctx context.Context, p *corev1.Pod) []string {
	nodes, err := m.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the nodes")
	found, lack := podRanges(nodes.Items, p.Spec.NodeName)
	if lack != "" {
		lab.Abandon("%s", lack)
	}
	if address, err := netip.ParseAddr(p.Status.PodIP); err != nil || !found.own.Contains(address) {
		lab.Abandon("Chaos Mesh cannot partition nodes here: the network plugin does not use their podCIDRs")
	}
	return found.others
}

func meshManifest(fault, name string, p *corev1.Pod, peers []string, expires time.Duration) string {
	spec := meshSpecs[fault]
	fields := strings.NewReplacer("CONTAINER", strconv.Quote(struckContainer(p)), "PEERS", string(lab.JSON(peers))).
		Replace(spec.fields)
	if spec.kind != podChaos { // those happen once
		fields += ", duration: " + expires.String()
	}
	return fmt.Sprintf(
		`{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %q}, `+
			`spec: {mode: all, selector: {pods: {%[4]q: [%q]}}, %s}}`,
		meshVersion, spec.kind, name, p.Namespace, p.Name, fields,
	)
}

type meshStatus struct {
	Conditions []struct{ Type, Status string }
	Experiment struct{ ContainerRecords []meshRecord }
}

type meshRecord struct {
	Phase  string
	Events []struct{ Type, Message string }
}

const allInjected, allRecovered = "AllInjected", "AllRecovered"

var phaseUnder = map[string]string{allInjected: "Injected", allRecovered: "Not Injected"}

// has wants the records to agree. Chaos Mesh's conditions lag behind them, and are all true for an empty list of them.
func (s meshStatus) has(condition string) (string, error) {
	records := s.Experiment.ContainerRecords
	agree := !slices.ContainsFunc(records, func(r meshRecord) bool { return r.Phase != phaseUnder[condition] })
	switch {
	case len(s.Conditions) == 0:
		return "", errors.New("the controller of Chaos Mesh has not answered")
	case len(records) == 0:
		return "", errors.New("no pod is selected; if Chaos Mesh filters namespaces, " +
			"give --namespace one with the annotation chaos-mesh.org/inject=enabled")
	case agree && slices.Contains(s.Conditions, struct{ Type, Status string }{condition, "True"}):
		return "Chaos Mesh reports " + condition, nil
	}
	obstacle := "Chaos Mesh does not report " + condition
	for _, record := range records {
		if last := len(record.Events) - 1; last >= 0 && record.Events[last].Type == "Failed" {
			obstacle += ": " + strings.Join(strings.Fields(record.Events[last].Message), " ")
		}
	}
	if strings.Contains(obstacle, "unable to set tcs") { // only its daemon's log has the kernel's answer
		obstacle += "; the node's kernel needs netem for loss and delay, and tbf for a bandwidth limit"
	}
	return "", errors.New(obstacle)
}

func (m mesh) inject(ctx context.Context, l *lab.Lab, f *Fault, on Target) strike {
	if meshSpecs[f.Name].kind == stressChaos {
		on.Pod = startPressure(ctx, l, on.Node) // for its limits
	}
	if on.Pod == nil {
		lab.Abandon("Chaos Mesh needs a pod for the fault %s; use --injector native", f.Name)
	}
	if l.OnExistingCluster() && on.Pod.Labels[lab.RunLabel] != l.RunID() {
		lab.Abandon("%s is not the run's to strike", titleOf(on.Pod))
	}
	var peers []string
	if f.Name == PartitionNodes {
		peers = m.peersOf(ctx, on.Pod)
	}
	expires := time.Now().Truncate(time.Second).Add(on.Expires) // Chaos Mesh counts from creationTimestamp
	object := l.CreateYAML(ctx, meshManifest(f.Name, lab.Unique(f.Name), on.Pod, peers, on.Expires))
	reports := func(condition string) sign {
		return func(ctx context.Context) (string, error) { return lab.StatusOf[meshStatus](ctx, object).has(condition) }
	}
	s := strike{
		target:  titleOf(on.Pod),
		landed:  reports(allInjected),
		healed:  reports(allRecovered),
		expires: expires,
		undo: func(ctx context.Context) error {
			object.Merge(ctx, []byte(`{"metadata": {"annotations": {"experiment.chaos-mesh.org/pause": "true"}}}`))
			return nil
		},
	}
	switch f.Name {
	case PodKill: // Chaos Mesh never calls a kill recovered
		s.landed = both(s.landed, hasGone(m.client, on.Pod))
		s.undo, s.healed = nothingToUndo, isReplaced(m.client, on.Pod)
	case ContainerKill:
		s.undo, s.healed = nothingToUndo, isRestarted(l.Adopt(on.Pod), on.Pod)
	case CPUPressure, MemoryPressure: // Chaos Mesh only starts a program, and does not notice if that dies
		s.landed = both(s.landed, pressureIs(true, f.Name, l.Adopt(on.Pod)))
		s.healed = both(s.healed, pressureIs(false, f.Name, l.Adopt(on.Pod)))
	}
	return s
}
