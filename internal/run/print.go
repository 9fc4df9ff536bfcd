package run

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/report/promise"
	"github.com/haruspex/haruspex/internal/target/kind"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

var resultColors = map[reports.Result]progress.Color{
	reports.Passed: progress.Green, reports.Failed: progress.Red, reports.Incomplete: progress.Yellow,
}

var answerColors = map[promise.State]progress.Color{
	promise.Held: progress.Green, promise.Broken: progress.Red,
	promise.PartlyShown: progress.Yellow, promise.NotTried: progress.Gray,
}

func (r *Runner) printOutcome(c reports.Claim, text string) {
	color := progress.Gray
	switch {
	case c.Outcome().IsFinding():
		color = progress.Cyan
	case c.Verdict == reports.Proven:
		color = progress.Green
	case c.Verdict == reports.Refuted:
		color = progress.Red
	case c.Verdict == reports.Inconclusive:
		color = progress.Yellow
	}
	r.Display.Labelled(color, string(c.Outcome()), text)
}

// maxListed is the most claims whose every step and verdict still fit on a screen.
const maxListed = 5

// beBriefIfLong has a run of many claims print only what goes wrong, and its summary.
func (d *Draft) beBriefIfLong() {
	d.isBrief = !d.runner.Verbose && len(d.claims) > maxListed && d.claims[0].Profile != catalog.Check
	if d.isBrief {
		d.runner.Display.BeBrief()
		d.runner.Display.Labelled(progress.Gray, "running",
			fmt.Sprintf("%d claims; --verbose shows each step and verdict", len(d.claims)))
	}
}

func (d *Draft) printVerdict(c reports.Claim) {
	if d.isBrief && !c.HasFailed() {
		return
	}
	r := d.runner
	notes := append(c.Qualifiers(), fmt.Sprintf("%.1fs", c.DurationSeconds))
	r.printOutcome(c, fmt.Sprintf("%s (%s)", c.ID, strings.Join(notes, ", ")))
	if !c.Hazard { // what was seen of a hazard comes with its remedy
		r.field("seen", c.Finding())
	}
	r.field("nodes", c.NodeTally())
	if f := c.Fault; f != nil {
		r.field("under", fmt.Sprintf("%s of %s: %s; then %s", f.Name, f.Target, f.Landed, f.Recovered))
	}
}

func (r *Runner) field(name, value string) {
	if value != "" {
		r.Display.Printf("  %-10s %s", name, strings.ReplaceAll(value, "\n", "\n             "))
	}
}

// printSummary answers by promise, explains each finding, and ends with the result.
func (d *Draft) printSummary() {
	r, report := d.runner, d.Report
	printAnswers(r.Display, report, r.Verbose)
	d.printFindings()
	r.printUpstream(report.Upstream)
	r.Display.Printf("")
	printResultLine(r.Display, report)
	r.field("signer", report.Signer.StatedName())
	r.field("report", filepath.Join(d.Dir, reports.HTMLFile))
	r.field("verify", d.verifyCommand())
	d.printKept()
}

func (r *Runner) printHeading(c reports.Claim) {
	r.Display.Printf("")
	r.printOutcome(c, strings.Join(append([]string{c.ID}, c.Qualifiers()...), ", "))
}

func (r *Runner) printUpstream(upstream *reports.Upstream) {
	if upstream == nil || len(upstream.Specs) == 0 {
		return
	}
	r.Display.Printf("")
	r.Display.Labelled(progress.Gray, "upstream", upstream.Tally()+", of Kubernetes "+upstream.Version+"'s own specs")
	for _, spec := range upstream.Specs {
		if spec.Outcome == reports.SpecFailed {
			r.field("failed", spec.Name+"\n"+spec.Reason)
		}
	}
}

func (d *Draft) printKept() {
	r := d.runner
	if ours, isKind := d.cluster.(*kind.Target); isKind && r.Cluster.Keep {
		r.field("kubeconfig", ours.Cluster.Kubeconfig())
		r.field("delete", command.Quote(r.Command[0], "cluster", "down", ours.Cluster.Name))
	}
}

// PrintResult prints a report's answers by promise, and then its result, counts and caveats.
func PrintResult(display *progress.Display, report *reports.Report) {
	if printAnswers(display, report, true) {
		display.Printf("")
	}
	printResultLine(display, report)
}

// printAnswers reports whether there were any. Unless it prints all, it only counts the promises that were not tried.
func printAnswers(display *progress.Display, report *reports.Report, all bool) bool {
	answers := report.Answers()
	if len(answers) == 0 {
		return false
	}
	display.Printf("")
	untried := 0
	for _, answer := range answers {
		if answer.State == promise.NotTried && !all {
			untried++
			continue
		}
		display.Labelled(answerColors[answer.State], string(answer.State), answer.Sentence()+". Claims: "+answer.Note)
	}
	if untried > 0 {
		display.Labelled(progress.Gray, string(promise.NotTried),
			fmt.Sprintf("%d of the %d promises; --verbose and the report name them", untried, len(answers)))
	}
	if others := report.OtherClaims(); len(others) > 0 {
		display.Labelled(progress.Gray, "other claims", others.Tally())
	}
	return true
}

func printResultLine(display *progress.Display, report *reports.Report) {
	display.Labelled(resultColors[report.Result], string(report.Result), report.Headline())
	for _, caveat := range report.Caveats() {
		display.Printf("  %s", strings.ReplaceAll(caveat, "\n", "\n  "))
	}
}
