package gpu

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/protocol/hami"
	"github.com/haruspex/haruspex/internal/session"
)

type cluster = []kruntime.Object

func changed[T any](object *T, change func(*T)) *T {
	change(object)
	return object
}

func notReady(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionFalse }

func TestAutoDoesNotEmulateAnUnhealthyHAMi(t *testing.T) {
	const sick = `[{"id":"GPU-sick","devmem":15360,"mode":"hami-core"}]`
	stopped := func(node *corev1.Node) { node.Status.Capacity[hami.GPU] = resource.MustParse("0") }
	plugin := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Name: "plugin", Namespace: "hami",
		Labels: map[string]string{"app.kubernetes.io/component": "hami-device-plugin"},
	}}
	emulated := nodeWith("", emulator.CardResource, hami.GPU, hami.Memory)
	emulated.Name = "spare"
	for cause, objects := range map[string]cluster{
		"has no healthy card":      {nodeWith(sick, hami.GPU)},
		"offers no nvidia.com/gpu": {changed(nodeWith(registered, hami.GPU), stopped)},
		"is not ready":             {changed(nodeWith(registered, hami.GPU), notReady)},
		"has registered no card":   {nodeWith(""), plugin},
	} {
		for _, objects := range []cluster{objects, append(objects, emulated)} {
			NewWithT(t).Expect(outcome(t.Context(), t, AnyProvider, objects...)).
				To(And(HavePrefix("inconclusive"), ContainSubstring(cause)))
		}
	}
	g := NewWithT(t)
	cordoned := changed(nodeWith(registered, hami.GPU), func(node *corev1.Node) { node.Spec.Unschedulable = true })
	g.Expect(outcome(t.Context(), t, AnyProvider, cordoned)).To(Equal("not-checked"))
	for uuids, want := range map[string]string{"GPU-sick, GPU-good": "not-checked", "GPU-sick": "met"} {
		node := nodeWith(registered, hami.GPU)
		node.Annotations[hami.CordonAnnotation] = uuids
		g.Expect(outcome(t.Context(), t, AnyProvider, node)).To(Equal(want), uuids)
	}
	g.Expect(outcome(t.Context(), t, AnyProvider, nodeWith(registered))).To(Equal(emulator.DevicePlugin), "removed")
	withDriver := append(driver("gpu.nvidia.com", true), nodeWith(sick, hami.GPU))
	g.Expect(outcome(t.Context(), t, AnyProvider, withDriver...)).To(Equal("met"), "a real driver is no emulator")
}

func TestABrokenDriverIsInconclusive(t *testing.T) {
	t.Cleanup(func() { *chosen = auto })
	node := func() *corev1.Node {
		return changed(nodeWith(""), func(n *corev1.Node) {
			n.Labels = map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
		})
	}
	nvidia := driver("gpu.nvidia.com", true)
	class, slice := nvidia[0], nvidia[1].(*resourceapi.ResourceSlice)
	empty := changed(slice.DeepCopy(), func(s *resourceapi.ResourceSlice) { s.Spec.Devices = nil })
	tainted := changed(slice.DeepCopy(), func(s *resourceapi.ResourceSlice) {
		s.Spec.Devices[1].Taints = []resourceapi.DeviceTaint{{Effect: resourceapi.DeviceTaintEffectNoSchedule}}
	})
	g, foreign := NewWithT(t), session.Session{Existing: &session.Existing{}}.In(t.Context())
	for name, objects := range map[string]cluster{
		"no slice":          {node(), class},
		"an empty slice":    {node(), class, empty},
		"no class":          {node(), slice},
		"only tainted GPUs": {node(), class, tainted},
		"a node not ready":  {changed(node(), notReady), class, slice},
	} {
		for _, *chosen = range []string{auto, string(HAMi), string(DRA)} {
			g.Expect(outcome(t.Context(), t, ThroughDRA, objects...)).To(HavePrefix("inconclusive"), name)
			g.Expect(outcome(foreign, t, ThroughDRA, objects...)).To(HavePrefix("inconclusive"), name)
		}
		*chosen = auto
		g.Expect(outcome(t.Context(), t, AnyProvider, objects...)).To(HavePrefix("inconclusive"), name)
	}

	ours := driver(emulator.GPUDriver, true)[0]
	g.Expect(outcome(foreign, t, ThroughDRA, node(), ours)).To(HavePrefix("inconclusive"))
	g.Expect(outcome(t.Context(), t, ThroughDRA, node(), ours)).To(Equal(emulator.DRA), "ours is installed again")
	g.Expect(outcome(foreign, t, ThroughDRA, node(), driver("nic.example.com", true)[0])).To(Equal("not-applicable"))
}
