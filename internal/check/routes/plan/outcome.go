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
	Line    string
	Differs bool
	// Doubt is the ID of a gap that may explain the difference.
	Doubt string
	// Undecided is set, without its object, if the answers show neither a difference nor that there is none.
	Undecided *Gap
	// IsServed is set if both sides gave the same answer, and it is no failure.
	IsServed bool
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
