package streaming

import (
	"context"
	"fmt"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/policy"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/framework/throwaway"
)

const otherThrowawayServers = "^(tuning/|release/feature-stages|admission/recreated-policy-misses-parameters)"

// addingFlags gives the trial's server more flags, which win over its own. Only the emulation may not be repeated.
func addingFlags(flags ...string) func(context.Context, *lab.Lab) {
	return policy.Rewriting("pods", fmt.Sprintf(`object.spec.containers.size() < 2 || object.spec.containers[1].name != %q ? [] :
		%s.filter(flag, !(flag in object.spec.containers[1].args)).map(flag, JSONPatch{op: "add", path: "/spec/containers/1/args/-", value: flag})`, throwaway.APIServer, lab.JSON(flags)))
}

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "streaming-off",
	Description: "An admission policy turns streaming and WatchList off in the trial's API server.",
	Apply:       addingFlags(emulation, encoders(false), "--feature-gates=WatchList=false"),
	Refutes:     []string{listMemory.ID, protobufAndCustomResources.ID, memoryStaysFlat.ID, firstByte.ID, survivesMemoryLimit.ID, watchList.ID},
	Obscures:    []string{someFormatsStillBuffer.ID},
	Disturbs:    otherThrowawayServers,
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "watch-cache-off",
	Description: "An admission policy turns the watch cache off in the trial's API server.",
	Apply:       addingFlags("--watch-cache=false"),
	Refutes:     []string{listsComeFromCache.ID},
	Disturbs:    otherThrowawayServers,
})
