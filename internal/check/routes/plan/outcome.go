package plan

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// Outcome is what came of a Case, in either way of comparing.
type Outcome struct {
	Owner int
	// Line gives the request and both answers.
	Line        string
	Differences []Difference
	// Undecided is set, without its object, if the answers leave open whether they are alike.
	Undecided *Gap
	// IsServed is set if each side gave an answer that is no failure.
	IsServed bool
}

// Differs reports whether there is any difference.
func (o Outcome) Differs() bool { return len(o.Differences) > 0 }

// Aspect is a way in which two answers can differ.
type Aspect string

// The aspects. Only two running controllers show the last two.
const (
	InBackend     Aspect = "backend"
	InProtocol    Aspect = "protocol"
	InRedirect    Aspect = "redirect"
	InURL         Aspect = "url"
	InHeaders     Aspect = "headers"
	InCertificate Aspect = "certificate"
	InStatus      Aspect = "status"
	InBody        Aspect = "body"
)

// Difference is one that was seen. Only its own Excuse accepts it, never that of a gap.
type Difference struct {
	// Excuse is such as "difference=headers:https://shop.example.com/api".
	Excuse string
	// Doubt names what was not compared and may explain it, or is "".
	Doubt string
}

// DifferenceIn names one by its aspect and the request's URL, without the query.
func DifferenceIn(aspect Aspect, r traffic.Request, doubt string) Difference {
	r.Host, r.Path = strings.ToLower(r.Host), queryStart.Split(r.Path, 2)[0]
	return Difference{"difference=" + string(aspect) + ":" + r.URL(), doubt}
}

// Shown returns a request with a placeholder for the value of every header and query parameter, since routes match on
// tokens. Two values get the same placeholder exactly if they are equal.
func Shown(filter *disclose.Filter, r traffic.Request) traffic.Request {
	shown := traffic.Request{TLS: r.TLS, Method: r.Method, Host: r.Host, Path: ShownURL(filter, r.Path)}
	shown.Header = http.Header{}
	for name, values := range r.Header {
		for _, value := range values {
			shown.Header.Add(name, filter.Value(value))
		}
	}
	return shown
}

var (
	// A gateway escapes the question mark of a query that was written into a rewritten path.
	queryStart = regexp.MustCompile(`(?i)[?#;]|%3F`)
	userInfo   = regexp.MustCompile(`//[^/]*@`)
)

// ShownURL hides the credentials and all that follows the path, apart from the names of parameters.
func ShownURL(filter *disclose.Filter, url string) string {
	url = userInfo.ReplaceAllStringFunc(url, func(info string) string { return "//" + filter.Value(info) + "@" })
	at := queryStart.FindStringIndex(url)
	if at == nil {
		return url
	}
	parameters := strings.Split(url[at[1]:], "&")
	for i, parameter := range parameters {
		// A value in base64 may end in equals signs.
		if name, value, _ := strings.Cut(parameter, "="); strings.Trim(value, "=") != "" {
			parameters[i] = name + "=" + filter.Value(value)
		} else {
			parameters[i] = filter.Value(parameter)
		}
	}
	return url[:at[1]] + strings.Join(parameters, "&")
}
