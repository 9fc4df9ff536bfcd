package run

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/haruspex/haruspex/internal/buildinfo"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

const notTried = "the run ended before this claim was tried"

// Draft is a report in the making. Each step of a run notes its time and its failure there.
// A claim is inconclusive until it is judged.
type Draft struct {
	Report *reports.Report
	// Dir is where it is written.
	Dir string

	runner   *Runner
	claims   []*catalog.Claim
	evidence reports.Files
	timeline target.Timeline
	// cluster is nil until there is one, and probed names those of its nodes that claims have used.
	cluster target.Target
	probed  []string
	isBrief bool
}

// NewDraft starts a report on the claims.
func (r *Runner) NewDraft(claims []*catalog.Claim, dir string) *Draft {
	report := &reports.Report{
		AllowSkips:   r.AllowSkips,
		Tool:         buildinfo.Tool(),
		Signer:       reports.Signer{Name: r.Signer, MadeForThisRun: r.key.Fresh},
		Requested:    r.provider.Requested(),
		SetUp:        r.setUp(),
		WholeProfile: r.wholeProfile(claims),
		Under:        r.Under,
		Shard:        r.Shard,
		Waivers:      slices.Clone(r.waivers),
		Command:      r.Command,
		Configured:   r.Configured,
		Redacted:     r.Redact,
		Seed:         r.Seed,
		StartedAt:    now(),
	}
	if timescale.Factor() > 1 {
		report.TimeoutScale = timescale.Factor()
	}
	if r.Cluster.Upstream {
		report.Upstream = &reports.Upstream{Error: "the run ended before they were tried"}
	}
	for _, c := range claims {
		report.Claims = append(report.Claims, c.Entry(catalog.Judgement{Verdict: reports.Inconclusive, Reason: notTried}))
	}
	return &Draft{Report: report, Dir: dir, runner: r, claims: claims, evidence: reports.Files{}}
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// fail notes why the run cannot go on, unless it was interrupted, and returns err.
func (d *Draft) fail(ctx context.Context, err error) error {
	switch {
	case err == nil, ctx.Err() != nil:
	case errors.Is(err, syscall.ENOSPC):
		d.Report.SetupError = "the disk is full; free some space and run again: " + err.Error()
	default:
		d.Report.SetupError = err.Error()
	}
	return err
}

// NoteLeftovers records a failed clean-up. It changes no verdict.
func (d *Draft) NoteLeftovers(err error) {
	if err != nil {
		d.runner.leftSomething = true
		d.Report.CleanupError = errors.Join(asError(d.Report.CleanupError), err).Error()
	}
}

func asError(message string) error {
	if message == "" {
		return nil
	}
	return errors.New(message)
}
