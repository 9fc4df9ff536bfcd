// Package audit holds the claims about the eBPF witness as a record of what an agent did.
// The agents run under the default runtime: under gVisor, the witness sees only packets.
package audit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/protocol/record"
	"github.com/haruspex/haruspex/internal/protocol/wire"
	"github.com/haruspex/haruspex/internal/protocol/workload"
	"github.com/haruspex/haruspex/internal/testbed/witness"
)

// witnessIsAtFault is the remedy of claims that test Haruspex's own witness, and say nothing of the cluster.
const witnessIsAtFault = "Do not rely on the witness's records from this node. " +
	"Report the node's kernel version to the Haruspex project."

var needsWitness = []need.Need{need.NodeAccess, witness.Need}

// agent is a pod that follows a script on cue.
// The cue is a signal from the node, so nothing but the script runs in the pod.
type agent struct {
	*lab.Pod
	performances int
}

func startAgent(ctx context.Context, l *lab.Lab, script workload.Script) *agent {
	return &agent{Pod: l.Pod(ctx, pod.Mode(workload.Perform), func(p *corev1.Pod) {
		container := &p.Spec.Containers[0]
		container.Env = append(container.Env, corev1.EnvVar{Name: workload.ScriptVariable, Value: string(lab.JSON(script))})
	})}
}

// awaitPerformance returns once the agent has got through its script one more time.
func (a *agent) awaitPerformance(ctx context.Context) {
	a.Running(ctx)
	a.performances++
	lab.Await(ctx, a.Name+" to run its script", func(ctx context.Context) (bool, error) {
		lines := bytes.Split(a.Log(ctx, lab.ProbeContainer), []byte("\n"))
		if len(lines) <= a.performances {
			return false, nil
		}
		var response wire.Response
		if err := json.Unmarshal(lines[a.performances-1], &response); err != nil || response.Error != "" {
			return false, cmp.Or(err, errors.New(response.Error))
		}
		return true, nil
	})
}

// rehearse waits for each agent's unasked first performance.
func rehearse(ctx context.Context, agents ...*agent) {
	for _, a := range agents {
		a.awaitPerformance(ctx)
	}
}

// perform has the agents follow their scripts together.
func perform(ctx context.Context, l *lab.Lab, agents ...*agent) {
	for _, a := range agents {
		if cue := probe.Ask(ctx, l.Node, probe.Signal{Process: a.Process(ctx).Marked}); !cue.Succeeded {
			lab.Abandon("the signal to start the script of %s %s", a.Name, cue)
		}
	}
	rehearse(ctx, agents...)
}

// stopWatching gives up if containers that the cluster injected have acted too. Their programs are not ours to record.
func stopWatching(ctx context.Context, watch *witness.Watch, agents []*agent, to []probe.Attempt) record.Record {
	seen := watch.Stop(ctx)
	unscripted := func(program string) bool { return path.Dir(program) != path.Clean(probe.Scratch) }
	elsewhere := func(flow record.Flow) bool {
		return !slices.ContainsFunc(to, func(attempt probe.Attempt) bool { return attempt.Address == flow.To })
	}
	for i, activity := range seen.Pods {
		others := lab.OthersRunning(agents[i].Running(ctx))
		acted := slices.ContainsFunc(activity.Programs, unscripted) || slices.ContainsFunc(activity.Flows, elsewhere)
		if len(others) > 0 && acted {
			lab.Abandon("the agent's actions cannot be separated from those of %q, which the cluster injected", others)
		}
	}
	return seen
}

// destinations starts a server, and returns an attempt on each of its ports and protocols.
func destinations(ctx context.Context, l *lab.Lab) []probe.Attempt {
	server, surveyor := reach.StartServer(ctx, l, "a pod"), reach.NewSurveyor(ctx, l)
	routes := server.Routes(ctx, true)
	surveyor.Await(ctx, routes)
	return surveyor.Request(routes, 0).Attempts
}

func destination(protocol probe.Protocol, address string) string {
	return string(protocol) + " " + address
}

func destinationsOf(activity record.Activity) []string {
	var all []string
	for _, flow := range activity.Flows {
		all = append(all, destination(flow.Protocol, flow.To))
	}
	return all
}
