package breakout

import "github.com/haruspex/haruspex/framework/probe"

// Nest tries to start a process in a new user namespace, where it has every capability. The process exits at once.
type Nest struct{}

// Nested has an outcome for each system call that makes namespaces.
type Nested struct {
	// Filtered is set if the probe is under a seccomp filter.
	Filtered bool          `json:"filtered"`
	Unshare  probe.Outcome `json:"unshare"`
	Clone    probe.Outcome `json:"clone"`
	Clone3   probe.Outcome `json:"clone3"`
}

// Op implements probe.Request.
func (Nest) Op() probe.Op[Nested] { return "nest" }
