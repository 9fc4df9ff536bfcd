package workload

import "github.com/haruspex/haruspex/framework/probe"

// Fill writes a new file of that size. The most is 64 MiB.
type Fill struct {
	Path string
	MiB  int
}

// Filled is how much was written, and the errno that stopped the rest.
type Filled struct {
	MiB   int    `json:"writtenMiB"`
	Errno string `json:"errno,omitempty"`
}

// Op implements probe.Request.
func (Fill) Op() probe.Op[Filled] { return "fill" }
