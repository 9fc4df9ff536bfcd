package throwaway_test

import (
	"context"
	"strings"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/reports"
)

// Each arm has an API server of its own, so the cluster's is never reconfigured.
func ExampleStart() {
	claim.Describe(claim.Claim[throwaway.Startup]{
		ID:        "acme/unknown-gate-is-fatal",
		Statement: "An API server does not start with a feature gate that it does not know.",
		Method: claim.Method{
			Trial:   "A throwaway API server is started with an unknown gate.",
			Control: "Another is started without it.",
		},
		Level:    claim.Required,
		Fidelity: reports.Reference, // it says nothing of the cluster's own API server
		Needs:    []need.Need{throwaway.Images},
		Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[throwaway.Startup] {
			trial := throwaway.Start(ctx, l, throwaway.Options{APIServerFlags: []string{"--feature-gates=NoSuchGate=true"}})
			control := throwaway.Start(ctx, l, throwaway.Options{})
			return claim.Arms[throwaway.Startup]{
				Trial:   trial.Startup(ctx, throwaway.APIServer),
				Control: control.Startup(ctx, throwaway.APIServer),
			}
		},
		Control: match.Show("it to be ready", func(s throwaway.Startup) bool { return s.Ready }),
		Holds: match.Show("an exit that names the gate", func(s throwaway.Startup) bool {
			return s.ExitCode != 0 && strings.Contains(s.LastWords, "NoSuchGate")
		}),
	})
}
