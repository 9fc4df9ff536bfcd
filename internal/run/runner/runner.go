// Package runner owns a run: the cluster, the workers, the verdicts and the signature. It runs no spec itself.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/report/keystore"
	"github.com/haruspex/haruspex/internal/report/waiverfile"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/target/kind/cluster"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/redact"
	"github.com/haruspex/haruspex/reports"
)

// Runner has passed every check that can be made quickly.
type Runner struct {
	Options
	Display *progress.Display

	id            string
	plan          *provision.Plan
	redactor      redact.Redactor
	key           keystore.Key
	waivers       []reports.Waiver
	entry         *ledger.Run
	leftSomething atomic.Bool
}

// New checks the input and then the host. An error carries its exit status, and no report is written.
// Call Close when the run is over.
func New(ctx context.Context, options Options, display *progress.Display) (*Runner, error) {
	r := &Runner{Options: options, Display: display, id: session.NewID()}
	if err := r.checkInput(ctx); err != nil {
		return nil, cmp.Or(context.Cause(ctx), exit.With(exit.Usage, err))
	}
	if err := r.ExamineHost(ctx, r.plan).Err(); err != nil {
		return nil, exit.With(exit.Incomplete, cmp.Or(context.Cause(ctx), err)) // an interrupted check finds nothing
	}
	if r.Key == "" {
		var err error
		if r.key, err = keystore.Default(ctx); err != nil {
			return nil, inputOrDisk(err)
		}
		if r.key.Fresh {
			display.Labelled(progress.Gray, "note", "made a signing key; its public half is "+r.key.PublicPath)
		}
	}
	if err := reserveFolder(r.Out); err != nil {
		return nil, inputOrDisk(err)
	}
	r.mentionLeftovers()
	out, err := filepath.Abs(r.Out)
	if err == nil {
		record := ledger.Record{Foreign: r.plan.Foreign, Out: out}
		if record.Foreign == nil {
			record.Cluster, record.Creates, record.Keeps = r.clusterName(), r.Cluster.Kept == "", r.Keep
		}
		r.entry, err = ledger.Open(r.id, record)
	}
	return r, exit.With(exit.Incomplete, err)
}

func (r *Runner) clusterName() string { return cmp.Or(r.Cluster.Kept, "haruspex-"+r.id) }

func inputOrDisk(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return exit.With(exit.Incomplete, err)
	}
	return exit.With(exit.Usage, err)
}

func (r *Runner) checkInput(ctx context.Context) (err error) {
	if r.plan, err = r.Plan(); err != nil {
		return err
	}
	r.redactor.Places, r.redactor.Paths = r.Redact, r.Paths
	r.plan.TellSecrets(&r.redactor)
	return r.readFiles(ctx)
}

func (r *Runner) readFiles(ctx context.Context) (err error) {
	if r.Waivers != "" {
		if r.waivers, err = waiverfile.Load(r.Waivers); err != nil {
			return fmt.Errorf("--waivers: %w", err)
		}
	}
	if r.Key != "" {
		if r.key, err = keystore.Load(ctx, r.Key); err != nil {
			return err
		}
	}
	if r.Out == "" {
		r.Out = defaultFolder(r.id)
	}
	return checkFolder(r.Out, r.Key == "")
}

// Experiment observes the claims of a draft, and records each. After an error,
// the claims that it has not recorded stay inconclusive.
type Experiment func(ctx context.Context, draft *Draft, site *provision.Site, run session.Session) error

// Run conducts the experiment and writes the report, however it and the set-up go.
// Only wrong input that the cluster was the first to notice leaves no report.
func (r *Runner) Run(ctx context.Context, claims []*catalog.Claim, experiment Experiment) (reports.Result, error) {
	draft := r.NewDraft(claims, r.Out)
	site, err := r.Provide(ctx, draft)
	if err == nil {
		var run session.Session
		if run, err = r.NewSession(site); err == nil {
			run.Disposable = site.Disposable
			err = draft.Conduct(ctx, site, run, experiment)
		} else {
			draft.Report.SetupError = err.Error()
		}
		_ = draft.timeline.Time("cleanup", func() error {
			if !site.Disposable {
				draft.NoteLeftovers(site.Sweep(ctx, run))
			}
			draft.NoteLeftovers(site.Close(ctx, r.Display))
			return nil
		})
	}
	if wrong, ok := errors.AsType[*exit.Error](err); ok && wrong.Status == exit.Usage {
		ReleaseFolder(r.Out)
		r.printKept(site)
		return reports.Incomplete, errors.Join(err, asError(draft.Report.CleanupError))
	}
	if err := r.Finish(ctx, draft); err != nil {
		return reports.Incomplete, err
	}
	r.printSummary(draft.Report, site)
	if r.Then != nil {
		if err := r.Then(r.Out, draft.Report); err != nil { // a failure stays one
			return draft.Report.Result, exit.With(draft.Report.Result.Or(reports.Incomplete).ExitStatus(), err)
		}
	}
	return draft.Report.Result, nil
}

// Provide gets the cluster, or notes in the draft why it could not.
func (r *Runner) Provide(ctx context.Context, draft *Draft) (*provision.Site, error) {
	site, err := r.plan.Provide(ctx, r.clusterName(), r.Keep, r.Display, &draft.timeline)
	if errors.Is(err, cluster.ErrNotDeleted) {
		draft.NoteLeftovers(err)
	}
	switch {
	case err == nil, ctx.Err() != nil:
	case errors.Is(err, syscall.ENOSPC):
		draft.Report.SetupError = "the disk is full; free some space and run again: " + err.Error()
	default:
		draft.Report.SetupError = err.Error()
	}
	return site, err
}

// Finish writes and signs the draft.
func (r *Runner) Finish(ctx context.Context, draft *Draft) error {
	report := draft.Report
	report.Interrupted, report.FinishedAt, report.Phases = ctx.Err() != nil, now(), draft.timeline
	r.redactHeader(report)
	if err := reports.Write(draft.Dir, report, draft.evidence, r.key.Private); err != nil {
		return errors.Join(fmt.Errorf("the report could not be written: %w", err), asError(report.SetupError))
	}
	return os.RemoveAll(filepath.Join(draft.Dir, JournalFile))
}

func asError(message string) error {
	if message == "" {
		return nil
	}
	return errors.New(message)
}
