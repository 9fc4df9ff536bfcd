package run

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// Observed is what an Experiment saw of one claim.
type Observed struct {
	Claim       *catalog.Claim
	Observation worker.Observation
	Duration    time.Duration
	// perNode takes the place of Observation under --each-node.
	perNode []nodeObservation
}

type nodeObservation struct {
	node        reports.NodeVerdict
	observation worker.Observation
}

// verdict is a claim's entry in the report, with its evidence and the nodes that it came from.
type verdict struct {
	entry    reports.Claim
	evidence reports.Files
	probed   []string
}

// Judge gives each observation its verdict as it comes, puts that on disk and prints it.
func (d *Draft) Judge(ctx context.Context, observations iter.Seq2[Observed, error]) error {
	defer d.timeline.Start("claims")()
	for observed, err := range observations {
		if err != nil {
			return d.fail(ctx, err)
		}
		d.record(observed.Claim, d.runner.judge(observed))
	}
	return nil
}

func (d *Draft) record(c *catalog.Claim, v verdict) {
	d.Report.Claims[slices.Index(d.claims, c)] = v.entry
	maps.Copy(d.evidence, v.evidence)
	d.probed = append(d.probed, v.probed...)
	if err := journal(d.Dir, v); err != nil { // the report may still be written
		d.runner.Display.Labelled(progress.Yellow, "note", "this verdict is not on disk yet: "+err.Error())
	}
	d.printVerdict(v.entry)
}

func (r *Runner) judge(observed Observed) (v verdict) {
	if observed.perNode != nil {
		v = r.judgeNodes(observed.Claim, observed.perNode)
	} else {
		v = r.judgeOne(observed.Claim, observed.Observation)
	}
	v.entry.DurationSeconds = observed.Duration.Round(time.Millisecond).Seconds()
	return v
}

// judgeOne redacts before anything reaches the disk or the terminal, so that the verdict is that of
// the evidence which is signed.
func (r *Runner) judgeOne(c *catalog.Claim, plain worker.Observation) verdict {
	redacted := r.redactObservation(plain)
	entry := redacted.Judge(c)
	if !slices.Equal(redacted.Evidence, plain.Evidence) && entry.Verdict != plain.Judge(c).Verdict {
		redacted.Failure = "the evidence gives another verdict once it is redacted, so it is left out; " +
			"a node or a path may be named like one of its words"
		entry = redacted.Judge(c)
	}
	v := verdict{entry: entry, evidence: reports.Files{}, probed: plain.Nodes}
	if entry.Evidence != "" {
		v.evidence[entry.Evidence] = redacted.Evidence
	}
	if entry.Debug != "" {
		v.evidence[entry.Debug] = []byte(redacted.Debug)
	}
	return v
}

// judgeNodes gives the claim the verdict of its worst node, and keeps that of every node.
func (r *Runner) judgeNodes(c *catalog.Claim, observations []nodeObservation) verdict {
	var verdicts []verdict
	var nodes []reports.NodeVerdict
	var probed []string
	var cleanupError string
	evidence := reports.Files{}
	for i, o := range observations {
		node, observation := o.node, o.observation
		if observation.Evidence != nil && !slices.Contains(observation.Nodes, node.Node) {
			observation.Failure = "the claim put its pods on other nodes"
		}
		v := r.judgeOne(c, observation)
		node.Verdict, node.Fidelity, node.Reason = v.entry.Verdict, v.entry.Fidelity, v.entry.Reason
		node.Skip, node.Fault = v.entry.Skip, v.entry.Fault
		r.redactor.All(&node.Node, &node.Pool)
		if v.entry.Evidence != "" {
			node.Evidence = reports.NodeEvidencePath(c.ID, i)
			evidence[node.Evidence] = v.evidence[v.entry.Evidence]
		}
		verdicts, nodes = append(verdicts, v), append(nodes, node)
		probed = append(probed, v.probed...)
		cleanupError = cmp.Or(cleanupError, v.entry.CleanupError)
	}
	worst := verdicts[0].entry.Worst(nodes)
	maps.Copy(evidence, verdicts[worst].evidence)
	entry := verdicts[worst].entry
	entry.Nodes, entry.CleanupError = nodes, cleanupError
	if !entry.Outcome().IsGood() {
		entry.Reason = "on " + nodes[worst].Title() + ": " + entry.Reason
	}
	return verdict{entry, evidence, probed}
}
