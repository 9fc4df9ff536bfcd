package probe

import "time"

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

// Op implements Request.
func (ReadKernel) Op() Op[Kernel] { return "read-kernel" }

// Op implements Request.
func (Count) Op() Op[int] { return "count" }

// Op implements Request.
func (Hog) Op() Op[int] { return "hog" }

// Op implements Request.
func (Spin) Op() Op[Done] { return "spin" }
