package tuning

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/reports"
)

func beReady() types.GomegaMatcher { return Equal(throwaway.Startup{Ready: true}) }

// haveExitedSaying fails only on a component that started. One that died of something else shows nothing.
func haveExitedSaying(text string) types.GomegaMatcher {
	return Decide(fmt.Sprintf("an exit that says %q", text), func(seen throwaway.Startup) (bool, error) {
		if !seen.Ready && (seen.ExitCode == 0 || !strings.Contains(seen.LastWords, text)) {
			return false, fmt.Errorf("it exited with status %d for another reason: %s", seen.ExitCode, seen.LastWords)
		}
		return !seen.Ready, nil
	})
}

var unknownGateStopsAPIServer = claim.Describe(claim.Claim[throwaway.Startup]{
	ID:       "tuning/unknown-gate-stops-apiserver",
	Revision: 2,
	Statement: "--feature-gates=StreamingListResponses=true, which guides suggest for list streaming, stops the API " +
		"server from starting.",
	Method: claim.Method{
		Trial:   "A throwaway API server is started with that flag.",
		Control: "With a gate that exists, it becomes ready.",
	},
	Remedy:   "Leave the flag out: there is no such gate, and list streaming is always on.",
	Level:    claim.Advisory,
	Hazard:   true,
	Profile:  claim.Full,
	Fidelity: reports.Reference,
	Needs:    needsImages,
	Alone:    true,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[throwaway.Startup] {
		gate := func(name string) throwaway.Options {
			return throwaway.Options{APIServerFlags: []string{"--feature-gates=" + name + "=true"}}
		}
		return against(ctx, l, gate("StreamingListResponses"), gate("WatchList"),
			func(plane *throwaway.ControlPlane) throwaway.Startup {
				return plane.Startup(ctx, throwaway.APIServer)
			})
	},
	Control: beReady(),
	Holds:   haveExitedSaying("unrecognized feature gate: StreamingListResponses"),
})

var schedulerV1beta3IsGone = claim.Describe(claim.Claim[throwaway.Startup]{
	ID:        "tuning/scheduler-v1beta3-is-gone",
	Revision:  2,
	Statement: "A v1beta3 scheduler configuration, as in many guides, stops the scheduler from starting.",
	Method: claim.Method{
		Trial:   "A throwaway scheduler is started with such a file.",
		Control: "With the same file as version v1, it becomes ready.",
	},
	Remedy:   "Write apiVersion: kubescheduler.config.k8s.io/v1.",
	Level:    claim.Advisory,
	Hazard:   true,
	Profile:  claim.Full,
	Fidelity: reports.Reference,
	Needs:    needsImages,
	Alone:    true,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[throwaway.Startup] {
		return against(ctx, l, schedulerConfig("v1beta3", ""), schedulerConfig("v1", ""),
			func(plane *throwaway.ControlPlane) throwaway.Startup {
				return plane.Startup(ctx, throwaway.Scheduler)
			})
	},
	Control: beReady(),
	Holds:   haveExitedSaying(`is registered for version \"kubescheduler.config.k8s.io/v1beta3\"`),
})
