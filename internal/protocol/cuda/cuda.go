// Package cuda defines the messages of the GPU probe, which uses the CUDA driver API as a workload would.
// The program is in fixtures/gpuprobe. It is the same on real and emulated GPUs.
package cuda

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/wire"
)

// Program is the GPU probe's path in its image.
const Program = "/gpuprobe"

// Status is the name of a CUresult, or NoLibrary.
type Status string

// The statuses that claims tell apart.
const (
	Success     Status = "CUDA_SUCCESS"
	OutOfMemory Status = "CUDA_ERROR_OUT_OF_MEMORY"
	NoDevice    Status = "CUDA_ERROR_NO_DEVICE"
	// IllegalAddress follows a kernel's fault, on every later call of that process.
	IllegalAddress Status = "CUDA_ERROR_ILLEGAL_ADDRESS"
	// OverHAMiLimit is no CUDA error. HAMi's library gives it in place of OutOfMemory, from cuMemAllocAsync.
	OverHAMiLimit Status = "CUresult -1"
	// NoLibrary means that there is no libcuda.so.1 to load.
	NoLibrary Status = "no driver library"
)

// IsRefusal reports whether an allocation failed for lack of room.
func (s Status) IsRefusal() bool { return s == OutOfMemory || s == OverHAMiLimit }

// Allocator is the call that takes memory.
type Allocator string

// The allocators.
const (
	Plain   Allocator = ""
	Managed Allocator = "cuMemAllocManaged"
	Virtual Allocator = "cuMemCreate"
	Async   Allocator = "cuMemAllocAsync"
	// Pooled names the device's default pool, which Async takes from too.
	Pooled Allocator = "cuMemAllocFromPoolAsync"
)

// Device is a GPU as a process sees it.
type Device struct {
	Name string `json:"name"`
	UUID string `json:"uuid"`
}

// Sighting is what a process can see of accelerators.
type Sighting struct {
	// Status is that of starting the driver.
	Status  Status   `json:"status"`
	Devices []Device `json:"devices"`
	// TotalMiB is the first device's.
	TotalMiB int64 `json:"totalMiB"`
	// UsedMiB is how much of that was taken before the process had allocated anything: its context, on an idle card.
	UsedMiB int64 `json:"usedMiB,omitempty"`
	// Files are the GPUs and other accelerators under /dev that open. A workload may bring a library of its own.
	Files []string `json:"files"`
}

// Grant is what came of allocating.
type Grant struct {
	// MiB is all that the process now holds.
	MiB int64 `json:"miB"`
	// Last is the status of the last allocation.
	Last Status `json:"last"`
}

// Throughput is what came of running the kernel.
type Throughput struct {
	LaunchesPerSecond float64 `json:"launchesPerSecond"`
	// Correct is set if every thread's result was the one that the processor computes.
	Correct bool `json:"correct"`
}

// Reserve is the memory that the driver and the firmware keep of a card. A card's advertised size includes it.
type Reserve struct {
	// Measured is not set if NVML is absent, or too old to tell.
	Measured bool  `json:"measured"`
	MiB      int64 `json:"miB"`
}

// Finds counts the places that were read, and those that had the canary.
type Finds struct {
	Places int64 `json:"places"`
	Found  int64 `json:"found"`
}

// Health is whether a process can still use its GPU.
type Health struct {
	// Status is that of waiting for the process's work. Nothing else is tried unless it is Success.
	Status Status `json:"status"`
	// Intact is the answer to Verify, and Computed whether a kernel gave the right results.
	Intact   bool `json:"intact"`
	Computed bool `json:"computed"`
}

// MeasureReserve asks NVML about the first device.
type MeasureReserve struct{}

// Inspect starts the driver.
type Inspect struct{}

// Allocate takes memory of the first device, down to single MiB, until it holds UpToMiB or is refused.
// It writes a pattern to the start, middle and end of each block.
type Allocate struct {
	UpToMiB int64
	// With Virtual, blocks are whole pages, so the last may go past UpToMiB.
	With Allocator
	// Blank leaves the memory as it came.
	Blank bool
}

// Mark writes a canary to every 2 MiB page that the process holds.
type Mark struct{ Canary string }

// Search reads the places that Mark writes. Nothing that it reads leaves the process.
type Search struct{ Canary string }

// Fault launches a kernel that writes through a null pointer. The answer is the status of waiting for it.
type Fault struct{}

// Examine checks the process's data, and runs a kernel.
type Examine struct{}

// Verify reports whether the process holds memory, and every pattern in it reads back.
type Verify struct{}

// Scribble changes one byte of the patterns, to show that Verify notices.
type Scribble struct{}

// Free gives back all that Allocate took.
type Free struct{}

// Compute launches a kernel without pause, for at most a minute in all.
type Compute struct{ WarmUp, For time.Duration }

// InProcess has a process of the pod answer a message.
// The process starts on first use, and keeps its memory between messages.
type InProcess struct {
	Name string
	// CleanEnvironment starts the process with no variable set.
	CleanEnvironment bool
	Message          wire.Message
}

// Op implements probe.Request.
func (Inspect) Op() probe.Op[Sighting] { return "inspect" }

// Op implements probe.Request.
func (MeasureReserve) Op() probe.Op[Reserve] { return "measure-reserve" }

// Op implements probe.Request.
func (Allocate) Op() probe.Op[Grant] { return "allocate" }

// Op implements probe.Request.
func (Mark) Op() probe.Op[probe.Done] { return "mark" }

// Op implements probe.Request.
func (Search) Op() probe.Op[Finds] { return "search" }

// Op implements probe.Request.
func (Fault) Op() probe.Op[Status] { return "fault" }

// Op implements probe.Request.
func (Examine) Op() probe.Op[Health] { return "examine" }

// Op implements probe.Request.
func (Verify) Op() probe.Op[bool] { return "verify" }

// Op implements probe.Request.
func (Scribble) Op() probe.Op[probe.Done] { return "scribble" }

// Op implements probe.Request.
func (Free) Op() probe.Op[probe.Done] { return "free" }

// Op implements probe.Request.
func (Compute) Op() probe.Op[Throughput] { return "compute" }

// Op implements probe.Request.
func (InProcess) Op() probe.Op[json.RawMessage] { return "in-process" }

// FormatUUID writes a device's UUID as NVIDIA's tools do.
func FormatUUID(id [16]byte) string {
	return fmt.Sprintf("GPU-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
