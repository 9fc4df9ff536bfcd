// Package runner owns a run: the cluster, the workers, the verdicts and the signature. It runs no spec itself.
package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/haruspex/haruspex/framework/internal/buildinfo"
	"github.com/haruspex/haruspex/framework/internal/catalog"
	"github.com/haruspex/haruspex/framework/internal/cluster"
	"github.com/haruspex/haruspex/framework/internal/exit"
	"github.com/haruspex/haruspex/framework/internal/keystore"
	"github.com/haruspex/haruspex/framework/internal/progress"
	"github.com/haruspex/haruspex/framework/internal/provision"
	"github.com/haruspex/haruspex/framework/internal/session"
	"github.com/haruspex/haruspex/reports"
)

const sweepWithin = 30 * time.Second

// Options are the flags of a run, apart from those that choose its claims.
type Options struct {
	Cluster    provision.Options
	Keep       bool
	Out        string
	Key        string
	AllowSkips bool
	Seed       int64
	Parallel   int
	// Command is the command line, for the report.
	Command []string
}

// Runner has passed every check that can be made quickly.
type Runner struct {
	Options
	Display *progress.Display

	id   string
	plan *provision.Plan
	key  keystore.Key
}

// New checks the input and then the host. An error carries its exit status, and no report is written.
func New(ctx context.Context, options Options, display *progress.Display) (*Runner, error) {
	r := &Runner{Options: options, Display: display, id: session.NewID()}
	if err := r.checkInput(); err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	if err := r.plan.Examine(ctx, r.Out).Err(); err != nil {
		return nil, exit.With(exit.Incomplete, err)
	}
	if r.Key == "" {
		var err error
		if r.key, err = keystore.Default(); err != nil {
			return nil, inputOrDisk(err)
		}
		if r.key.Fresh {
			display.Labelled(progress.Gray, "note", "made a signing key; its public half is "+r.key.PublicPath)
		}
	}
	return r, inputOrDisk(reserveFolder(r.Out))
}

func inputOrDisk(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return exit.With(exit.Incomplete, err)
	}
	return exit.With(exit.Usage, err)
}

func (r *Runner) checkInput() (err error) {
	if r.Parallel < 1 {
		return fmt.Errorf("--parallel is %d; it must be at least 1", r.Parallel)
	}
	if r.plan, err = provision.NewPlan(r.Cluster); err != nil {
		return err
	}
	if r.Key != "" {
		if r.key, err = keystore.Load(r.Key); err != nil {
			return err
		}
	}
	if r.Out == "" {
		r.Out = defaultFolder(r.id)
	}
	return checkFolder(r.Out, r.Key == "")
}

// Run tries the claims and writes the report, however set-up and the claims go.
func (r *Runner) Run(ctx context.Context, claims []*catalog.Claim) (reports.Result, error) {
	draft := r.NewDraft(claims)
	site, err := r.Provide(ctx, draft)
	if err == nil {
		run := site.NewSession(r.Seed)
		r.Try(ctx, draft, site, run)
		_ = draft.timeline.Time("cleanup", func() error {
			if !site.Disposable {
				r.Sweep(ctx, run)
			}
			r.Close(ctx, site)
			return nil
		})
	}
	if err := r.Finish(ctx, draft, r.Out); err != nil {
		return reports.Incomplete, err
	}
	r.printSummary(draft.Report, site)
	return draft.Report.Result, nil
}

// Draft is a report in the making. Until a claim is tried, it is inconclusive.
type Draft struct {
	Report *reports.Report

	claims   []*catalog.Claim
	evidence reports.Files
	timeline provision.Timeline
}

// NewDraft starts a report on the claims.
func (r *Runner) NewDraft(claims []*catalog.Claim) *Draft {
	report := &reports.Report{
		AllowSkips: r.AllowSkips, Tool: buildinfo.Tool(), Signer: reports.Signer{MadeForThisRun: r.key.Fresh},
		Command: r.Command, Seed: r.Seed, StartedAt: now(),
	}
	for _, c := range claims {
		report.Claims = append(report.Claims, c.Entry(catalog.Judgement{Verdict: reports.Inconclusive, Reason: notTried}))
	}
	for _, c := range catalog.Claims() {
		if !slices.Contains(claims, c) {
			report.Target.NotSelected = append(report.Target.NotSelected, c.ID)
		}
	}
	return &Draft{Report: report, claims: claims, evidence: reports.Files{}}
}

const notTried = "the run ended before this claim was tried"

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// Provide gets the cluster, or notes in the draft why it could not.
func (r *Runner) Provide(ctx context.Context, draft *Draft) (*provision.Site, error) {
	site, err := r.plan.Provide(ctx, "haruspex-"+r.id, r.Keep, r.Display, &draft.timeline)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		if errors.Is(err, cluster.ErrNotDeleted) {
			r.Display.Labelled(progress.Red, "warning", err.Error())
		}
	case errors.Is(err, syscall.ENOSPC):
		draft.Report.SetupError = "the disk is full; free some space and run again: " + err.Error()
	default:
		draft.Report.SetupError = err.Error()
	}
	return site, err
}

// Sweep removes what a run left on a cluster that stays, even if ctx is cancelled.
func (r *Runner) Sweep(ctx context.Context, run session.Session) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sweepWithin)
	defer cancel()
	if err := run.Sweep(ctx); err != nil {
		r.Display.Labelled(progress.Red, "warning", fmt.Sprintf("objects labelled %s=%s may be left: %v", session.RunLabel, run.RunID, err))
	}
}

// Close deletes a disposable cluster. Failing to changes no verdict.
func (r *Runner) Close(ctx context.Context, site *provision.Site) {
	if err := site.Close(ctx, r.Display); err != nil {
		r.Display.Labelled(progress.Red, "warning", err.Error())
	}
}

// Finish writes and signs the draft.
func (r *Runner) Finish(ctx context.Context, draft *Draft, dir string) error {
	report := draft.Report
	report.Interrupted, report.FinishedAt, report.Phases = ctx.Err() != nil, now(), draft.timeline
	if err := reports.Write(dir, report, draft.evidence, r.key.Private); err != nil {
		return errors.Join(fmt.Errorf("the report could not be written: %w", err), setupError(report))
	}
	return nil
}

func setupError(report *reports.Report) error {
	if report.SetupError == "" {
		return nil
	}
	return errors.New(report.SetupError)
}
