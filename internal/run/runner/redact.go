package runner

import (
	"fmt"
	"slices"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// judge redacts before anything reaches the disk or the terminal, so that the verdict is that of
// the evidence which is signed.
func (r *Runner) judge(c *catalog.Claim, o worker.Observation) (entry reports.Claim, evidence []byte) {
	plain := o
	o.Events = r.redactor.Each(o.Events)
	r.redactor.All(&o.Failure, &o.Finding, &o.CleanupError)
	if o.Skip != nil {
		o.Skip = new(*o.Skip)
		r.redactor.All(&o.Skip.Supply)
	}
	if o.Fault != nil {
		o.Fault = new(*o.Fault)
		r.redactor.All(&o.Fault.Target, &o.Fault.Landed, &o.Fault.Recovered)
	}
	if o.Evidence != nil && (r.Redact || r.Cluster.Foreign.IsNamed()) {
		o.Evidence = r.redactor.JSON(o.Evidence)
	}
	if entry = o.Judge(c); !slices.Equal(o.Evidence, plain.Evidence) && entry.Verdict != plain.Judge(c).Verdict {
		o.Failure = "the evidence gives another verdict once it is redacted, so it is left out; " +
			"a node or a path may be named like one of its words"
		entry = o.Judge(c)
	}
	return entry, o.Evidence
}

// Printer prints a check's own findings, redacted as its evidence is.
type Printer struct{ runner *Runner }

// Printer returns the one for this draft's run.
func (d *Draft) Printer() Printer { return Printer{d.runner} }

// Printf is that of the display.
func (p Printer) Printf(format string, args ...any) {
	p.runner.Display.Printf("%s", p.redacted(fmt.Sprintf(format, args...)))
}

// Labelled is that of the display.
func (p Printer) Labelled(color progress.Color, label, text string) {
	p.runner.Display.Labelled(color, label, p.redacted(text))
}

func (p Printer) redacted(text string) string { return p.runner.redactor.Text(text) }

// redactHeader does the rest of a report.
func (r *Runner) redactHeader(report *reports.Report) {
	hide, target, environment := &r.redactor, &report.Target, &report.Environment
	report.Command = hide.Each(report.Command)
	report.Configured = hide.Each(report.Configured)
	target.NodesProbed = hide.Each(target.NodesProbed)
	report.SetUp = hide.Each(report.SetUp)
	hide.All(&report.SetupError, &report.CleanupError, &report.Requested, &target.Cluster, &target.Identity)
	for i := range report.Waivers {
		hide.All(&report.Waivers[i].Reason)
	}
	environment.Images = slices.Clone(environment.Images)
	for i := range environment.Images {
		hide.All(&environment.Images[i].Name)
	}
	for i := range environment.Nodes {
		hide.All(&environment.Nodes[i].Name)
	}
	if upstream := report.Upstream; upstream != nil {
		hide.All(&upstream.Error)
		for i := range upstream.Specs {
			hide.All(&upstream.Specs[i].Reason)
		}
	}
}
