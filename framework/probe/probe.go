// Package probe defines the messages of the small program that runs in every
// pod of ours and as the node agent. Each request has its own reply type, so no
// claim parses text. The program is in fixtures/probe.
package probe

import (
	"context"
	"encoding/json"
)

// Paths in the probe image.
const (
	Program = "/probe"
	// IDsProgram prints its own ids and does nothing else. It is the only program that is ever made setuid.
	IDsProgram = "/ids"
	// Scratch is a folder that every user may write to.
	Scratch = "/scratch"
)

// NodeRoot is the only folder on a node in which the agent makes or removes anything.
const NodeRoot = "/var/lib/haruspex"

// The probe's first argument.
const (
	// Idle, followed by a marker, waits to be found.
	Idle = "idle"
	// Agent, followed by a run's id, waits and then removes that run's folder from the node.
	Agent = "agent"
	// Pause, followed by a duration, waits that long and exits.
	Pause = "pause"
	// Do, followed by a Message, answers with a Response.
	Do = "do"
	// Converse, followed by a duration, answers each line of its input as Do would, until it is left waiting that long.
	Converse = "converse"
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

// Message is a request on the wire.
type Message struct {
	Op      string          `json:"op"`
	Request json.RawMessage `json:"request"`
	// OnNode asks the agent to do it in the node's mount namespace.
	OnNode *OnNode `json:"onNode,omitempty"`
}

// OnNode says how the agent enters the node.
type OnNode struct {
	// Dir is the working directory. It is entered as the node's root.
	Dir string `json:"dir,omitempty"`
	// AsRootOf makes the request run as root of that process's user namespace, with all its capabilities.
	AsRootOf *Marked `json:"asRootOf,omitempty"`
}

// Response is a reply on the wire. An Error means that the probe could not try;
// an attempt that was tried and denied is a Reply.
type Response struct {
	Reply json.RawMessage `json:"reply,omitempty"`
	Error string          `json:"error,omitempty"`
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
