package gpu

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/protocol/hami"
)

// trouble is why a provider that the cluster has offers no card to the claims.
type trouble struct {
	provider Provider
	cause    string
	// sound is set if the provider works, and the run cannot reach or use its cards. Otherwise it is broken.
	sound bool
}

func (t *trouble) Error() string {
	return fmt.Sprintf("the cluster has the GPU provider %s, but %s", t.provider, t.cause)
}

// usable returns the cards of the route's first provider that has one to use. With none, the error is a *trouble if a
// provider is there all the same. The emulator never takes the place of a real one that is in trouble.
func (r Route) usable(ctx context.Context, client kubernetes.Interface) (cards, error) {
	all, err := detect(ctx, client)
	if err != nil {
		return nil, err
	}
	var found *trouble
	for _, provider := range r.providers() {
		if found != nil && !provider.isReal() {
			break
		}
		if own := all.of(provider); own.first(false) != nil {
			return own, nil
		}
		if found == nil {
			if found, err = diagnose(ctx, client, provider); err != nil {
				return nil, err
			}
		}
	}
	if found != nil {
		return nil, found
	}
	return nil, nil
}

// diagnose is for a provider that has no usable card. It returns nil if there is no sign of that provider.
func diagnose(ctx context.Context, client kubernetes.Interface, provider Provider) (*trouble, error) {
	if provider == Emulated || provider == DevicePlugin {
		return nil, nil // its resource is its only sign
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	if provider == HAMi {
		return diagnoseHAMi(ctx, client, nodes.Items)
	}
	return diagnoseDriver(ctx, client, provider, nodes.Items)
}

// troubleOfNode returns nil for a node that the run can use.
func troubleOfNode(ctx context.Context, provider Provider, node *corev1.Node) *trouble {
	why := obstacle(ctx, node)
	if why == "" {
		return nil
	}
	return &trouble{provider, fmt.Sprintf("its node %s is %s", node.Name, why), placement.IsReady(node)}
}

func diagnoseHAMi(ctx context.Context, client kubernetes.Interface, nodes []corev1.Node) (*trouble, error) {
	for _, node := range nodes {
		annotation := node.Annotations[hami.RegisterAnnotation]
		// A kubelet keeps the resource of a plugin that has stopped, at zero.
		offered, known := node.Status.Capacity[hami.GPU]
		if annotation == "" || !known {
			continue
		}
		if t := troubleOfNode(ctx, HAMi, &node); t != nil {
			return t, nil
		}
		registered, _ := hami.ParseCards(annotation) // detect has read it
		switch {
		case offered.IsZero():
			cause := fmt.Sprintf("the node %s offers no %s; if HAMi was removed, remove its annotation %s too",
				node.Name, hami.GPU, hami.RegisterAnnotation)
			return &trouble{provider: HAMi, cause: cause}, nil
		case slices.ContainsFunc(registered, hami.Card.IsShareable): // and detect did not take it
			return &trouble{HAMi, "the usable cards of the node " + node.Name + " are in " + hami.CordonAnnotation, true}, nil
		case slices.ContainsFunc(registered, func(c hami.Card) bool { return c.Healthy }):
			return &trouble{HAMi, "no healthy card of the node " + node.Name + " is in the mode hami-core", true}, nil
		default:
			return &trouble{provider: HAMi, cause: "the node " + node.Name + " has no healthy card"}, nil
		}
	}
	// A plugin that never started has left nothing on its node.
	pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: pluginSelectors[HAMi]})
	if apierrors.IsForbidden(err) {
		return nil, nil // the right is too broad to demand, and no emulator is installed on such a cluster
	}
	if err != nil || len(pods.Items) == 0 {
		return nil, err
	}
	return &trouble{provider: HAMi, cause: "its device plugin has registered no card"}, nil
}

func diagnoseDriver(
	ctx context.Context, client kubernetes.Interface, provider Provider, nodes []corev1.Node,
) (*trouble, error) {
	classes, published, err := listDRA(ctx, client)
	if err != nil {
		return nil, err
	}
	// With nothing published, a name is all that tells a driver of GPUs from one of network cards.
	isOfGPUs := func(name string) bool {
		return strings.Contains(name, "gpu") && (name == emulator.GPUDriver) == (provider == EmulatedDRA)
	}
	var publishing []string
	for _, slice := range published {
		if t := troubleOfSlice(ctx, provider, slice.Spec, classes, nodes); t != nil {
			return t, nil
		}
		if isOfGPUs(slice.Spec.Driver) && len(slice.Spec.Devices) > 0 {
			publishing = append(publishing, slice.Spec.Driver)
		}
	}
	for _, driver := range publishing {
		if strings.Contains(driver, "nvidia") {
			return &trouble{provider, driver + " publishes no whole GPU with a uuid and a memory capacity", true}, nil
		}
	}
	for _, class := range classes {
		// Another maker's driver accounts for classes of any name, except NVIDIA's.
		if isOfGPUs(class.Name) && (len(publishing) == 0 || strings.Contains(class.Name, "nvidia")) {
			return &trouble{provider: provider, cause: "nothing is published for the DeviceClass " + class.Name}, nil
		}
	}
	return nil, nil
}

// troubleOfSlice says why detect did not take a slice's GPUs. It returns nil for a slice that has none.
func troubleOfSlice(
	ctx context.Context, provider Provider,
	slice resourceapi.ResourceSliceSpec, classes []resourceapi.DeviceClass, nodes []corev1.Node,
) *trouble {
	if slice.NodeName == nil || !slices.ContainsFunc(slice.Devices, func(d resourceapi.Device) bool {
		card := cardOf(slice, d)
		return card.isCUDA() && card.Provider == provider
	}) {
		return nil
	}
	if !slices.ContainsFunc(classes, func(c resourceapi.DeviceClass) bool { return c.Name == slice.Driver }) {
		return &trouble{provider: provider, cause: "there is no DeviceClass " + slice.Driver}
	}
	at := slices.IndexFunc(nodes, func(node corev1.Node) bool { return node.Name == *slice.NodeName })
	if at < 0 {
		return &trouble{provider: provider, cause: "its node " + *slice.NodeName + " has gone"}
	}
	if t := troubleOfNode(ctx, provider, &nodes[at]); t != nil {
		return t
	}
	return &trouble{provider: provider, cause: slice.Driver + " has tainted all the GPUs of " + *slice.NodeName}
}
