package probe

import "time"

// First arguments for the probe that make it a workload of some kind.
const (
	// Stubborn is Idle, but ignores SIGTERM.
	Stubborn = "stubborn"
	// Perform follows the Script in ScriptVariable each time that it gets Signal's signal, and then prints a Response.
	Perform = "perform"
)

// ScriptVariable holds a Script as JSON.
const ScriptVariable = "HARUSPEX_SCRIPT"

// Script is what a stand-in for an AI agent does.
type Script struct {
	// Run has names in Scratch. Each is made a link to the probe, and started.
	Run []string
	// Send has tokens to send.
	Send []Attempt
	// Rename has it rename a file of its own, a system call that nothing else here makes.
	Rename bool
}

// Kernel is the kernel that answers a process's system calls.
type Kernel struct {
	Release string `json:"release"`
	// Version has the build's number and date.
	Version string `json:"version"`
}

// ReadKernel asks uname.
type ReadKernel struct{}

// Count returns how many processes have Marker as their last argument.
type Count struct{ Marker string }

// Hog writes to that much memory, and returns how much it then holds. The most is 1 GiB.
type Hog struct{ MiB int }

// Spin keeps one core busy. The most is a minute.
type Spin struct{ For time.Duration }

// PodUsage reads a pod's cgroup from the node.
type PodUsage struct{ UID string }

// Usage is what a pod's cgroup has been charged, as of a moment on the node's clock.
type Usage struct {
	At  time.Time
	CPU time.Duration
}

// Op implements Request.
func (ReadKernel) Op() Op[Kernel] { return "read-kernel" }

// Op implements Request.
func (Count) Op() Op[int] { return "count" }

// Op implements Request.
func (Hog) Op() Op[int] { return "hog" }

// Op implements Request.
func (Spin) Op() Op[Done] { return "spin" }

// Op implements Request.
func (PodUsage) Op() Op[Usage] { return "pod-usage" }
