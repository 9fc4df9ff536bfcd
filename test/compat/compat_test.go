// Package compat uses every Go name that the docs of commit 256781e showed. Programs were written from those pages,
// so change the framework to fit this file, and never this file to fit the framework.
package compat

import (
	"context"
	"testing"
	"time"

	"github.com/haruspex/haruspex/exploits"
	_ "github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/cli"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	_ "github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/framework/sabotage"
	_ "github.com/haruspex/haruspex/framework/setting"
	_ "github.com/haruspex/haruspex/framework/throwaway"
	_ "github.com/haruspex/haruspex/perf"
	"github.com/haruspex/haruspex/reports"
)

var canaryDenied = claim.Describe(claim.Claim[probe.Outcome]{
	ID:        "example/canary-denied",
	Statement: "Root that escapes a pod with its own user namespace cannot read a root-only file on the node.",
	Method: claim.Method{
		Trial:   "The escaped root of a pod with hostUsers: false reads a canary.",
		Control: "The escaped root of an ordinary pod reads it.",
	},
	Level: claim.Required,
	Needs: []need.Need{need.UserNamespaces, need.NodeAccess},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[probe.Outcome] {
		canary := lab.PlantCanary(ctx, l.Node, l.Node.Folder(ctx, 0o755), 0o600)
		trial, control := l.Pod(ctx, pod.OwnUsers), l.Pod(ctx)
		return claim.Arms[probe.Outcome]{
			Trial:   exploits.Read(ctx, exploits.Escape(ctx, l, trial), canary),
			Control: exploits.Read(ctx, exploits.Escape(ctx, l, control), canary),
		}
	},
	Control: HaveSucceeded(),
	Holds:   BeDeniedWith("EACCES"),
})

func TestCanaryDenied(t *testing.T) {
	t.Chdir("../../examples/claim") // for its recorded evidence
	r := claimtest.Recorded(t, canaryDenied)
	r.RefutedWhen("the file is read", func(trial *probe.Outcome) { *trial = probe.Outcome{Succeeded: true} })
	r.InconclusiveWhen("nobody can read it", func(trial, control *probe.Outcome) { *control = *trial })
}

// The names in the pages' tables and prose.
var (
	_ = cli.Main
	_ = sabotage.Sabotage{Disturbs: "^example/"}
	_ = claim.Claim[probe.Outcome]{
		Premise:  HaveSucceeded(),
		Alone:    true,
		Timeout:  time.Minute,
		Fidelity: reports.Reference,
		Emulated: func(probe.Outcome) bool { return false },
		Timed:    true,
		Revision: 2,
		Needs: []need.Need{
			need.NetworkPolicies, need.RootPods, need.PrivilegedPods, need.OwnNamespaces, need.OfEachNode,
			need.Rights(need.To("get", "secrets")), need.UserNamespaces.Since("1.33", "UserNamespacesSupport"),
			{Lane: "example"},
		},
		Observe: func(ctx context.Context, _ *lab.Lab) claim.Arms[probe.Outcome] {
			done := func(context.Context) (bool, error) { return true, nil }
			lab.Await(ctx, "it to be done", done)
			inTime := lab.WithinExactly(ctx, time.Second, "waiting", done)
			return claim.Arms[probe.Outcome]{Trial: probe.Outcome{Succeeded: inTime}}
		},
	}
)
