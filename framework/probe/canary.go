package probe

import "time"

// Listen is a first argument for the probe. It runs a canary server, for TCP and UDP, on the ports in PortsVariable.
const Listen = "listen"

// PortsVariable holds port numbers, with spaces between them.
const PortsVariable = "HARUSPEX_PORTS"

// Protocol is how a token is sent.
type Protocol string

// The protocols.
const (
	TCP Protocol = "TCP"
	UDP Protocol = "UDP"
	// DNS asks the resolver at the address for a name that holds the token.
	DNS Protocol = "DNS"
)

// TimedOut is the Errno of an attempt that got no answer.
const TimedOut = "ETIMEDOUT"

// Attempt is one token for one canary. Aim it only at servers that the run started.
type Attempt struct {
	Protocol Protocol
	// Address is HOST:PORT. A name that does not resolve is no outcome, and ends the observation.
	Address string
	Token   string
}

// Send makes the attempts, many at once, and returns their outcomes in the same order.
type Send struct {
	Attempts []Attempt
	Patience time.Duration
}

// ReadLogs returns the tokens with a prefix that the canaries at these addresses have had.
type ReadLogs struct {
	Addresses []string
	Prefix    string
}

// Resolve reports whether a name has an address.
type Resolve struct{ Name string }

// Outlast sends Before over TCP, and keeps that connection while it opens new ones with Marker.
// As soon as a new one fails, it sends Fresh on another, and After on the first.
type Outlast struct {
	Address                      string
	Before, Marker, Fresh, After string
	// Patience is for each token, and Within for new connections to start failing.
	Patience, Within time.Duration
}

// Outlasted is what came of Outlast's tokens.
type Outlasted struct{ Before, Fresh, After Outcome }

// SkipQueue lets a node's forwarded packets past the rule that stands in for a policy agent's own. It is for sabotages.
type SkipQueue struct{ Undo bool }

// Op implements Request.
func (Send) Op() Op[[]Outcome] { return "send" }

// Op implements Request.
func (ReadLogs) Op() Op[[]string] { return "read-logs" }

// Op implements Request.
func (Resolve) Op() Op[bool] { return "resolve" }

// Op implements Request.
func (Outlast) Op() Op[Outlasted] { return "outlast" }

// Op implements Request.
func (SkipQueue) Op() Op[Done] { return "skip-queue" }
