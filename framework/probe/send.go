package probe

import "time"

// Protocol is how a token is sent.
type Protocol string

// The protocols.
const (
	TCP Protocol = "TCP"
	UDP Protocol = "UDP"
	// DNS asks the resolver at the address for a name that holds the token.
	DNS Protocol = "DNS"
	// TLS only shakes hands, and sends no token. It is for the cluster's API server, which is no canary.
	TLS Protocol = "TLS"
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

// Resolve reports whether a name has an address.
type Resolve struct{ Name string }

// Op implements Request.
func (Send) Op() Op[[]Outcome] { return "send" }

// Op implements Request.
func (Resolve) Op() Op[bool] { return "resolve" }
