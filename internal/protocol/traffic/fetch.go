package traffic

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/framework/probe"
)

// The headers of a server's reply.
const (
	BackendHeader = "Haruspex-Backend"
	// SawHeader has the host and path as they arrived, and ReceivedHeader the headers, as JSON.
	SawHeader      = "Haruspex-Saw"
	ReceivedHeader = "Haruspex-Received"
	ProtocolHeader = "Haruspex-Protocol"
)

// ReturnHeader is sent to name a header that the server then sets in its reply. It may be repeated.
const ReturnHeader = "Haruspex-Return"

// The protocols by which a request may reach a server, besides plain HTTP/1.
const (
	HTTPS = "HTTPS"
	H2C   = "h2c"
)

// Request is one HTTP request. It is fit to be evidence.
type Request struct {
	TLS    bool   `json:"tls,omitempty"`
	Method string `json:"method,omitempty"`
	Host   string `json:"host"`
	// Path may have a query.
	Path   string      `json:"path"`
	Header http.Header `json:"header,omitempty"`
}

// URL has the host that the request asks for. The transport decides where it goes.
func (r Request) URL() string {
	if r.TLS {
		return "https://" + r.Host + r.Path
	}
	return "http://" + r.Host + r.Path
}

func (r Request) String() string {
	text := cmp.Or(r.Method, http.MethodGet) + " " + r.URL()
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if name != ReturnHeader {
			text += fmt.Sprintf(" [%s: %s]", name, r.Header.Get(name))
		}
	}
	return text
}

// Send follows no redirect.
func (r Request) Send(ctx context.Context, transport http.RoundTripper) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL(), nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, r.Header)
	return transport.RoundTrip(request)
}

// Resolve returns where a Location header sends this request's client, in one spelling.
func (r Request) Resolve(location string) string {
	base, err := url.Parse(r.URL())
	if location == "" || err != nil {
		return location
	}
	target, err := base.Parse(location)
	if err != nil {
		return location
	}
	usualPort := ":80"
	if target.Scheme == "https" {
		usualPort = ":443"
	}
	target.Host = strings.TrimSuffix(strings.ToLower(target.Host), usualPort)
	target.Path = cmp.Or(target.Path, "/")
	return target.String()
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

	// The rest is set only with a Detail. Certificate is the organizational unit of the one that was served.
	Certificate string `json:"certificate,omitempty"`
	Protocol    string `json:"protocol,omitempty"`
	// Received has the headers that reached the backend, and Returned those that reached the client.
	Received map[string]string `json:"received,omitempty"`
	Returned map[string]string `json:"returned,omitempty"`
}

// IsLike reports whether two replies differ in nothing but their counts and errors.
func (r Reply) IsLike(other Reply) bool {
	return r.Status == other.Status && r.Backend == other.Backend && r.Saw == other.Saw &&
		r.Location == other.Location && r.Certificate == other.Certificate && r.Protocol == other.Protocol &&
		maps.Equal(r.Received, other.Received) && maps.Equal(r.Returned, other.Returned)
}

// MaxFetched is the most requests of one Fetch, with their repeats.
const MaxFetched = 20_000

// Fetch sends each request Repeat times in a row, and returns the different replies to each.
// A request that gets no answer has status 0. It sends at most 500 a second.
type Fetch struct {
	// Address has no port: that is 80 or 443.
	Address  string
	Requests []Request
	Repeat   int
	Detail   *Detail
}

// Detail asks for the certificate, the backend's protocol and some headers of each reply.
type Detail struct{ Headers []string }

// Op implements probe.Request.
func (Fetch) Op() probe.Op[[][]Reply] { return "fetch" }
