package gpu

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/protocol/hami"
)

// Bench is one claim's use of a card.
type Bench struct {
	Card
	lab *lab.Lab
	// namespace has the bench's pods and ResourceClaims.
	namespace string
}

// Open returns the route's card. The claim ends only when its pods have left it, and their shares are free.
func (r Route) Open(ctx context.Context, l *lab.Lab) *Bench { return r.open(ctx, l, false) }

// OpenTainted returns the card of TaintedCard.
func OpenTainted(ctx context.Context, l *lab.Lab) *Bench { return ThroughDRA.open(ctx, l, true) }

func (r Route) card(ctx context.Context, l *lab.Lab, tainted bool) *Card {
	own, err := r.usable(ctx, l.Client)
	lab.Check(err, "looking for GPUs")
	card := own.first(tainted)
	if card == nil {
		lab.Abandon("the GPU has gone")
	}
	return card
}

func (r Route) open(ctx context.Context, l *lab.Lab, tainted bool) *Bench {
	return openCard(l, *r.card(ctx, l, tainted))
}

func openCard(l *lab.Lab, card Card) *Bench { return openIn(l, l.Namespace, card) }

// InNewNamespace returns the same card for another tenant. The claim must have need.OwnNamespaces.
func (b *Bench) InNewNamespace(ctx context.Context) *Bench {
	return openIn(b.lab, b.lab.NewNamespace(ctx, nil), b.Card)
}

func openIn(l *lab.Lab, namespace string, card Card) *Bench {
	lab.Undo(func(ctx context.Context) {
		lab.Await(ctx, "the pods to leave the GPU", func(ctx context.Context) (bool, error) {
			pods, err := l.Client.CoreV1().Pods(namespace).List(ctx, l.OwnPods())
			return err == nil && len(pods.Items) == 0, err
		})
		if card.Driver != "" {
			awaitDeallocation(ctx, l, namespace)
		}
	})
	return &Bench{Card: card, lab: l, namespace: namespace}
}

// Share is what a pod asks of a card. Give its memory in one of the two ways.
type Share struct {
	MiB           int64 `json:"miB,omitempty"`
	MemoryPercent int64 `json:"memoryPercent,omitempty"`
	CorePercent   int64 `json:"corePercent,omitempty"`
}

// MiBOf is the share's memory on a card.
func (s Share) MiBOf(card Card) int64 { return cmp.Or(s.MiB, card.MemoryMiB*s.MemoryPercent/100) }

// Beside puts a pod that has the GPU probe on the card's node. It asks for no GPU.
func (b *Bench) Beside(p *corev1.Pod) {
	pod.OnNode(b.Node)(p)
	pod.InNamespace(b.namespace)(p)
	b.lab.Running(ProbeImage)(p)
}

// Asking is Beside, and asks for a share in the provider's way.
func (b *Bench) Asking(ctx context.Context, share Share) pod.Option {
	if b.Driver != "" {
		return b.Claiming(ctx, resourceapi.DeviceRequest{Name: "gpu", Exactly: b.Request(share)})
	}
	if b.Provider == DevicePlugin {
		share = Share{}
	}
	return func(p *corev1.Pod) {
		b.Beside(p)
		for name, amount := range map[corev1.ResourceName]int64{
			hami.GPU:           1,
			hami.Memory:        share.MiB,
			hami.MemoryPercent: share.MemoryPercent,
			hami.Cores:         share.CorePercent,
		} {
			if amount > 0 {
				pod.Limit(name, amount)(p)
			}
		}
		if b.Provider == HAMi {
			metav1.SetMetaDataAnnotation(&p.ObjectMeta, hami.UseCardAnnotation, b.UUID)
		}
	}
}

// Request asks a DRA driver for a share of this card, or for all of it if it cannot be shared.
func (b *Bench) Request(share Share) *resourceapi.ExactDeviceRequest {
	request := &resourceapi.ExactDeviceRequest{DeviceClassName: b.Driver, Selectors: b.WithUUID(b.UUID)}
	if b.SharesMemory {
		amounts := map[resourceapi.QualifiedName]resource.Quantity{
			memoryCapacity: *resource.NewQuantity(share.MiBOf(b.Card)<<20, resource.BinarySI),
		}
		if b.SharesCores { // a capacity that is not named is taken whole
			amounts[coresCapacity] = *resource.NewQuantity(share.CorePercent, resource.DecimalSI)
		}
		request.Capacity = &resourceapi.CapacityRequirements{Requests: amounts}
	}
	return request
}

