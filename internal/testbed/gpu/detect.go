package gpu

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/protocol/hami"
	"github.com/haruspex/haruspex/internal/session"
)

// cards are all that a cluster advertises.
type cards []Card

func detect(ctx context.Context, client kubernetes.Interface) (found cards, err error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	usable := map[string]bool{}
	for _, node := range nodes.Items {
		usable[node.Name] = obstacle(ctx, &node) == ""
		if !usable[node.Name] {
			continue
		}
		own, err := cardsOfNode(node)
		if err != nil {
			return nil, fmt.Errorf("the node %s has a %s that cannot be read: %w", node.Name, hami.RegisterAnnotation, err)
		}
		found = append(found, own...)
	}
	published, err := cardsOfDrivers(ctx, client)
	return append(found, slices.DeleteFunc(published, func(c Card) bool { return !usable[c.Node] })...), err
}

// obstacle says why the run cannot use a node, or is "".
func obstacle(ctx context.Context, node *corev1.Node) string {
	switch run := session.From(ctx); {
	case !placement.IsReady(node):
		return "not ready"
	case node.Spec.Unschedulable:
		return "cordoned"
	case run.Existing != nil:
		return run.Nodes.Placement.Obstacle(node)
	default:
		return ""
	}
}

func cardsOfNode(node corev1.Node) (found cards, err error) {
	capacity := func(name corev1.ResourceName) int64 {
		return node.Status.Capacity.Name(name, resource.DecimalSI).Value()
	}
	if capacity(emulator.CardResource) > 0 {
		found = cards{{
			Provider:     Emulated,
			Node:         node.Name,
			Model:        emulator.Model,
			MemoryMiB:    capacity(hami.Memory),
			SharesMemory: true,
		}}
	}
	if len(found) == 0 && node.Annotations[hami.RegisterAnnotation] == "" {
		return wholeCards(node, int(capacity(hami.GPU))), nil
	}
	registered, err := hami.ParseCards(node.Annotations[hami.RegisterAnnotation])
	for _, c := range registered {
		// The annotation stays after HAMi is removed, and the resource does not.
		if c.IsShareable() && !c.IsCordoned(node.Annotations) && capacity(hami.GPU) > 0 {
			found = append(found, Card{
				Provider:     HAMi,
				Node:         node.Name,
				Model:        c.Model,
				UUID:         c.UUID,
				MemoryMiB:    c.MemoryMiB,
				SharesMemory: true,
				SharesCores:  true,
			})
		}
	}
	return found, err
}

// wholeCards goes by the labels of NVIDIA's feature discovery, since time-slicing offers one card as several.
func wholeCards(node corev1.Node, offered int) cards {
	if physical, err := strconv.Atoi(node.Labels["nvidia.com/gpu.count"]); err == nil && physical > 0 {
		offered = min(offered, physical)
	}
	card := Card{Provider: DevicePlugin, Node: node.Name, Model: cmp.Or(node.Labels["nvidia.com/gpu.product"], "a GPU")}
	return slices.Repeat(cards{card}, offered)
}

// listDRA returns nothing for a version that has no DRA.
func listDRA(
	ctx context.Context, client kubernetes.Interface,
) ([]resourceapi.DeviceClass, []resourceapi.ResourceSlice, error) {
	classes, err := client.ResourceV1().DeviceClasses().List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	published, err := client.ResourceV1().ResourceSlices().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, nil, err
	}
	return classes.Items, published.Items, nil
}

// cardsOfDrivers takes a device for a CUDA GPU if it has a memory capacity and a uuid of NVIDIA's form,
// and a DeviceClass has its driver's name.
func cardsOfDrivers(ctx context.Context, client kubernetes.Interface) (found cards, err error) {
	classes, published, err := listDRA(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, slice := range published {
		ofDriver := func(c resourceapi.DeviceClass) bool { return c.Name == slice.Spec.Driver }
		if slice.Spec.NodeName == nil || !slices.ContainsFunc(classes, ofDriver) {
			continue
		}
		for _, device := range slice.Spec.Devices {
			if card := cardOf(slice.Spec, device); card.isCUDA() {
				found = append(found, card)
			}
		}
	}
	return found, nil
}

func (c Card) isCUDA() bool { return strings.HasPrefix(c.UUID, "GPU-") && c.MemoryMiB > 0 }

// The capacities of a DRA device.
const memoryCapacity, coresCapacity = "memory", "cores"

func cardOf(slice resourceapi.ResourceSliceSpec, device resourceapi.Device) Card {
	text := func(name resourceapi.QualifiedName) string {
		return *cmp.Or(device.Attributes[name].StringValue, new(""))
	}
	memory, shared := device.Capacity[memoryCapacity].Value, *cmp.Or(device.AllowMultipleAllocations, new(false))
	_, hasCores := device.Capacity[coresCapacity]
	card := Card{
		Provider:  DRA,
		Driver:    slice.Driver,
		Node:      *slice.NodeName,
		Model:     cmp.Or(text("productName"), device.Name),
		UUID:      text("uuid"),
		MemoryMiB: memory.Value() >> 20, SharesMemory: shared, SharesCores: shared && hasCores,
		Tainted: slices.ContainsFunc(device.Taints, func(t resourceapi.DeviceTaint) bool {
			return t.Effect != resourceapi.DeviceTaintEffectNone
		}),
	}
	if slice.Driver == emulator.GPUDriver {
		card.Provider = EmulatedDRA
	}
	return card
}

// of returns a provider's cards, those that can be shared first.
func (all cards) of(provider Provider) cards {
	var shared, whole cards
	for _, c := range all {
		if c.Provider == provider && c.SharesMemory {
			shared = append(shared, c)
		} else if c.Provider == provider {
			whole = append(whole, c)
		}
	}
	return append(shared, whole...)
}

// first returns nil if no card is tainted as asked.
func (all cards) first(tainted bool) *Card {
	if at := slices.IndexFunc(all, func(c Card) bool { return c.Tainted == tainted }); at >= 0 {
		return &all[at]
	}
	return nil
}
