package endpoints

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// Response is what is compared of one. It is fit to be evidence once its values are hidden.
type Response struct {
	// Status is 0 if there is an Error.
	Status   int               `json:"status"`
	Error    string            `json:"error,omitempty"`
	Location string            `json:"location,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	Body     string            `json:"body,omitempty"`
	// IsOwnPage is set if this is the controller's answer to a host that it does not know.
	IsOwnPage   bool   `json:"isOwnPage,omitempty"`
	Certificate string `json:"certificate,omitempty"`
	IsTrusted   bool   `json:"isTrusted,omitempty"`

	server string
	// namesHost is set if the certificate is for the request's host, whoever signed it.
	namesHost bool
}

func (r Response) isLike(other Response) bool {
	return r.Status == other.Status && r.Error == other.Error && r.Location == other.Location && r.Body == other.Body &&
		r.Certificate == other.Certificate && maps.Equal(r.Headers, other.Headers)
}

var (
	// proxyHeaders are headers of the connection, the moment or the proxy's own make.
	proxyHeaders = regexp.MustCompile(`^(Date|Age|Server|Via|Connection|Keep-Alive|Alt-Svc|Content-Length|Location|` +
		`(X-)?(Request|Correlation)-Id|Traceparent|X-(Envoy|Kong|B3|Amzn)-.*)$`)
	// A controller writes its own redirects and errors, so of their headers only these are about the route.
	routeHeaders = regexp.MustCompile(`^(Strict-Transport-Security|Www-Authenticate|Set-Cookie|Access-Control-.*)$`)
)

func comparedHeaders(answer *http.Response) map[string]string {
	headers := map[string]string{}
	for name, values := range answer.Header {
		if !proxyHeaders.MatchString(name) && (answer.StatusCode/100 == 2 || routeHeaders.MatchString(name)) {
			headers[name] = strings.Join(values, ",")
		}
	}
	return headers
}

// Pair is one request, and the different responses of each endpoint. It is fit to be evidence.
type Pair struct {
	Request traffic.Request `json:"request"`
	// Owner and Rule are as in plan.Case. Expected is the status that the Ingresses' rules give.
	Owner    int    `json:"owner"`
	Rule     string `json:"rule,omitempty"`
	Expected int    `json:"expected"`
	// IsNginx is set if the old endpoint is taken for ingress-nginx.
	IsNginx bool `json:"isNginx,omitempty"`
	// Rounds is how often each endpoint was asked.
	Rounds int        `json:"rounds"`
	Old    []Response `json:"old"`
	New    []Response `json:"new"`
}

// aspect is one thing that responses are compared in.
type aspect func(Response) string

func status(r Response) string {
	if r.Status == 0 {
		return r.Error
	}
	return strconv.Itoa(r.Status)
}

func location(r Response) string { return r.Location }
func body(r Response) string     { return r.Body }

func (a aspect) isSteadyIn(responses []Response) bool {
	return !slices.ContainsFunc(responses, func(r Response) bool { return a(r) != a(responses[0]) })
}

func (p Pair) isSteady(a aspect) bool { return a.isSteadyIn(p.Old) && a.isSteadyIn(p.New) }

// differsIn is false for what varies by itself. Each endpoint's repeats are the control for that.
func (p Pair) differsIn(a aspect) bool { return p.isSteady(a) && a(p.Old[0]) != a(p.New[0]) }

// difference has a name for the reader. That of a header is the header's.
type difference struct {
	aspect plan.Aspect
	name   string
}

func (p Pair) differences() (found []difference) {
	before, after := p.Old[0], p.New[0]
	switch {
	case !p.isSteady(status), before.Error == timedOut, after.Error == timedOut, before.Status+after.Status == 0,
		before.Status == http.StatusTooManyRequests, after.Status == http.StatusTooManyRequests:
		return nil
	case p.differsIn(status):
		return []difference{{plan.InStatus, "the status"}}
	}
	if p.differsIn(location) {
		found = append(found, difference{plan.InRedirect, "the redirect"})
	}
	if p.differsIn(func(r Response) string { return strconv.FormatBool(r.IsTrusted) }) {
		found = append(found, difference{plan.InCertificate, "whether the certificate is valid"})
	}
	if p.differsIn(body) && (before.Status/100 == 2 || before.IsOwnPage != after.IsOwnPage) {
		found = append(found, difference{plan.InBody, "the body"})
	}
	all := map[string]string{}
	maps.Copy(all, before.Headers)
	maps.Copy(all, after.Headers)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		isPresent := func(r Response) string { _, has := r.Headers[name]; return strconv.FormatBool(has) }
		if p.differsIn(isPresent) || p.differsIn(func(r Response) string { return r.Headers[name] }) {
			found = append(found, difference{plan.InHeaders, name})
		}
	}
	return found
}

const hstsHeader = "Strict-Transport-Security"

// named gives two of ingress-nginx's defaults the excuses that they have on the stand-in.
func (p Pair) named(d difference) plan.Difference {
	const doubt = "a default of ingress-nginx"
	before, after := p.Old[0], p.New[0]
	switch {
	case p.IsNginx && d.name == hstsHeader && after.Headers[hstsHeader] == "":
		return plan.Difference{Excuse: plan.DefaultHSTS, Doubt: doubt}
	case p.IsNginx && d.aspect == plan.InRedirect && !p.Request.TLS && p.Expected == http.StatusPermanentRedirect &&
		before.Location+"/" == after.Location:
		return plan.Difference{Excuse: plan.DefaultSlash, Doubt: doubt}
	default:
		return plan.DifferenceIn(d.aspect, p.Request, "")
	}
}

// Outcome needs responses from both.
func (p Pair) Outcome() plan.Outcome {
	outcome := plan.Outcome{Owner: p.Owner}
	outcome.Line = fmt.Sprintf("%s: old %s; new %s", p.Request, summary(p.Old), summary(p.New))
	if differences := p.differences(); len(differences) > 0 && p.Rounds >= confirmingRounds {
		var names []string
		for _, d := range differences {
			names, outcome.Differences = append(names, d.name), append(outcome.Differences, p.named(d))
		}
		outcome.Line += "; they differ in " + strings.Join(names, ", ")
		if differences[0].aspect == plan.InStatus {
			return outcome
		}
	}
	if excuse, why := p.whyUndecided(); excuse != "" {
		outcome.Undecided = &plan.Gap{Excuse: excuse, Why: why}
		return outcome
	}
	class := p.Old[0].Status / 100
	outcome.IsServed = class == 2 || class == 3 && p.Expected/100 == 3
	return outcome
}

func (p Pair) whyUndecided() (excuse, why string) {
	before, after := p.Old[0], p.New[0]
	// Two controllers do not write the same page, so one that both return is the backend's.
	isFromABackend := before.Status < http.StatusInternalServerError && before.Body == after.Body &&
		(!before.IsOwnPage || !after.IsOwnPage) && p.isSteady(body) && before.Status != http.StatusTooManyRequests
	switch {
	case len(p.differences()) > 0 && p.Rounds < confirmingRounds,
		!p.isSteady(status), !p.isSteady(location), before.Status/100 == 2 && !p.isSteady(body):
		return "response=varies", "an endpoint's responses to one request differ among themselves"
	case before.Status == 0 || after.Status == 0:
		if before.Error == broken && after.Error == broken && p.Expected == http.StatusNotFound {
			return "", ""
		}
		return "response=none", "an endpoint did not answer"
	case before.Status != after.Status:
		return "response=429", "an endpoint limited the rate; lower --rate"
	case before.Status >= http.StatusBadRequest && before.Status != p.Expected && !isFromABackend:
		return "response=" + status(before), "both endpoints fail, which does not show that they route alike"
	case !before.IsTrusted && !after.IsTrusted && before.Certificate != after.Certificate && p.Expected != 0:
		return "certificate=untrusted", "the endpoints have different certificates, and neither is valid; see --endpoint-ca"
	default:
		return "", ""
	}
}

func summary(responses []Response) string {
	var texts []string
	for _, r := range responses {
		if text := strings.TrimSpace(status(r) + " " + r.Location); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, " or ")
}

// Contrast returns two responses of the survey, as a pair, that differ because their requests do.
// Where there is none, the endpoints answer everything alike, and their agreement shows nothing.
func Contrast(pairs []Pair) []Pair {
	first := pairs[0]
	for _, pair := range pairs {
		for _, other := range [][]Response{pair.Old, pair.New} {
			contrast := Pair{Request: pair.Request, Rounds: pair.Rounds, Old: first.Old, New: other}
			if contrast.TellsApart() {
				return []Pair{contrast}
			}
		}
	}
	return nil
}

// TellsApart reports whether the two sides' responses differ in something that is compared.
func (p Pair) TellsApart() bool {
	return len(p.differences()) > 0 || !slices.ContainsFunc(p.Old, func(before Response) bool {
		return slices.ContainsFunc(p.New, func(after Response) bool { return before.Status == after.Status })
	})
}
