package canary

import "github.com/haruspex/haruspex/framework/probe"

// Locate asks the pod's resolver for a name's IPv4 address, or else its IPv6 address.
type Locate struct{ Name string }

// Location has no Address if the lookup failed. Absent then tells a resolver's "no such name" from its silence.
type Location struct {
	Address string
	Absent  bool
}

// Op implements probe.Request.
func (Locate) Op() probe.Op[Location] { return "locate" }
