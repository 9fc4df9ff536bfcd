package streaming

import (
	"context"
	"fmt"
	"strings"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

const otherThrowawayServers = "^(tuning/|admission/(recreated-policy-misses-parameters|typed-list-panics))"

// addingFlags gives the trial's server more flags, which win over its own. Only the emulation may not be repeated.
func addingFlags(flags ...string) func(context.Context, *lab.Lab) {
	var patches []string
	for _, flag := range flags {
		// Injected sidecars may come before the server.
		patches = append(patches, fmt.Sprintf(`[0, 1, 2, 3, 4, 5, 6, 7].filter(i, i < object.spec.containers.size() &&
			object.spec.containers[i].name == %q && !(%[2]q in object.spec.containers[i].args)
		).map(i, JSONPatch{op: "add", path: "/spec/containers/" + string(i) + "/args/-", value: %[2]q})`,
			throwaway.APIServer, flag))
	}
	return policy.Rewriting("pods", strings.Join(patches, " + "))
}

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "streaming-off",
	Description: "An admission policy turns streaming and WatchList off in the trial's API server.",
	Apply:       addingFlags(emulation, encoders(false), "--feature-gates=WatchList=false"),
	Refutes: []string{
		listMemory.ID, protobufAndCustomResources.ID, memoryStaysFlat.ID, firstByte.ID, survivesMemoryLimit.ID, watchList.ID,
	},
	Obscures: []string{someFormatsStillBuffer.ID},
	Disturbs: otherThrowawayServers,
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "watch-cache-off",
	Description: "An admission policy turns the watch cache off in the trial's API server.",
	Apply:       addingFlags("--watch-cache=false"),
	Refutes:     []string{listsComeFromCache.ID},
	Disturbs:    otherThrowawayServers,
})
