package runner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/internal/buildinfo"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

const notTried = "the run ended before this claim was tried"

// Draft is a report in the making. Until a claim is recorded, it is inconclusive.
type Draft struct {
	Report *reports.Report
	// Dir is where it is written.
	Dir string

	runner   *Runner
	claims   []*catalog.Claim
	timeline provision.Timeline
	mu       sync.Mutex
	evidence reports.Files
}

// NewDraft starts a report on the claims.
func (r *Runner) NewDraft(claims []*catalog.Claim, dir string) *Draft {
	report := &reports.Report{
		AllowSkips: r.AllowSkips,
		Tool:       buildinfo.Tool(),
		Signer:     reports.Signer{MadeForThisRun: r.key.Fresh},
		Requested:  r.requested(),
		Under:      r.Under,
		Shard:      r.Shard,
		Waivers:    slices.Clone(r.waivers),
		Command:    r.Command,
		Configured: r.Configured,
		Redacted:   r.Redact,
		Seed:       r.Seed,
		StartedAt:  now(),
	}
	report.SetUp, report.WholeProfile = r.setUp(), r.wholeProfile(claims)
	if timescale.Factor() > 1 {
		report.TimeoutScale = timescale.Factor()
	}
	if r.Upstream {
		report.Upstream = &reports.Upstream{Error: "the run ended before they were tried"}
	}
	for _, c := range claims {
		report.Claims = append(report.Claims, c.Entry(catalog.Judgement{Verdict: reports.Inconclusive, Reason: notTried}))
	}
	// A check tries the user's files, and has all the claims that there are about those.
	isCheck := slices.ContainsFunc(claims, func(c *catalog.Claim) bool { return c.Profile == catalog.Check })
	for _, c := range catalog.Claims() {
		if !isCheck && !slices.Contains(claims, c) {
			report.Target.NotSelected = append(report.Target.NotSelected, c.ID)
		}
	}
	return &Draft{Report: report, Dir: dir, runner: r, claims: claims, evidence: reports.Files{}}
}

func (r *Runner) requested() string {
	if r.plan != nil && r.plan.Foreign != nil {
		return "--context " + r.plan.ForeignName()
	}
	if r.Cluster.Kept != "" {
		return "--cluster " + r.Cluster.Kept
	}
	// Where the image comes from does not make it another cluster.
	options := provision.Options{
		Version:    r.Cluster.Version,
		NodeImage:  r.Cluster.NodeImage,
		KindConfig: r.Cluster.KindConfig,
	}
	return strings.Join(options.Flags(), " ")
}

// notSetUp are the flags that choose the cluster or the claims, or say how to reach the one and report on the other.
// Any other flag, a suite's own too, is taken to change what is tested.
var notSetUp = strings.Fields(`allow allow-skips cluster cluster-name cluster-report config context deliver focus images
	in-cluster k8s-version keep key kind-config kubeconfig node-image out parallel profile pull-secret redact registry
	seed shard skip timeout-scale under upstream waivers`)

func (r *Runner) setUp() (flags []string) {
	if r.Flags == nil {
		return nil
	}
	r.Flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || flag.Value.String() == flag.DefValue || slices.Contains(notSetUp, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			flags = append(flags, "--"+flag.Name+"="+value)
		}
	})
	return flags
}

func (r *Runner) wholeProfile(claims []*catalog.Claim) string {
	if r.Flags == nil || r.Flags.Lookup("profile") == nil {
		return ""
	}
	profile := r.Flags.Lookup("profile").Value.String()
	all, err := catalog.Selection{Profile: catalog.Profile(profile)}.Claims()
	if err != nil || !slices.Equal(all, claims) {
		return ""
	}
	return profile
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// Conduct supplies what the claims need, notes what is tested, and runs the experiment on it.
func (d *Draft) Conduct(ctx context.Context, site *provision.Site, run session.Session, experiment Experiment) error {
	var stop func() error
	err := d.timeline.Time("add-ons", func() error {
		needs := catalog.Needs(d.claims)
		if run.Under != "" {
			needs = append(needs, chaos.Needs(run.Under)...)
		}
		stop = site.Supply(ctx, needs, &run)
		return site.Prepare(ctx, needs, &run)
	})
	defer func() { d.NoteLeftovers(stop()) }()
	site.TellNames(&d.runner.redactor, run)
	notSelected := d.Report.Target.NotSelected
	d.Report.Environment, d.Report.Target = site.Environment(), site.Target
	d.Report.Target.NotSelected = notSelected
	if err == nil {
		err = d.timeline.Time("claims", func() error { return experiment(ctx, d, site, run) })
	}
	if section := d.Report.Upstream; section != nil && err == nil && ctx.Err() == nil {
		section.Error = ""
		if err := site.CrossCheck(ctx, run, section, &d.timeline); err != nil { // the claims stand without them
			section.Error = err.Error()
		}
	}
	d.Report.Environment.Nodes = site.Nodes(d.Report.Target.NodesProbed)
	if err != nil && ctx.Err() == nil {
		d.Report.SetupError = err.Error()
	}
	return err
}

// Record judges an observation and prints the verdict. It is safe for concurrent use.
func (d *Draft) Record(c *catalog.Claim, observation worker.Observation, started time.Time) {
	entry, evidence := d.runner.judge(c, observation)
	d.enter(c, entry, reports.Files{entry.Evidence: evidence}, observation.Nodes, started)
}

func (d *Draft) enter(
	c *catalog.Claim, entry reports.Claim, evidence reports.Files, nodes []string, started time.Time,
) {
	entry.DurationSeconds = time.Since(started).Round(time.Millisecond).Seconds()
	delete(evidence, "") // nothing was observed
	d.mu.Lock()
	defer d.mu.Unlock()
	d.Report.Claims[slices.Index(d.claims, c)] = entry
	maps.Copy(d.evidence, evidence)
	probed := &d.Report.Target.NodesProbed
	*probed = slices.Compact(slices.Sorted(slices.Values(append(*probed, nodes...))))
	if err := journal(d.Dir, entry, evidence); err != nil { // the report may still be written
		d.runner.Display.Labelled(progress.Yellow, "note", "this verdict is not on disk yet: "+err.Error())
	}
	d.runner.printVerdict(entry)
}

// NoteLeftovers records a failed clean-up. It changes no verdict.
func (d *Draft) NoteLeftovers(err error) {
	if err != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.runner.leftSomething.Store(true)
		d.Report.CleanupError = errors.Join(asError(d.Report.CleanupError), err).Error()
	}
}
