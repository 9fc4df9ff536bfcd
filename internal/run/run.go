// Package run takes claims from their selection to a signed report. Start with Run.
package run

import (
	"context"
	"iter"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// Experiment is what a run tries: claims of the suites, or a check of the user's files.
type Experiment interface {
	// Select returns the claims that the run decides.
	Select() ([]*catalog.Claim, error)
	// Observe yields what it saw of each claim, as soon as it has seen it. An error ends the sequence,
	// and leaves the other claims inconclusive.
	Observe(ctx context.Context, setup Setup) iter.Seq2[Observed, error]
}

// Run signs a report however the set-up and the experiment go. Only wrong input, or a host that cannot do the run,
// leaves none. An error carries its exit status.
func Run(
	ctx context.Context, experiment Experiment, provider target.Provider, options Options, display *progress.Display,
) (reports.Result, error) {
	claims, err := experiment.Select()
	if err != nil {
		return reports.Incomplete, exit.With(exit.Usage, err)
	}
	runner, err := Start(ctx, provider, options, display)
	if err != nil {
		return reports.Incomplete, err
	}
	defer runner.Close()
	draft := runner.NewDraft(claims, runner.Out)
	draft.beBriefIfLong()

	cluster, err := draft.GetTarget(ctx)
	if err != nil {
		return draft.signAndPrint(ctx, err)
	}
	// Suites start each claim when its own add-ons are ready. A fault could strike one that is being installed.
	_, isSuites := experiment.(Suites)
	setup, err := draft.prepare(ctx, cluster, runner.NewSession(cluster), isSuites && options.Under == "")
	if err == nil {
		observations := experiment.Observe(ctx, setup)
		err = draft.Judge(ctx, observations)
	}
	if err == nil {
		draft.runUpstream(ctx, setup)
	}
	err = draft.noteCrash(ctx, setup, err)
	draft.cleanUp(ctx, setup)
	return draft.signAndPrint(ctx, err)
}
