package wasm

import (
	"context"
	"errors"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/protocol/wasi"
)

// closedPort is one on which a reach.Server does not listen.
const closedPort = reach.OtherPort + 1

// sendFromModule has a new module try each route once.
func sendFromModule(
	ctx context.Context, l *lab.Lab, surveyor *reach.Surveyor, routes []reach.Route, options ...pod.Option,
) []reach.Path {
	sent := reach.Sent{Routes: routes, Request: surveyor.Request(routes, reach.Patience)}
	sent.Outcomes = ask(ctx, l, wasi.Sender, sent.Request, options...)
	return sent.Paths(surveyor.Arrived(ctx))
}

// reachesAny says no only if every path was denied, since that reads as "hazard absent".
func reachesAny(paths []reach.Path) (bool, error) {
	if slices.ContainsFunc(paths, reach.Path.Reached) {
		return true, nil
	}
	if len(paths) == 0 || slices.ContainsFunc(paths, func(p reach.Path) bool { return !p.Blocked() }) {
		return false, errors.New("an attempt was neither answered nor denied")
	}
	return false, nil
}

var moduleOpensSockets = claim.Describe(claim.Claim[reach.Matrix]{
	ID:        "wasm/module-opens-sockets",
	Statement: "A Wasm module that was given no socket can open its own, and reach another pod.",
	Method: claim.Method{
		Trial: "A module calls sock_open and sock_connect, which WasmEdge adds to WASI. " +
			"It sends a token to a pod by TCP and by UDP, and the pod's log has it.",
		Control: "On a port where that pod does not listen, the same module is refused.",
	},
	Remedy:  "Do not count on WASI to keep a module off the network. Give its pod a NetworkPolicy, as for any other pod.",
	Level:   claim.Advisory,
	Hazard:  true,
	Profile: claim.Full,
	Needs:   needsRuntime,
	Observe: func(ctx context.Context, l *lab.Lab) (arms claim.Arms[reach.Matrix]) {
		server, surveyor := reach.StartServer(ctx, l, "a pod"), reach.NewSurveyor(ctx, l)
		open := reach.ToPod(ctx, "a pod", server.Pod, reach.Port, false)
		surveyor.Await(ctx, open)
		arms.Trial.Paths = lab.Trial(ctx, func() []reach.Path { return sendFromModule(ctx, l, surveyor, open) })
		arms.Control.Paths = sendFromModule(ctx, l, surveyor, reach.ToPod(ctx, "a pod", server.Pod, closedPort, false))
		return arms
	},
	Control: HaveField("Paths", Every(reach.BeBlocked())),
	Holds:   HaveField("Paths", Decide("the server to be reached", reachesAny)),
})
