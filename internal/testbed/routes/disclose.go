package routes

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// A gateway escapes the question mark of a query that was written into a rewritten path.
var queryStart = regexp.MustCompile(`(?i)\?|%3F`)

// disclosed returns the pairs with a placeholder for the value of every header and query parameter, since routes match
// on tokens. Replies are alike afterwards exactly if they were before.
func disclosed(pairs []Pair) (shown []Pair) {
	filter := disclose.NewFilter(nil)
	for _, p := range pairs {
		shown = append(shown, Pair{
			Request: disclosedRequest(filter, p.Request),
			Ingress: disclosedReplies(filter, p.Ingress),
			Gateway: disclosedReplies(filter, p.Gateway),
		})
	}
	return shown
}

func disclosedRequest(filter *disclose.Filter, r traffic.Request) traffic.Request {
	shown := traffic.Request{TLS: r.TLS, Method: r.Method, Host: r.Host, Path: disclosedURL(filter, r.Path)}
	shown.Header = http.Header{}
	for name, values := range r.Header {
		for _, value := range values {
			shown.Header.Add(name, filter.Value(value))
		}
	}
	return shown
}

func disclosedReplies(filter *disclose.Filter, replies []traffic.Reply) (shown []traffic.Reply) {
	for _, r := range replies {
		shown = append(shown, traffic.Reply{
			Status: r.Status, Backend: r.Backend, Count: r.Count, Error: filter.Message(r.Error),
			Saw: disclosedURL(filter, r.Saw), Location: disclosedURL(filter, r.Location),
		})
	}
	return shown
}

func disclosedURL(filter *disclose.Filter, url string) string {
	at := queryStart.FindStringIndex(url)
	if at == nil {
		return url
	}
	parameters := strings.Split(url[at[1]:], "&")
	for i, parameter := range parameters {
		if name, value, named := strings.Cut(parameter, "="); named {
			parameters[i] = name + "=" + filter.Value(value)
		} else {
			parameters[i] = filter.Value(parameter)
		}
	}
	return url[:at[1]] + strings.Join(parameters, "&")
}
