package gpu

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/protocol/hami"
	"github.com/haruspex/haruspex/internal/session"
)

// These are in the forms that HAMi v2.10 writes, and that its protocol document gives for older releases.
const (
	registered = `[{"id":"GPU-sick","count":10,"devmem":15360,"devcore":100,"type":"NVIDIA-Tesla T4","mode":"hami-core"},
{"id":"GPU-sliced","index":1,"count":7,"devmem":40960,"devcore":100,"type":"NVIDIA A100","mode":"mig","health":true},
{"id":"GPU-good","index":2,"count":10,"devmem":23028,"devcore":100,"type":"NVIDIA A10","numa":1,
 "mode":"hami-core","health":true}]`
	registeredBefore = "GPU-sick,10,15360,100,NVIDIA-Tesla T4,0,false:GPU-good,10,23028,100,NVIDIA A10,1,true,2,hami-core:"
)

func nodeWith(annotation string, resources ...corev1.ResourceName) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "worker", Annotations: map[string]string{hami.RegisterAnnotation: annotation}},
	}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	node.Status.Capacity = corev1.ResourceList{}
	for _, name := range resources {
		node.Status.Capacity[name] = resource.MustParse("10")
	}
	return node
}

func driver(name string, shared bool) []kruntime.Object {
	return []kruntime.Object{
		&resourceapi.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: name}},
		&resourceapi.ResourceSlice{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: resourceapi.ResourceSliceSpec{
				Driver:   name,
				NodeName: new("worker"),
				Devices: []resourceapi.Device{{Name: "nic"}, {
					Name: "gpu-0", AllowMultipleAllocations: &shared,
					Attributes: map[resourceapi.QualifiedName]resourceapi.DeviceAttribute{"uuid": {StringValue: new("GPU-dra")}},
					Capacity: map[resourceapi.QualifiedName]resourceapi.DeviceCapacity{
						"memory": {Value: resource.MustParse("80Gi")},
					},
				}},
			},
		},
	}
}

// HAMi v2.10.0's device plugin wrote this annotation, over a substitute driver.
func TestWhatHAMisPluginRegistered(t *testing.T) {
	const uuid = "GPU-11111111-1111-1111-1111-111111111111"
	node := nodeWith(`[{"id":"`+uuid+`","count":10,"devmem":32768,"devcore":100,`+
		`"type":"NVIDIA-Haruspex emulated GPU","mode":"hami-core","health":true}]`, hami.GPU)
	NewWithT(t).Expect(detect(t.Context(), fake.NewClientset(node))).
		To(ConsistOf(And(HaveField("Provider", HAMi), HaveField("UUID", uuid), HaveField("MemoryMiB", int64(32768)))))
}

func TestHAMiIsDetected(t *testing.T) {
	g := NewWithT(t)
	for _, annotation := range []string{registered, registeredBefore} {
		g.Expect(detect(t.Context(), fake.NewClientset(nodeWith(annotation, hami.GPU)))).To(ConsistOf(
			Card{
				Provider:     HAMi,
				Node:         "worker",
				Model:        "NVIDIA A10",
				UUID:         "GPU-good",
				MemoryMiB:    23028,
				SharesMemory: true,
				SharesCores:  true,
			}))
	}
	g.Expect(detect(t.Context(), fake.NewClientset(nodeWith(registered)))).
		To(BeEmpty(), "HAMi was removed, and left its annotation")
	for _, garbled := range []string{"[{", "GPU-a,10:", "GPU-a,10,much,100,T4,0,true:"} {
		g.Expect(detect(t.Context(), fake.NewClientset(nodeWith(garbled, hami.GPU)))).Error().
			To(MatchError(ContainSubstring("cannot be read")))
	}
}

// outcome says what a route's needs come to: the add-on that they install, or else the kind of skip, or else "met".
func outcome(ctx context.Context, t *testing.T, r Route, objects ...kruntime.Object) string {
	t.Helper()
	client := fake.NewClientset(objects...)
	for _, needed := range r.Needs()[1:] {
		if needed.WantsAddOn() && session.From(ctx).Existing == nil {
			present, err := needed.Present(ctx, client)
			NewWithT(t).Expect(err).To(Succeed())
			if !present {
				return needed.AddOn
			}
		}
		if needed.Check != nil {
			missing, err := needed.Check(ctx, need.Cluster{Client: client})
			if err != nil {
				return "inconclusive: " + err.Error()
			}
			if missing != nil && missing.NotApplicable {
				return "not-applicable"
			}
			if missing != nil {
				return "not-checked"
			}
		}
	}
	return "met"
}

