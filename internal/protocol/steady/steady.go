// Package steady defines the load of `check resilience`. The program is in fixtures/serving.
//
// It takes its settings as an argument and answers in its log, so a run needs no right to exec in the user's namespace.
package steady

import "time"

// Mode is the program's first argument. The second is a Load as JSON.
const Mode = "steady"

// The bounds of a load. Each request has a connection of its own, and a higher rate would use up the client's ports.
const (
	MaxPerSecond = 400
	MaxDuration  = time.Hour
)

// ReportEvery is how often the program prints a Batch, even an empty one.
const ReportEvery = 200 * time.Millisecond

// Protocol is how a Service is asked.
type Protocol string

// The protocols.
const (
	HTTP Protocol = "http"
	GRPC Protocol = "grpc"
	TCP  Protocol = "tcp"
)

// Load is one request, sent again and again by the clock.
type Load struct {
	Protocol Protocol `json:"protocol"`
	TLS      bool     `json:"tls,omitempty"`
	// Address is an IP address and a port. Host is only sent, and never looked up.
	Address string `json:"address,omitempty"`
	Host    string `json:"host,omitempty"`
	// Path is a URL's, or a gRPC method. For gRPC, "/" is the standard health check.
	Path      string        `json:"path,omitempty"`
	PerSecond int           `json:"perSecond"`
	Timeout   time.Duration `json:"timeout"`
}

// Interval is the time from one request to the next.
func (l Load) Interval() time.Duration { return time.Second / time.Duration(l.PerSecond) }

// Batch is one line of the log. Its times count from the start of the load.
type Batch struct {
	Now time.Duration `json:"now"`
	// Total counts the requests of all batches so far, so that a lost line is noticed.
	Total    int       `json:"total"`
	Requests []Request `json:"requests,omitempty"`
}

// Request is one that has ended.
type Request struct {
	Sent  time.Duration `json:"s"`
	Ended time.Duration `json:"e"`
	// Late is how long after its time it was sent.
	Late time.Duration `json:"l"`
	// Failure is such as "refused" or "HTTP 503". It never has the server's own words.
	Failure string `json:"f,omitempty"`
}
