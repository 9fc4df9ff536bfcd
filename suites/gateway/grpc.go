package gateway

import (
	"context"
	"fmt"
	"slices"

	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/internal/testbed/routes"
)

const streamed = 3

var calls = []struct {
	method   string
	messages int
}{
	{"/models.Embedder/Embed", 1}, {"/models.Embedder/EmbedEach", streamed},
	{"/models.Generator/Complete", 1}, {"/models.Generator/Converse", streamed},
	{"/models.Generator/Train", 1}, {"/models.EmbedderAdmin/Embed", 1},
}

func answeredBy(backend string, messages int) types.GomegaMatcher {
	return Show(fmt.Sprintf("%d answers from %s", messages, backend), func(c traffic.Called) bool {
		return c.Code == "OK" && slices.Equal(c.Backends, slices.Repeat([]string{backend}, messages))
	})
}

var beUnimplemented = Show("Unimplemented", func(c traffic.Called) bool {
	return c.Code == "Unimplemented" && len(c.Backends) == 0
})

var grpcRouting = claim.Describe(claim.Claim[[]traffic.Called]{
	ID: "gateway/grpc-routing",
	Statement: "A GRPCRoute sends unary and streaming calls to the backend for their service and method, " +
		"and refuses the rest.",
	Method: claim.Method{
		Trial: "One rule matches a gRPC service, and two match methods of another. " +
			"A stream must answer each message before the next is sent. " +
			"A method and a service that match no rule must get Unimplemented.",
		Control: "With a single rule that matches everything, a fourth backend answers all of those calls.",
	},
	Remedy: "Check that the gateway supports GRPCRoute on a plain HTTP listener, " +
		"and speaks HTTP/2 to the Service's port.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   slices.Concat(needsGateway, []need.Need{need.Rights(need.ToMake("grpcroutes.gateway.networking.k8s.io"))}),
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[[]traffic.Called] {
		yard, door := yardOf(ctx, l, routes.H2C, "embedder", "unary", "stream", "any")
		trial, control := routes.Host(), routes.Host()
		yard.Route(ctx, "GRPCRoute", trial, `[
			{matches: [{method: {service: models.Embedder}}], backendRefs: [{name: embedder, port: 80}]},
			{matches: [{method: {service: models.Generator, method: Complete}}], backendRefs: [{name: unary, port: 80}]},
			{matches: [{method: {service: models.Generator, method: Converse}}], backendRefs: [{name: stream, port: 80}]}]`)
		yard.Route(ctx, "GRPCRoute", control, `[{backendRefs: [{name: any, port: 80}]}]`)
		through := func(host string) (called []traffic.Called) {
			lab.Await(ctx, "the GRPCRoute to take effect", func(ctx context.Context) (bool, error) {
				return door.Call(ctx, host, calls[0].method, 1).Code == "OK", nil
			})
			for _, c := range calls {
				called = append(called, door.Call(ctx, host, c.method, c.messages))
			}
			return called
		}
		return claim.Arms[[]traffic.Called]{Trial: through(trial), Control: through(control)}
	},
	Control: InOrder(answeredBy("any", 1), answeredBy("any", streamed), answeredBy("any", 1),
		answeredBy("any", streamed), answeredBy("any", 1), answeredBy("any", 1)),
	Holds: InOrder(answeredBy("embedder", 1), answeredBy("embedder", streamed), answeredBy("unary", 1),
		answeredBy("stream", streamed), beUnimplemented, beUnimplemented),
})