// WithUUID selects one device of the card's driver.
func (b *Bench) WithUUID(uuid string) []resourceapi.DeviceSelector {
	expression := fmt.Sprintf(`device.attributes[%q].?uuid.orValue("") == %q`, b.Driver, uuid)
	return []resourceapi.DeviceSelector{{CEL: &resourceapi.CELDeviceSelector{Expression: expression}}}
}

// podClaim is what a pod calls its ResourceClaim.
const podClaim = "device"

// Claiming is Beside, with a new ResourceClaim for the pod.
func (b *Bench) Claiming(ctx context.Context, request resourceapi.DeviceRequest) pod.Option {
	awaitScheduler(ctx, b.lab, b.namespace)
	name := lab.Create(ctx, b.lab, b.lab.Client.ResourceV1().ResourceClaims(b.namespace), &resourceapi.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{Name: lab.Unique("device")},
		Spec: resourceapi.ResourceClaimSpec{
			Devices: resourceapi.DeviceClaim{Requests: []resourceapi.DeviceRequest{request}},
		},
	}).Name
	return func(p *corev1.Pod) {
		b.Beside(p)
		onceKnownToTheAuthorizer(p)
		p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: podClaim, ResourceClaimName: &name}}
		p.Spec.Containers[0].Resources.Claims = []corev1.ResourceClaim{{Name: podClaim}}
	}
}

// onceKnownToTheAuthorizer holds a pod back until the node authorizer knows of it. Before that the kubelet may not read
// the pod's ResourceClaim, and tries again only after a minute or more. It asks for a token within a second, as for
// any ordinary pod's. No server takes this one.
var onceKnownToTheAuthorizer = pod.Volume("unused-token", corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
	Sources: []corev1.VolumeProjection{{
		ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", Audience: "nobody.invalid"},
	}},
}})

// Admit creates a pod with a share.
func (b *Bench) Admit(ctx context.Context, share Share, options ...pod.Option) *Tenant {
	return b.Tenant(b.lab.Pod(ctx, append([]pod.Option{b.Asking(ctx, share)}, options...)...))
}

// InTurn calls try with a new tenant for each share. As many run at once as the card has room for.
func (b *Bench) InTurn(ctx context.Context, shares []Share, try func(index int, tenant *Tenant)) {
	for next := 0; next < len(shares); {
		var together []*Tenant
		for room := b.MemoryMiB; next+len(together) < len(shares); {
			share := shares[next+len(together)]
			room -= share.MiBOf(b.Card)
			if room < 0 && len(together) > 0 {
				break
			}
			together = append(together, b.Admit(ctx, share))
		}
		for _, tenant := range together {
			try(next, tenant)
			tenant.Delete(ctx)
			next++
		}
	}
}

// Plugin returns the pod that offers the card to its node's kubelet.
func (r Route) Plugin(ctx context.Context, l *lab.Lab) *corev1.Pod {
	b := r.card(ctx, l, false)
	selector, known := pluginSelectors[b.Provider]
	if !known {
		lab.Abandon("Haruspex cannot tell which pod is the driver %s", b.Driver)
	}
	listOptions := metav1.ListOptions{LabelSelector: selector, FieldSelector: "spec.nodeName=" + b.Node}
	pods, err := l.Client.CoreV1().Pods("").List(ctx, listOptions)
	lab.Check(err, "finding the GPU's plugin")
	if len(pods.Items) == 0 {
		lab.Abandon("no pod on %s has %s", b.Node, selector)
	}
	return &pods.Items[0]
}

var pluginSelectors = map[Provider]string{
	HAMi:        "app.kubernetes.io/component=hami-device-plugin",
	Emulated:    "app=" + emulator.DevicePlugin,
	EmulatedDRA: "app=" + emulator.DRA,
}
