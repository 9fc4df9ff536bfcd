// Package emulator names the parts of the emulated GPUs. The program is in fixtures/gpuemulator,
// and its substitute for the driver library in fixtures/libcuda.
package emulator

// Namespace holds a DaemonSet for each add-on.
const Namespace = "haruspex-emulator"

// The add-ons. Each is also its DaemonSet's name, the program's mode, and a folder under Root.
const (
	DevicePlugin = "emulated-gpus"
	DRA          = "emulated-dra"
)

// The add-on that serves the cards' metrics. Exporter is also its DaemonSet, its Service and the program's mode.
const (
	Exporter          = "emulated-exporter"
	ExporterNamespace = "haruspex-exporter"
	// Live and Frozen are its second argument. Frozen repeats its first reading, for a sabotage.
	Live   = "live"
	Frozen = "frozen"
)

// Root is the emulator's folder on a node.
const Root = "/var/lib/haruspex-emulator"

// The files of an add-on's folder, and where a container gets them.
const (
	Library       = "libcuda.so.1"
	LibraryInside = "/usr/lib/libcuda.so.1"
	NVMLInside    = "/usr/lib/libnvidia-ml.so.1"
	FirstCard     = "gpu-0"
	SecondCard    = "gpu-1"
	CardInside    = "/dev/nvidia0"
	NPUInside     = "/dev/accel/accel0"
)

// The DRA drivers. Each has a DeviceClass of its name.
const (
	GPUDriver = "gpu.emulated.haruspex.dev"
	NPUDriver = "npu.emulated.haruspex.dev"
	// MIGDriver has two slices of a card that is not offered whole.
	MIGDriver = "mig.emulated.haruspex.dev"
)

// CardResource is a resource that the device plugin offers beside HAMi's. It tells its nodes from real ones.
const CardResource = "haruspex.dev/emulated-gpu"

// Model is the name that the library gives every card.
const Model = "Haruspex emulated GPU"

// CardMiB is the size of every card.
const CardMiB = 32 << 10

// SliceMiB is the size of every MIG slice.
const SliceMiB = CardMiB / 4

// Leak is a switch that breaks the emulator, for sabotages. It is the program's second argument.
type Leak string

// The switches.
const (
	Sound Leak = "none"
	// IgnoresLimit gives every share the whole card.
	IgnoresLimit Leak = "ignores-limit"
	// CountsPerProcess gives each process its pod's whole share.
	CountsPerProcess Leak = "counts-per-process"
	// Oversells offers more memory than a card has.
	Oversells Leak = "oversells"
	// RootOnly lets only the node's root open a card.
	RootOnly Leak = "root-only"
	// CountsOnlyPlain leaves every allocator but cuMemAlloc out of the books.
	CountsOnlyPlain Leak = "counts-only-plain"
	// KeepsData starts each new block with what began the block that was last freed.
	KeepsData Leak = "keeps-data"
	// SharesFaults has one process's faulty kernel break every process on the card.
	SharesFaults Leak = "shares-faults"
	// KeepsDeadMemory never frees what a process held when it died.
	KeepsDeadMemory Leak = "keeps-dead-memory"
	// LimitsFirstCard is IgnoresLimit on every card but a node's first.
	LimitsFirstCard Leak = "limits-first-card"
)

// OfferedMiB is the size of a card as the scheduler is told it.
func (l Leak) OfferedMiB() int64 {
	if l == Oversells {
		return CardMiB * 5 / 4
	}
	return CardMiB
}
