package streaming

import (
	"context"
	"fmt"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/policy"
	"github.com/haruspex/haruspex/framework/sabotage"
)

// addingFlags gives the trial's server more flags, which win over its own. Only the emulation may not be repeated.
func addingFlags(flags ...string) func(context.Context, *lab.Lab) {
	return policy.Rewriting("pods", fmt.Sprintf(`object.spec.containers.size() < 2 ? [] :
		%s.filter(flag, !(flag in object.spec.containers[1].args)).map(flag, JSONPatch{op: "add", path: "/spec/containers/1/args/-", value: flag})`, lab.JSON(flags)))
}

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "streaming-off",
	Description: "An admission policy turns streaming and WatchList off in the trial's API server.",
	Apply:       addingFlags(emulation, encoders(false), "--feature-gates=WatchList=false"),
	Refutes:     []string{listMemory.ID, protobufAndCustomResources.ID, memoryStaysFlat.ID, firstByte.ID, survivesMemoryLimit.ID, watchList.ID},
	Obscures:    []string{someFormatsStillBuffer.ID},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "watch-cache-off",
	Description: "An admission policy turns the watch cache off in the trial's API server.",
	Apply:       addingFlags("--watch-cache=false"),
	Refutes:     []string{listsComeFromCache.ID},
})
