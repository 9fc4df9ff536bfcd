package gpu

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/protocol/hami"
)

func TestAPlainDevicePluginServesOnlyClaimsThatTakeAWholeCard(t *testing.T) {
	g, plain := NewWithT(t), nodeWith("", hami.GPU)
	g.Expect(outcome(t.Context(), t, AnyCard, plain)).To(Equal("met"))
	g.Expect(AnyCard.usable(t.Context(), fake.NewClientset(plain))).To(HaveEach(HaveField("Provider", DevicePlugin)))
	g.Expect(AnyProvider.usable(t.Context(), fake.NewClientset(plain))).To(BeEmpty())
	emulated := nodeWith("", hami.GPU, emulator.CardResource)
	g.Expect(AnyCard.usable(t.Context(), fake.NewClientset(emulated))).To(ConsistOf(HaveField("Provider", Emulated)))
}

func TestAPairIsTwoPhysicalCardsOfOneNode(t *testing.T) {
	g := NewWithT(t)
	second := func(all cards) *Card {
		_, other := all.pair()
		return other
	}
	node := corev1.Node{}
	g.Expect(second(wholeCards(node, 2))).NotTo(BeNil())
	node.Labels = map[string]string{"nvidia.com/gpu.count": "1"}
	g.Expect(second(wholeCards(node, 4))).To(BeNil(), "time-slicing")
	g.Expect(second(cards{{Provider: DRA, Node: "a"}, {Provider: DRA, Node: "b"}})).To(BeNil())
	g.Expect(second(cards{{Provider: DRA}, {Provider: DRA, Tainted: true}})).To(BeNil(), "a real taint is respected")
	g.Expect(second(cards{{Node: "a"}, {Node: "b", Tainted: true}, {Node: "b"}})).To(HaveField("Tainted", true))
}
