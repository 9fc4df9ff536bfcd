package fault

import (
	"context"
	"errors"
	"fmt"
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

// meshSpecs have the kind and the fields that are each fault's own.
var meshSpecs = map[string]struct{ kind, fields string }{
	PodKill:        {"PodChaos", `action: pod-kill, gracePeriod: 0`},
	ContainerKill:  {"PodChaos", `action: container-kill, containerNames: [CONTAINER]`},
	PartitionNodes: {"NetworkChaos", `action: partition, direction: to`},
	PacketLoss:     {"NetworkChaos", `action: loss, loss: {loss: "10"}`},
	// Chaos Mesh's mbps are megabytes.
	BandwidthLimit: {"NetworkChaos", `action: bandwidth, bandwidth: {rate: 1mbps, limit: 1048576, buffer: 65536}`},
	Delay:          {"NetworkChaos", `action: delay, delay: {latency: 100ms}`},
	CPUPressure:    {"StressChaos", `stressors: {cpu: {workers: 1, load: 100}}`},
	MemoryPressure: {"StressChaos", `stressors: {memory: {workers: 1, size: 448MiB}}`},
}

// meshRights are for the fault, and for the checks of health around it.
func meshRights(fault string) []need.Right {
	if meshSpecs[fault].kind == "" {
		return nil
	}
	return []need.Right{
		need.To("create get list patch delete", strings.ToLower(meshSpecs[fault].kind)+".chaos-mesh.org"),
		need.To("watch", "pods"),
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

func (m mesh) lacks(_ context.Context, f *Fault, _ string) (string, error) {
	if meshSpecs[f.Name].kind == "" {
		return "Chaos Mesh has no such fault", nil
	}
	_, err := m.client.Discovery().ServerResourcesForGroupVersion(meshVersion)
	if apierrors.IsNotFound(err) {
		return "the API server does not serve " + meshVersion, nil
	}
	return "", err
}

func meshManifest(fault, name string, p *corev1.Pod, expires time.Duration) string {
	spec := meshSpecs[fault]
	fields := strings.ReplaceAll(spec.fields, "CONTAINER", strconv.Quote(struckContainer(p)))
	if spec.kind != "PodChaos" { // those happen once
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
	Experiment struct {
		ContainerRecords []struct {
			Events []struct{ Type, Message string }
		}
	}
}

// has wants a record too: with an empty list of them, Chaos Mesh's conditions are all true.
func (s meshStatus) has(condition string) (string, error) {
	records := s.Experiment.ContainerRecords
	if len(records) > 0 && slices.Contains(s.Conditions, struct{ Type, Status string }{condition, "True"}) {
		return "Chaos Mesh reports " + condition, nil
	}
	obstacle := "Chaos Mesh does not report " + condition
	for _, record := range records {
		if last := len(record.Events) - 1; last >= 0 && record.Events[last].Type == "Failed" {
			obstacle += ": " + record.Events[last].Message
		}
	}
	return "", errors.New(obstacle)
}

func (m mesh) inject(ctx context.Context, l *lab.Lab, f *Fault, on Target) strike {
	if meshSpecs[f.Name].kind == "StressChaos" {
		on.Pod = startPressure(ctx, l, on.Node) // for its limits
	}
	if on.Pod == nil {
		lab.Abandon("Chaos Mesh needs a pod for the fault %s; use --injector native", f.Name)
	}
	if l.OnExistingCluster() && on.Pod.Labels[lab.RunLabel] != l.RunID() {
		lab.Abandon("%s is not the run's to strike", titleOf(on.Pod))
	}
	object := l.CreateYAML(ctx, meshManifest(f.Name, lab.Unique(f.Name), on.Pod, on.Expires))
	reports := func(condition string) func(context.Context) (string, error) {
		return func(ctx context.Context) (string, error) { return lab.StatusOf[meshStatus](ctx, object).has(condition) }
	}
	s := strike{
		target: titleOf(on.Pod),
		landed: reports("AllInjected"),
		healed: reports("AllRecovered"),
		undo: func(ctx context.Context) error {
			object.Merge(ctx, []byte(`{"metadata": {"annotations": {"experiment.chaos-mesh.org/pause": "true"}}}`))
			return nil
		},
	}
	if f.instant { // Chaos Mesh never calls those recovered
		s.undo, s.healed = nothingToUndo, isReplaced(m.client, on.Pod)
	}
	return s
}
