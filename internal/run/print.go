package run

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/report/promise"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/kind"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/timescale"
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

func (r *Runner) printVerdict(c reports.Claim) {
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
	printAnswers(r.Display, report)
	for _, finding := range report.Findings() {
		c := finding.Claim
		switch {
		case c.Outcome() == reports.HazardPresent:
			r.printHeading(c)
			r.field("shown", c.Statement)
			r.field("seen", c.Finding())
			r.field("remedy", c.Advice())
		case c.Reason == notTried, report.Interrupted && c.Evidence == "": // the result's caveats say why
		default:
			d.Explain(c)
		}
	}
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

// Explain prints why a claim is not proven, and how to try it again.
func (d *Draft) Explain(c reports.Claim) {
	r := d.runner
	r.printHeading(c)
	r.field("expected", c.Expected)
	if !c.ObjectsExplain() {
		r.field("seen", c.Reason)
	}
	r.printObjects(c.Objects)
	if c.Skip != nil {
		r.field("needs", c.Skip.Need+": "+c.Skip.Supply)
	}
	for _, n := range c.Nodes {
		if outcome := c.OutcomeOf(n.Verdict); !outcome.IsGood() {
			r.field(string(outcome), n.Title())
		}
	}
	for _, event := range c.Events {
		r.field("event", event)
	}
	r.field("remedy", c.Advice())
	if c.Evidence != "" {
		r.field("evidence", filepath.Join(d.Dir, c.Evidence))
	}
	r.field("rerun", d.rerunCommand(c))
}

// printObjects prints the results that did not pass.
func (r *Runner) printObjects(results reports.ObjectResults) {
	const maxPrinted = 100
	r.field("objects", results.Tally())
	notPassed := results.NotPassed()
	for _, result := range notPassed[:min(len(notPassed), maxPrinted)] {
		lines := append([]string{plaintext.Line(result.String())}, result.Diff...)
		r.field(string(result.Outcome), strings.Join(lines, "\n  "))
	}
	if more := len(notPassed) - maxPrinted; more > 0 {
		r.field("", fmt.Sprintf("and %d more, which the report and -o json list", more))
	}
}

// rerunCommand tries one claim again. It is empty where that would not help.
func (d *Draft) rerunCommand(c reports.Claim) string {
	r := d.runner
	switch {
	case catalog.FindClaim(c.ID).Profile == catalog.Check: // it is the same command
		return ""
	case c.Skip != nil && r.Cluster.Existing.IsNamed(): // the skip would only come again
		return ""
	case r.Redact: // flags have addresses in them
		return ""
	}
	rerun := []string{r.Command[0], "run", "--focus", "^" + c.ID + "$", "--seed", strconv.FormatInt(r.Seed, 10)}
	rerun = slices.Concat(rerun, d.cluster.RerunFlags(), r.Cluster.PlacementFlags())
	if len(c.Nodes) > 0 && r.NodePools != "" {
		rerun = append(rerun, "--node-pools", r.NodePools)
	} else if len(c.Nodes) > 0 {
		rerun = append(rerun, "--each-node")
	}
	if timescale.Factor() > 1 {
		rerun = append(rerun, "--timeout-scale", fmt.Sprint(timescale.Factor()))
	}
	if r.Under != "" {
		rerun = append(rerun, "--under", r.Under)
	}
	return command.Quote(append(rerun, session.ChangedSettings()...)...)
}

// PrintResult prints a report's answers by promise, and then its result, counts and caveats.
func PrintResult(display *progress.Display, report *reports.Report) {
	if printAnswers(display, report) {
		display.Printf("")
	}
	printResultLine(display, report)
}

// printAnswers reports whether there were any.
func printAnswers(display *progress.Display, report *reports.Report) bool {
	answers := report.Answers()
	if len(answers) == 0 {
		return false
	}
	display.Printf("")
	for _, answer := range answers {
		display.Labelled(answerColors[answer.State], string(answer.State), answer.Sentence()+". Claims: "+answer.Note)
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