func TestOnlyAutoFallsBack(t *testing.T) {
	t.Cleanup(func() { *chosen = auto })
	clusters := map[string][]kruntime.Object{
		"bare":     {nodeWith("")},
		"hami":     {nodeWith(registered, hami.GPU)},
		"dra":      append(driver("gpu.nvidia.com", false), nodeWith("")),
		"emulator": append(driver(emulator.GPUDriver, true), nodeWith("", emulator.CardResource, hami.GPU, hami.Memory)),
	}
	for _, c := range [][4]string{
		{"auto", "bare", emulator.DevicePlugin, emulator.DRA},
		{"auto", "hami", "met", emulator.DRA},
		{"auto", "dra", "met", "met"},
		{"hami", "bare", "not-checked", "not-applicable"},
		{"hami", "emulator", "not-checked", "not-applicable"},
		{"hami", "hami", "met", "not-applicable"},
		{"dra", "emulator", "not-checked", "not-checked"},
		{"dra", "hami", "not-checked", "not-checked"},
		{"dra", "dra", "met", "met"},
		{"emulated-dra", "dra", emulator.DRA, emulator.DRA},
	} {
		*chosen = c[0]
		anyProvider := outcome(t.Context(), t, AnyProvider, clusters[c[1]]...)
		throughDRA := outcome(t.Context(), t, ThroughDRA, clusters[c[1]]...)
		NewWithT(t).Expect([]string{anyProvider, throughDRA}).To(Equal(c[2:]), "--gpu %s on %s", c[0], c[1])
	}
}

func TestAForbiddenListIsNotAnAbsentGPU(t *testing.T) {
	client := fake.NewClientset(nodeWith(""))
	client.PrependReactor("list", "deviceclasses", func(clienttesting.Action) (bool, kruntime.Object, error) {
		return true, nil, apierrors.NewForbidden(resourceapi.Resource("deviceclasses"), "", errors.New("no role"))
	})
	NewWithT(t).Expect(detect(t.Context(), client)).Error().To(MatchError(ContainSubstring("forbidden")))
}

func TestOnlyAFullCardCountsAsTheCause(t *testing.T) {
	for _, c := range []struct {
		provider        Provider
		reason, message string
		full            bool
	}{
		{HAMi, "FilteringFailed", "1 nodes CardInsufficientMemory(worker)", true},
		{HAMi, "FailedScheduling", "node worker has been locked within 5m0s: node lock contention", false},
		{
			HAMi,
			"FailedScheduling",
			"0/2 nodes are available: 1 1/1 CardInsufficientMemory, 1 node(s) had untolerated taint(s).",
			true,
		},
		{HAMi, "FilteringFailed", "no available node, 1 nodes do not meet", false},
		{HAMi, "FilteringFailed", "1 nodes CardNotHealth(worker)", false},
		{HAMi, "FilteringFailed", "1 nodes CardInsufficientCore(worker)", false},
		// The default scheduler has the pod, so HAMi's webhook missed it.
		{HAMi, "FailedScheduling", "0/2 nodes are available: 2 Insufficient nvidia.com/gpumem.", false},
		{Emulated, "FailedScheduling", "0/2 nodes are available: 2 Insufficient nvidia.com/gpumem.", true},
		{Emulated, "FailedScheduling", "0/2 nodes are available: 2 Insufficient nvidia.com/gpumem-percentage.", false},
		{DRA, "FailedScheduling", "0/2 nodes are available: 1 cannot allocate all claims.", true},
		{DRA, "FailedScheduling", "0/2 nodes are available: 1 Insufficient cpu.", false},
	} {
		refusals := refusalsIn([]corev1.Event{{Reason: c.reason, Message: c.message}})
		held, err := Placement{Refusals: refusals}.HeldFor(Card{Provider: c.provider}.IsFull)
		NewWithT(t).Expect([]bool{held, err == nil}).To(HaveEach(c.full), c.message)
	}
}

func TestAStandInIsNeverCalledHAMi(t *testing.T) {
	g := NewWithT(t)
	card := Card{Provider: HAMi, Model: "NVIDIA A10"}
	g.Expect(card.String()).To(Equal("NVIDIA A10 under HAMi"))
	card.StandInSeen = true
	g.Expect(card.IsEmulated()).To(BeTrue())
	g.Expect(card.String()).To(Equal("an emulated GPU"))
}

func TestOnlyKnownCausesAreRecorded(t *testing.T) {
	NewWithT(t).Expect(refusalsIn([]corev1.Event{
		{Reason: "FailedMount", Message: `secret "MARK" not found`},
		{Reason: "FailedScheduling", Message: "1 Insufficient nvidia.com/gpu.memory. untolerated taint {a: MARK}"},
	})).To(Equal([]Refusal{{"FailedScheduling", "Insufficient nvidia.com/gpu.memory, untolerated taint"}}))
}

func TestTheGPUsRuntimeClassesAreFound(t *testing.T) {
	g := NewWithT(t)
	var all []nodev1.RuntimeClass
	for _, c := range [][2]string{{"gvisor", "runsc"}, {"gpu", "nvidia"}, {"cdi", "nvidia-cdi"}, {"own", "vendor"}} {
		all = append(all, nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: c[0]}, Handler: c[1]})
	}
	g.Expect(gpuRuntimeClasses(nil, all, nil)).To(ConsistOf("gpu"))
	g.Expect(gpuRuntimeClasses(new("own"), all, nil)).To(ConsistOf("gpu", "own"))
	g.Expect(gpuRuntimeClasses(nil, all, []corev1.NodeRuntimeHandler{{Name: "runsc"}, {Name: "nvidia-cdi"}})).
		To(ConsistOf("cdi"))
}
