package gpu

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
)

// siblingOf returns another card of the same node, or nil. A tainted one counts only if it is emulated.
func (all cards) siblingOf(index int) *Card {
	for i, c := range all {
		if i != index && c.Node == all[index].Node && (!c.Tainted || c.IsEmulated()) {
			return &all[i]
		}
	}
	return nil
}

// pair returns two cards of one node, or none.
func (all cards) pair() (first, second *Card) {
	for i := range all {
		if sibling := all.siblingOf(i); sibling != nil && !all[i].Tainted {
			return &all[i], sibling
		}
	}
	return nil, nil
}

// PairNeeds are those of OpenPair.
var PairNeeds = severalCards.Needs(need.Need{Name: "two-gpus", Check: severalCards.check(func(own cards) *need.Missing {
	if first, _ := own.pair(); first != nil {
		return nil
	}
	return &need.Missing{Finding: "no node has two usable GPUs", Supply: "add a node that has", NotApplicable: true}
})})

// OpenPair returns two cards of one node.
func OpenPair(ctx context.Context, l *lab.Lab) (first, second *Bench) {
	own, err := severalCards.usable(ctx, l.Client)
	lab.Check(err, "looking for GPUs")
	one, other := own.pair()
	if one == nil {
		lab.Abandon("a GPU has gone")
	}
	return openCard(l, *one), openCard(l, *other)
}

// AdmitDespiteTaint is Admit for the second card of a pair.
func (b *Bench) AdmitDespiteTaint(ctx context.Context, share Share) *Tenant {
	if !b.Tainted {
		return b.Admit(ctx, share)
	}
	request := b.Request(share)
	request.Tolerations = []resourceapi.DeviceToleration{{Operator: resourceapi.DeviceTolerationOpExists}}
	return b.Tenant(b.lab.Pod(ctx, b.Claiming(ctx, resourceapi.DeviceRequest{Name: "gpu", Exactly: request})))
}

// ReplicaNeeds are those of AskingEach, for two replicas.
var ReplicaNeeds = AnyCard.Needs(need.Need{
	Name:   "room-for-two",
	Rights: []need.Right{need.ToMake("resourceclaimtemplates.resource.k8s.io")},
	Check: AnyCard.check(func(own cards) *need.Missing {
		at := slices.IndexFunc(own, func(c Card) bool { return !c.Tainted })
		if at >= 0 && (own[at].SharesMemory || own.siblingOf(at) != nil) {
			return nil
		}
		return &need.Missing{
			Finding: "the GPU cannot be shared, and its node has no other",
			Supply:  "name a node that has two GPUs with --node-selector",
		}
	}),
})

// AskingEach is Asking for the template of a Deployment. Its pods may get any card of the node.
func (b *Bench) AskingEach(ctx context.Context, share Share) pod.Option {
	if b.Driver == "" {
		return b.Asking(ctx, share)
	}
	request := b.Request(share)
	request.Selectors = nil
	template := &resourceapi.ResourceClaimTemplate{ObjectMeta: metav1.ObjectMeta{Name: lab.Unique("device")}}
	template.Spec.Spec.Devices.Requests = []resourceapi.DeviceRequest{{Name: "gpu", Exactly: request}}
	b.lab.Label(&template.Spec.ObjectMeta)
	lab.Create(ctx, b.lab, b.lab.Client.ResourceV1().ResourceClaimTemplates(b.lab.Namespace), template)
	return func(p *corev1.Pod) {
		b.Beside(p)
		onceKnownToTheAuthorizer(p)
		p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: podClaim, ResourceClaimTemplateName: &template.Name}}
		p.Spec.Containers[0].Resources.Claims = []corev1.ResourceClaim{{Name: podClaim}}
	}
}
