package workload

import "github.com/haruspex/haruspex/framework/probe"

// Fork starts processes that sleep for a minute, and start none themselves. The most is 128.
// If one is refused, the others are ended.
type Fork struct{ Children int }

// Forked is how many were started, and the errno that stopped the rest.
type Forked struct {
	Started int    `json:"started"`
	Errno   string `json:"errno,omitempty"`
}

// Op implements probe.Request.
func (Fork) Op() probe.Op[Forked] { return "fork" }
