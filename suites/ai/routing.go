package ai

import (
	"context"
	"net/http"
	"slices"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/internal/testbed/routes"
)

// The backends, and the route's rules for them.
const (
	large, research, usual = "large", "research", "usual"

	usualRule   = `{backendRefs: [{name: usual, port: 80}]}`
	headerRules = `
{matches: [{headers: [{name: X-Gateway-Model-Name, value: large}]}], backendRefs: [{name: large, port: 80}]},
{matches: [{headers: [{name: OpenAI-Organization, value: research}]}], backendRefs: [{name: research, port: 80}]},`

	repeats = 10
)

// routed is how one request was answered.
type routed struct {
	Header  http.Header     `json:"header,omitempty"`
	Replies []traffic.Reply `json:"replies"`
}

func completions(host string) (requests []traffic.Request) {
	for _, header := range []http.Header{
		{"X-Gateway-Model-Name": {large}}, {"Openai-Organization": {research}}, {"X-Gateway-Model-Name": {"larger"}}, nil,
	} {
		requests = append(requests,
			traffic.Request{Method: http.MethodPost, Host: host, Path: "/v1/chat/completions", Header: header})
	}
	return requests
}

// sendCompletions first waits for each request to reach some backend, since each has endpoints of its own.
func sendCompletions(ctx context.Context, door routes.Door, host string) (all []routed) {
	requests := completions(host)
	for _, request := range requests {
		door.Await(ctx, request, large, research, usual)
	}
	for i, replies := range door.Fetch(ctx, repeats, requests...) {
		all = append(all, routed{requests[i].Header, replies})
	}
	return all
}

func reach(backends ...string) types.GomegaMatcher {
	var each []types.GomegaMatcher
	for _, backend := range backends {
		each = append(each, Show("every answer from "+backend, func(r routed) bool {
			return !slices.ContainsFunc(r.Replies, func(reply traffic.Reply) bool { return reply.Backend != backend })
		}))
	}
	return InOrder(each...)
}

var headerChoosesModel = claim.Describe(claim.Claim[[]routed]{
	ID: "ai/header-chooses-model",
	Statement: "An HTTPRoute sends an OpenAI-style request to the backend that its model or organization header " +
		"names, and any other to the default.",
	Method: claim.Method{
		Trial: "A route has rules for X-Gateway-Model-Name and OpenAI-Organization, and a default. Completions are " +
			"posted with each header, with a value that only begins like the rule's, and with none, 10 times each.",
		Control: "On a route with only the default rule, the same requests all reach the default backend.",
	},
	Remedy:  "Check that the gateway supports header matches, and that nothing before it removes those headers.",
	Level:   claim.Required,
	Profile: claim.AI,
	Needs:   []need.Need{need.Gateway},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[[]routed] {
		yard := routes.NewYard(ctx, l, large, research, usual)
		for _, name := range []string{large, research, usual} {
			yard.Service(ctx, l.Namespace, name, routes.Port{Number: 80, Backend: name})
		}
		door, trial, control := yard.Gateway(ctx), routes.Host(), routes.Host()
		yard.Route(ctx, "HTTPRoute", trial, "["+headerRules+usualRule+"]")
		yard.Route(ctx, "HTTPRoute", control, "["+usualRule+"]")
		return claim.Arms[[]routed]{
			Control: sendCompletions(ctx, door, control),
			Trial:   lab.Trial(ctx, func() []routed { return sendCompletions(ctx, door, trial) }),
		}
	},
	Premise: Every(HaveField("Replies", Every(Show("an answer from a backend", func(r traffic.Reply) bool {
		return r.Status == http.StatusOK && r.Backend != ""
	})))),
	Control: reach(usual, usual, usual, usual),
	Holds:   reach(large, research, usual, usual),
})
