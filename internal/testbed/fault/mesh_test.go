package fault

import (
	"encoding/json"
	"net/netip"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ktypes "k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/probe"
)

// The file has statuses that Chaos Mesh v2.8.3 wrote.
func TestWhatChaosMeshAnswered(t *testing.T) {
	g := NewWithT(t)
	recorded, err := os.ReadFile("testdata/chaos-mesh.json")
	g.Expect(err).To(Succeed())
	var statuses map[string]meshStatus
	g.Expect(json.Unmarshal(recorded, &statuses)).To(Succeed())
	for _, name := range []string{PartitionNodes, BandwidthLimit, CPUPressure, MemoryPressure} {
		landed, healed := statuses[name+" landed"], statuses[name+" healed"]
		g.Expect(landed.has(allInjected)).Error().To(Succeed(), name)
		g.Expect(landed.has(allRecovered)).Error().To(HaveOccurred(), name)
		g.Expect(healed.has(allInjected)).Error().To(HaveOccurred(), name)
		g.Expect(healed.has(allRecovered)).Error().To(Succeed(), name)
	}
	for _, name := range []string{PodKill, ContainerKill} {
		g.Expect(statuses[name+" landed"].has(allInjected)).Error().To(Succeed(), name)
	}
	for name, obstacle := range map[string]string{
		"no netem":        "needs netem",
		"no cgroup":       "controller is not supported",
		"no pod selected": "chaos-mesh.org/inject=enabled",
		"condition lags":  "does not report AllInjected",
	} {
		g.Expect(statuses[name].has(allInjected)).Error().To(MatchError(ContainSubstring(obstacle)), name)
	}
}

func TestChaosMeshIsBelievedOnlyWithARecord(t *testing.T) {
	var status meshStatus
	empty := `{"conditions": [{"type": "AllInjected", "status": "True"}], "experiment": {"containerRecords": []}}`
	NewWithT(t).Expect(json.Unmarshal([]byte(empty), &status)).To(Succeed())
	NewWithT(t).Expect(status.has(allInjected)).Error().To(HaveOccurred())
}

func runningPod(name, containerID string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "run", UID: ktypes.UID(name)},
		Spec: corev1.PodSpec{
			NodeName: "worker", Containers: []corev1.Container{{Name: "injected"}, {Name: lab.ProbeContainer}},
		},
		Status: corev1.PodStatus{PodIP: "10.244.1.2", ContainerStatuses: []corev1.ContainerStatus{{
			Name: lab.ProbeContainer, ContainerID: containerID,
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		}}},
	}
}

func TestPressureGoesIntoTheContainerThatHasLimits(t *testing.T) {
	for _, name := range []string{CPUPressure, MemoryPressure} {
		NewWithT(t).Expect(meshManifest(name, name, runningPod("a", ""), nil, time.Minute)).
			To(ContainSubstring("containerNames: [%q]", lab.ProbeContainer))
	}
}

func TestAKilledContainerMustBeSeenToEnd(t *testing.T) {
	g, before := NewWithT(t), runningPod("a", "first")
	g.Expect(restartOf(before, before)).Error().To(MatchError("the container still runs"))
	g.Expect(restartOf(before, runningPod("a", "second"))).To(ContainSubstring("a new container"))
	ended := runningPod("a", "first")
	ended.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
	g.Expect(restartOf(before, ended)).Error().To(MatchError("no new container runs"))
	ended.Spec.RestartPolicy = corev1.RestartPolicyNever
	g.Expect(restartOf(before, ended)).To(ContainSubstring("does not restart"))
}

func TestAPartitionNeedsEveryNodesRange(t *testing.T) {
	g := NewWithT(t)
	node := func(name string, cidrs ...string) corev1.Node {
		spec := corev1.NodeSpec{PodCIDR: cidrs[0], PodCIDRs: cidrs}
		return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	}
	own := node("worker", "10.244.1.0/24")
	peer := node("b", "10.244.0.0/24")
	peer.Status.Addresses = []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: "10.0.0.2"}, {Type: corev1.NodeHostName, Address: "b"},
	}
	g.Expect(podRanges([]corev1.Node{peer, own}, own.Name)).
		To(Equal(ranges{netip.MustParsePrefix("10.244.1.0/24"), []string{"10.244.0.0/24", "10.0.0.2"}}))
	for _, other := range []corev1.Node{node("b", ""), node("b", "fd00::/64"), node("b", "10.244.0.0/24", "fd00::/64")} {
		_, lack := podRanges([]corev1.Node{own, other}, own.Name)
		g.Expect(lack).To(ContainSubstring("podCIDR"))
	}
	_, lack := podRanges([]corev1.Node{own}, own.Name)
	g.Expect(lack).To(ContainSubstring("another node"))
}

func TestAPodWithoutTheFaultSpoilsTheClaim(t *testing.T) {
	g := NewWithT(t)
	missed := func(struck bool, change func(*corev1.Pod)) string {
		e := &podByPod{fault: Find(PartitionNodes), on: Target{Node: "worker"}}
		e.struck = map[ktypes.UID]bool{"trial": true, "control": struck}
		control := runningPod("control", "")
		change(control)
		e.note(runningPod("trial", ""))
		e.note(control)
		return e.missed()
	}
	g.Expect(missed(true, func(*corev1.Pod) {})).To(BeEmpty())
	g.Expect(missed(false, func(*corev1.Pod) {})).To(ContainSubstring("run/control ran without the fault"))
	g.Expect(missed(false, func(p *corev1.Pod) { p.Spec.NodeName = "other" })).To(BeEmpty())
	g.Expect(missed(true, func(p *corev1.Pod) { p.Spec.HostNetwork = true })).To(ContainSubstring("node's network"))
	g.Expect(missed(true, func(p *corev1.Pod) { p.Spec.RuntimeClassName = new("gvisor") })).
		To(ContainSubstring("sandboxed"))
	g.Expect(missed(true, func(p *corev1.Pod) {
		p.Spec.InitContainers = []corev1.Container{{Args: lab.Arguments(probe.Identify{})}}
	})).To(ContainSubstring("as soon as it starts"))
	g.Expect((&podByPod{fault: Find(Delay)}).missed()).To(ContainSubstring("ran none"))
}
