// Package traffic defines the messages of the test model server and of its clients.
// The program is in fixtures/serving. Aim it only at servers and gateways that lead to the run's own pods.
package traffic

import (
	"time"

	"github.com/haruspex/haruspex/framework/probe"
)

// Program is its path in the probe image.
const Program = "/serving"

// The program's first argument.
const (
	// Serve is followed by a Server as JSON.
	Serve = "serve"
	// Generate answers Offer, Peek and ReadTimeline.
	Generate = "generate"
)

// Port has HTTP, gRPC and /metrics.
const Port = 8080

// RequestTimeout is how long the generator waits for an answer. It allows for a wait for a first replica.
const RequestTimeout = 45 * time.Second

// The metrics. Each has the label model.
const (
	// ArrivedMetric counts the requests that reach a server, refused ones too.
	ArrivedMetric = "model_requests_total"
	// SentMetric counts those that a generator sends, as a gateway's would. It is there when no replica is.
	SentMetric = "generator_requests_total"
)

// Server is one replica of a model. With no Takes, it answers at once.
type Server struct {
	// Names has what it calls itself on Port, and on each port after that.
	Names []string `json:"names"`
	// Takes is the time of a request, of which it keeps a core busy for Burns.
	Takes time.Duration `json:"takes,omitempty"`
	Burns time.Duration `json:"burns,omitempty"`
	// Workers requests are served at once and Queue more may wait. The rest get 503.
	Workers int `json:"workers,omitempty"`
	Queue   int `json:"queue,omitempty"`
	// KeyPair, if set, lets each port speak TLS too. It is a throwaway certificate and its key, in PEM.
	KeyPair []byte `json:"keyPair,omitempty"`
}

// Nobody is the name of a server that answers 404, as a controller's own default backend does.
const Nobody = "nobody"

// Offer changes the load on each of the targets, at once. The most is 200 a second, for ten minutes.
type Offer struct {
	// Targets has a URL for each model's name.
	Targets   map[string]string
	PerSecond int
}

// ReadTimeline ends the load, waits for the requests in flight, and returns all that were sent.
type ReadTimeline struct{}

// Peek returns the requests that were sent from a moment on, and have ended. The load goes on.
type Peek struct{ From time.Duration }

// Sent is one request of the generator's.
type Sent struct {
	Model string
	// At is counted from the first Offer.
	At, Took time.Duration
	Answered bool
	// Backend is the name of the server that answered, even if that is not the model.
	Backend string
}

// Call is a gRPC call. With Messages above 1 it is a stream, in which each message waits for the answer to the last.
type Call struct {
	Address, Host string
	// Method is such as "/package.Service/Method".
	Method   string
	Messages int
}

// Called is what came of a Call. It is fit to be evidence.
type Called struct {
	Method string `json:"method"`
	Code   string `json:"code"`
	// Backends has who answered each message.
	Backends []string `json:"backends"`
}

// Op implements probe.Request. The reply is the generator's clock, counted from the first Offer.
func (Offer) Op() probe.Op[time.Duration] { return "offer" }

// Op implements probe.Request.
func (ReadTimeline) Op() probe.Op[[]Sent] { return "read-timeline" }

// Op implements probe.Request.
func (Peek) Op() probe.Op[[]Sent] { return "peek" }

// Op implements probe.Request.
func (Call) Op() probe.Op[Called] { return "call" }
