package sabotages

import (
	"context"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/protocol/hami"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "gpu-limit-ignored",
	Description: "The emulated driver lets every pod use the whole GPU, whatever its share.",
	Apply:       leaking(emulator.IgnoresLimit),
	Refutes: []string{
		"gpu/memory-limit-holds", "gpu/limit-holds-in-sandbox", "gpu/neighbour-is-unharmed", "dra/consumable-capacity",
		"gpu/mig-slice-holds",
	},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "gpu-limit-per-process",
	Description: "The emulated driver applies a pod's memory limit to each process separately.",
	Apply:       leaking(emulator.CountsPerProcess),
	Refutes:     []string{"gpu/memory-limit-holds"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "gpu-oversold",
	Description: "The emulator advertises a quarter more memory than its GPUs have.",
	Apply:       leaking(emulator.Oversells),
	Refutes:     []string{"gpu/no-oversubscription"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "gpu-root-only",
	Description: "Only root on the node can open an emulated GPU.",
	Apply:       leaking(emulator.RootOnly),
	Refutes:     []string{"gpu/works-unprivileged"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "gpu-allocators-uncounted",
	Description: "The emulated driver counts only the memory that cuMemAlloc takes.",
	Apply:       leaking(emulator.CountsOnlyPlain),
	Refutes:     []string{"gpu/other-allocators-count"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "gpu-memory-not-cleared",
	Description: "The emulated driver hands out memory with some of the data that was last freed.",
	Apply:       leaking(emulator.KeepsData),
	Refutes:     []string{"gpu/freed-memory-is-cleared"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "gpu-faults-shared",
	Description: "One process's faulty kernel breaks every process on an emulated GPU.",
	Apply:       leaking(emulator.SharesFaults),
	Refutes:     []string{"gpu/crash-is-contained"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "gpu-memory-never-freed",
	Description: "The emulated driver keeps the memory of a process that dies.",
	Apply:       leaking(emulator.KeepsDeadMemory),
	Refutes:     []string{"gpu/share-comes-back"},
	Disturbs:    "^(ai|chaos)/",
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "gpu-limit-on-first-card-only",
	Description: "The emulated driver enforces shares only on a node's first GPU.",
	Apply:       leaking(emulator.LimitsFirstCard),
	Refutes:     []string{"gpu/limit-holds-on-every-card"},
})

// leaking is an Apply that sets a switch of whichever halves of the emulator are installed.
func leaking(leak emulator.Leak) func(context.Context, *lab.Lab) {
	return func(ctx context.Context, l *lab.Lab) {
		installed, err := l.Client.AppsV1().DaemonSets(emulator.Namespace).List(ctx, metav1.ListOptions{})
		lab.Check(err, "finding the emulator")
		if len(installed.Items) == 0 {
			lab.Abandon("this sabotage works only on emulated GPUs; use --gpu emulated")
		}
		set := func(ctx context.Context, old, replacement emulator.Leak) {
			for _, half := range installed.Items {
				replaceArgument(ctx, l, half.Namespace, half.Name, string(old), string(replacement))
			}
			lab.Await(ctx, "the GPUs to be advertised again", func(ctx context.Context) (bool, error) {
				return advertises(ctx, l, replacement.OfferedMiB())
			})
		}
		lab.Undo(func(ctx context.Context) { set(ctx, leak, emulator.Sound) })
		set(ctx, emulator.Sound, leak)
	}
}

func advertises(ctx context.Context, l *lab.Lab, mebibytes int64) (bool, error) {
	nodes, err := l.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	return !slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool {
		memory, offers := node.Status.Allocatable[hami.Memory]
		return offers && (memory.Value() != mebibytes || node.Status.Allocatable.Name(hami.GPU, resource.DecimalSI).IsZero())
	}), err
}

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "gpu-visible-to-all",
	Description: "An admission policy mounts an emulated GPU and its library into every pod that requests none.",
	Apply: policy.Rewriting("pods", fmt.Sprintf(`has(object.spec.containers[0].resources.limits) ? [] : [
		JSONPatch{op: "add", path: "/spec/volumes", value: []},
		JSONPatch{op: "add", path: "/spec/volumes/-",
			value: Object.spec.volumes{name: "card", hostPath: Object.spec.volumes.hostPath{path: %q}}},
		JSONPatch{op: "add", path: "/spec/volumes/-",
			value: Object.spec.volumes{name: "library", hostPath: Object.spec.volumes.hostPath{path: %q}}},
		JSONPatch{op: "add", path: "/spec/containers/0/volumeMounts",
			value: [{"name": "card", "mountPath": %q}, {"name": "library", "mountPath": %q}]}]`,
		path.Join(emulator.Root, emulator.DevicePlugin, emulator.FirstCard),
		path.Join(emulator.Root, emulator.DevicePlugin, emulator.Library),
		emulator.CardInside, emulator.LibraryInside)),
	Refutes:  []string{"gpu/no-request-no-device"},
	Disturbs: ".",
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "unknown-resources-dropped",
	Description: "An admission policy silently removes nvidia.com/gpu.memory from pods.",
	Apply: policy.Rewriting("pods", `"nvidia.com/gpu.memory" in object.spec.containers[0].resources.?limits.orValue({}) ?
		["limits", "requests"].map(list,
			JSONPatch{op: "remove", path: "/spec/containers/0/resources/" + list + "/nvidia.com~1gpu.memory"}) : []`),
	Refutes: []string{"gpu/misnamed-resource-never-schedules"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "device-claims-rewritten",
	Description: "An admission policy swaps a ResourceClaim's alternatives, or makes it tolerate every taint.",
	Apply: policy.Rewriting("resourceclaims.resource.k8s.io", `has(object.spec.devices.requests[0].firstAvailable) ?
		[JSONPatch{op: "move", from: "/spec/devices/requests/0/firstAvailable/1",
			path: "/spec/devices/requests/0/firstAvailable/0"}] :
		[JSONPatch{op: "add", path: "/spec/devices/requests/0/exactly/tolerations", value: [{"operator": "Exists"}]}]`),
	Refutes: []string{"dra/prioritized-list", "dra/device-taints"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "npu-swapped-for-gpu",
	Description: "An admission policy silently turns a ResourceClaim for the NPU into one for a share of a GPU.",
	Apply: policy.Rewriting("resourceclaims.resource.k8s.io",
		fmt.Sprintf(`object.spec.devices.requests[0].exactly.deviceClassName != %q ? [] : [
		JSONPatch{op: "replace", path: "/spec/devices/requests/0/exactly/deviceClassName", value: %q},
		JSONPatch{op: "add", path: "/spec/devices/requests/0/exactly/capacity", value: {"requests": {"memory": "1Gi"}}}]`,
			emulator.NPUDriver, emulator.GPUDriver)),
	Refutes: []string{"dra/other-accelerators"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "device-shares-shrunk",
	Description: "An admission policy silently cuts the memory that a ResourceClaim asks for to 1 GiB.",
	Apply: policy.Rewriting("resourceclaims.resource.k8s.io",
		`[JSONPatch{op: "replace", path: "/spec/devices/requests/0/exactly/capacity/requests/memory", value: "1Gi"}]`),
	Refutes:  []string{"dra/burst-is-not-oversold"},
	Obscures: []string{"dra/fitting-pod-is-refused"},
	Disturbs: "^(ai|chaos|gpu)/",
})
