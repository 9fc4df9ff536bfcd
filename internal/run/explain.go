package run

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

// printFindings explains what is not proven, worst first. A brief run only counts its hazards.
func (d *Draft) printFindings() {
	r, hazards := d.runner, 0
	var open []reports.Claim
	for _, finding := range d.Report.Findings() {
		switch c := finding.Claim; {
		case c.Reason == notTried, d.Report.Interrupted && c.Evidence == "": // the result's caveats say why
		case c.Outcome() == reports.HazardPresent && d.isBrief:
			hazards++
		default:
			open = append(open, c)
		}
	}
	if hazards > 0 {
		r.Display.Labelled(progress.Cyan, "hazards",
			fmt.Sprintf("%d present; --verbose and the report give remedies", hazards))
	}
	for _, alike := range groupAlike(open) {
		d.printFinding(alike[0])
		for _, other := range alike[1:] {
			r.field("likewise", other.ID)
		}
	}
}

// groupAlike puts claims together that were not tried for one and the same reason.
func groupAlike(claims []reports.Claim) (groups [][]reports.Claim) {
	for _, c := range claims {
		at := slices.IndexFunc(groups, func(group []reports.Claim) bool {
			first := group[0]
			return c.Evidence == "" && first.Evidence == "" && c.Reason == first.Reason &&
				c.NextStep() == first.NextStep() && c.Cause == first.Cause &&
				c.Verdict == first.Verdict && slices.Equal(c.Qualifiers(), first.Qualifiers())
		})
		if at < 0 {
			groups = append(groups, []reports.Claim{c})
		} else {
			groups[at] = append(groups[at], c)
		}
	}
	return groups
}

func (d *Draft) printFinding(c reports.Claim) {
	r := d.runner
	switch {
	case c.Outcome() == reports.HazardPresent:
		r.printHeading(c)
		r.field("shown", c.Statement)
		r.field("seen", c.Finding())
		r.field("remedy", c.Advice())
	case d.isBrief && c.Skip != nil && c.Skip.Kind == reports.NotApplicable:
		r.printOutcome(c, fmt.Sprintf("%s (%s): %s", c.ID, strings.Join(c.Qualifiers(), ", "), c.Reason))
	default:
		d.Explain(c)
	}
}

// Explain prints why a claim is not proven, and how to try it again.
func (d *Draft) Explain(c reports.Claim) {
	r := d.runner
	r.printHeading(c)
	r.printFailure(c)
	if c.Evidence != "" {
		r.field("evidence", filepath.Join(d.Dir, c.Evidence))
	}
	if c.Debug != "" {
		r.field("debug", filepath.Join(d.Dir, c.Debug))
	}
	r.field("rerun", d.rerunCommand(c))
}

func (r *Runner) printFailure(c reports.Claim) {
	r.field("expected", c.Expected)
	if !c.ObjectsExplain() {
		r.field("got", c.Reason)
	}
	r.field("cause", c.Cause)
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
	case d.claims[0].Profile == catalog.Check: // it is the same command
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
