// Package probe has the requests that a claim sends to the small program that runs in
// its pods and on the node. Each request has its own reply type, so no
// claim parses text. The program is in fixtures/probe.
package probe

import "context"

// Paths in the probe image.
const (
	Program = "/probe"
	// Scratch is a folder that every user may write to.
	Scratch = "/scratch"
)

// NodeRoot is the only folder on a node in which the agent makes or removes anything.
const NodeRoot = "/var/lib/haruspex"

// The probe's first argument.
const (
	// Idle, followed by a marker, waits to be found.
	Idle = "idle"
	// Pause, followed by a duration, waits that long and exits.
	Pause = "pause"
)

// Op names an operation whose reply is an R.
type Op[R any] string

// Request is something to ask of the probe.
type Request[R any] interface{ Op() Op[R] }

// Target is a place where the probe runs. If the probe cannot answer there, Exchange
// ends the observation and the claim is inconclusive; it never returns a made-up reply.
type Target interface {
	Exchange(ctx context.Context, op string, request, reply any)
}

// Ask sends a request and returns its reply.
func Ask[R any](ctx context.Context, target Target, request Request[R]) R {
	var reply R
	target.Exchange(ctx, string(request.Op()), request, &reply)
	return reply
}

// OnNode says how the agent enters the node.
type OnNode struct {
	// Dir is the working directory. It is entered as the node's root.
	Dir string `json:"dir,omitempty"`
	// AllNamespaces joins the node's network, IPC, UTS and cgroup namespaces, as well as its mounts and processes.
	AllNamespaces bool `json:"allNamespaces,omitempty"`
	// AsRootOf makes the request run as root of that process's user namespace, with all its capabilities.
	AsRootOf *Marked `json:"asRootOf,omitempty"`
}

// Outcome is the kernel's answer to one attempt. The zero value is neither success nor denial.
type Outcome struct {
	Succeeded bool `json:"succeeded"`
	// Errno is a name such as "EACCES".
	Errno string `json:"errno,omitempty"`
}

func (o Outcome) String() string {
	switch {
	case o.Succeeded && o.Errno == "":
		return "succeeded"
	case !o.Succeeded && o.Errno != "":
		return "failed with " + o.Errno
	default:
		return "has no outcome"
	}
}

// Done is the reply to a request that either works or ends the observation.
type Done struct{}
