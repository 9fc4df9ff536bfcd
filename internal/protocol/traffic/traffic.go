// Package traffic defines the messages of the test model server and of its clients.
// The program is in fixtures/serving. Aim it only at servers and gateways that lead to the run's own pods.
package traffic

import (
	"net/http"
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
}

// The headers of a server's reply.
const (
	BackendHeader = "Haruspex-Backend"
	// SawHeader has the host and path as they arrived.
	SawHeader = "Haruspex-Saw"
)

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
}

// Request is one HTTP request. It is fit to be evidence.
type Request struct {
	TLS    bool   `json:"tls,omitempty"`
	Method string `json:"method,omitempty"`
	Host   string `json:"host"`
	// Path may have a query.
	Path   string      `json:"path"`
	Header http.Header `json:"header,omitempty"`
}

// Reply is one way in which a request was answered. It is fit to be evidence.
type Reply struct {
	Status int `json:"status"`
	// Backend and Saw are set if a server of ours answered.
	Backend  string `json:"backend,omitempty"`
	Saw      string `json:"saw,omitempty"`
	Location string `json:"location,omitempty"`
	Count    int    `json:"count"`
	// Error says why the first of these got no answer.
	Error string `json:"error,omitempty"`
}

// Fetch has vegeta send each request Repeat times, and follow no redirect. It returns the different replies to each.
// A request that gets no answer has status 0. The most is 20,000 in all, at 500 a second.
type Fetch struct {
	// Address has no port: that is 80 or 443.
	Address  string
	Requests []Request
	Repeat   int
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
func (Fetch) Op() probe.Op[[][]Reply] { return "fetch" }

// Op implements probe.Request.
func (Call) Op() probe.Op[Called] { return "call" }

// IsLike reports whether two replies differ in nothing but their counts and errors.
func (r Reply) IsLike(other Reply) bool {
	r.Count, r.Error = other.Count, other.Error
	return r == other
}
