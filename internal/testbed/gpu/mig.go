package gpu

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/protocol/hami"
)

const slicePrefix = "MIG-"

// sliceClass follows NVIDIA's driver gpu.nvidia.com, whose slices have the DeviceClass mig.nvidia.com.
func sliceClass(driver string) string {
	_, domain, _ := strings.Cut(driver, ".")
	return "mig." + domain
}

// migSurvey is what a cluster has of MIG.
type migSurvey struct {
	// usable are slices that a DRA driver publishes, by the UUID of their card.
	usable map[string]cards
	// unusable is set if there are real slices that the claim cannot ask for.
	unusable bool
}

func surveyMIG(ctx context.Context, client kubernetes.Interface) (migSurvey, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return migSurvey{}, err
	}
	classes, published, err := listDRA(ctx, client)
	found := migSurvey{usable: map[string]cards{}, unusable: slices.ContainsFunc(nodes.Items, offersSlices)}
	for _, slice := range published {
		for _, device := range slice.Spec.Devices {
			parent := device.Attributes["parentUUID"].StringValue
			if slice.Spec.NodeName == nil || parent == nil {
				continue
			}
			card := cardOf(slice.Spec, device)
			if card.Driver == emulator.MIGDriver {
				card.Provider = EmulatedDRA
			}
			hasClass := func(c resourceapi.DeviceClass) bool { return c.Name == sliceClass(card.Driver) }
			isItsNode := func(n corev1.Node) bool { return n.Name == card.Node && obstacle(ctx, &n) == "" }
			// A slice that the driver would make on demand has no UUID yet.
			if strings.HasPrefix(card.UUID, slicePrefix) && card.MemoryMiB > 0 && !card.Tainted &&
				slices.ContainsFunc(classes, hasClass) && slices.ContainsFunc(nodes.Items, isItsNode) {
				found.usable[*parent] = append(found.usable[*parent], card)
			} else if card.Provider.isReal() {
				found.unusable = true
			}
		}
	}
	return found, err
}

// offersSlices is true of NVIDIA's device plugin with either MIG strategy, and of HAMi.
func offersSlices(node corev1.Node) bool {
	for name, amount := range node.Status.Capacity {
		if strings.HasPrefix(string(name), "nvidia.com/mig-") && !amount.IsZero() {
			return true
		}
	}
	registered, _ := hami.ParseCards(node.Annotations[hami.RegisterAnnotation]) // the other claims report that
	return strings.Contains(node.Labels["nvidia.com/gpu.product"], "-MIG-") ||
		slices.ContainsFunc(registered, func(c hami.Card) bool { return c.Mode == "mig" })
}

// pick returns up to two slices of one card. With --gpu auto, emulated ones do not stand in for real ones.
func (m migSurvey) pick() cards {
	for _, provider := range ThroughDRA.providers() {
		if provider == EmulatedDRA && m.unusable && *chosen == auto {
			break
		}
		var best cards
		for _, parent := range slices.Sorted(maps.Keys(m.usable)) {
			if own := m.usable[parent].of(provider); len(own) > len(best) {
				best = own
			}
		}
		if len(best) > 0 {
			return best[:min(2, len(best))]
		}
	}
	return nil
}

// SliceNeeds are those of OpenSlices.
var SliceNeeds = []need.Need{
	ProbeImage, ThroughDRA.emulator("dra-driver-emulator", EmulatedDRA, emulator.DRA), hardware,
	{Name: "mig-slices", Check: func(ctx context.Context, cluster need.Cluster) (*need.Missing, error) {
		found, err := surveyMIG(ctx, cluster.Client)
		switch {
		case err != nil || len(found.pick()) > 0:
			return nil, err
		case found.unusable:
			return &need.Missing{
				Finding: "there are MIG slices, but no DRA driver publishes one with a uuid on a usable node",
				Supply:  "create the slices beforehand and offer them through DRA, or --skip this claim",
			}, nil
		default:
			return &need.Missing{Finding: "no GPU has MIG slices", Supply: "use one that has", NotApplicable: true}, nil
		}
	}},
	{Name: "idle-slices", Lane: "gpu", Consent: need.Intrusive},
}

// OpenSlices returns one MIG slice, or two of the same card.
func OpenSlices(ctx context.Context, l *lab.Lab) (benches []*Bench) {
	found, err := surveyMIG(ctx, l.Client)
	lab.Check(err, "looking for MIG slices")
	for _, slice := range found.pick() {
		benches = append(benches, openCard(l, slice))
	}
	return benches
}

// AdmitToSlice is Admit for a bench of OpenSlices.
func (b *Bench) AdmitToSlice(ctx context.Context) *Tenant {
	request := b.Request(Share{MiB: b.MemoryMiB})
	request.DeviceClassName = sliceClass(b.Driver)
	return b.Tenant(b.lab.Pod(ctx, b.Claiming(ctx, resourceapi.DeviceRequest{Name: "slice", Exactly: request})))
}
