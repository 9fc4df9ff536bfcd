package reports

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// NodeVerdict is what became of a claim on one node, in a run with --each-node.
type NodeVerdict struct {
	Node string `json:"node"`
	// Pool is set if the node stands for all those with that value of the --node-pools label.
	Pool     string   `json:"pool,omitempty"`
	Verdict  Verdict  `json:"verdict"`
	Fidelity Fidelity `json:"fidelity"`
	Reason   string   `json:"reason"`
	Skip     *Skip    `json:"skip,omitempty"`
	Fault    *Fault   `json:"fault,omitempty"`
	Evidence string   `json:"evidence,omitempty"`
}

// MaxNodeVerdicts is the most that one report can hold.
const MaxNodeVerdicts = maxEntries - 1000

// NodeEvidencePath is where the evidence from a claim's node of that index lies inside a report.
func NodeEvidencePath(id string, index int) string {
	return path.Join(nodesDir, id, fmt.Sprint(index+1, ".json"))
}

// Title names the node, and its pool.
func (n NodeVerdict) Title() string {
	if n.Pool == "" {
		return n.Node
	}
	return n.Node + " (pool " + n.Pool + ")"
}

// gravity is highest for the verdict that a reader most needs to see. For a hazard, that is proven.
func (c Claim) gravity(n NodeVerdict) int {
	switch outcome := c.OutcomeOf(n.Verdict); {
	case n.Verdict == Skipped && n.Skip != nil && n.Skip.Kind == NotApplicable:
		return 0
	case outcome.IsGood() && n.Fidelity != Emulated:
		return 1
	case outcome.IsGood():
		return 2
	case n.Verdict == Skipped:
		return 3
	case n.Verdict == Inconclusive:
		return 4
	default:
		return 5
	}
}

// Worst returns the index of the node whose verdict is the claim's. nodes must not be empty.
func (c Claim) Worst(nodes []NodeVerdict) int {
	worst := slices.MaxFunc(nodes, func(a, b NodeVerdict) int { return cmp.Compare(c.gravity(a), c.gravity(b)) })
	return slices.IndexFunc(nodes, func(n NodeVerdict) bool { return c.gravity(n) == c.gravity(worst) })
}

// NodeTally is such as "2 proven, 1 refuted", or "" for a claim that was tried on one node.
func (c Claim) NodeTally() string {
	var each Report
	for _, n := range c.Nodes {
		each.Claims = append(each.Claims, Claim{Verdict: n.Verdict, Fidelity: n.Fidelity, Hazard: c.Hazard})
	}
	return each.Tally()
}

// judgeNodes checks each node's verdict as a claim's is checked, and that the claim has the worst.
func (v *Verified) judgeNodes(recorded Claim, files Files, judge Judge) error {
	if len(recorded.Nodes) == 0 {
		return nil
	}
	for i, n := range recorded.Nodes {
		alone := recorded
		alone.Verdict = n.Verdict
		alone.Fidelity = n.Fidelity
		alone.Skip = n.Skip
		alone.Fault = n.Fault
		alone.Evidence = n.Evidence
		scratch := &Verified{Report: v.Report}
		if err := scratch.judgeClaim(alone, NodeEvidencePath(recorded.ID, i), files, judge); err != nil {
			return fmt.Errorf("on %s: %w", n.Node, err)
		}
	}
	own := NodeVerdict{Verdict: recorded.Verdict, Fidelity: recorded.Fidelity, Skip: recorded.Skip}
	if recorded.gravity(own) != recorded.gravity(recorded.Nodes[recorded.Worst(recorded.Nodes)]) {
		return errors.New("its verdict is not the worst of its per-node verdicts")
	}
	return nil
}

// Foreign is the terms of a run on a cluster that Haruspex did not create.
type Foreign struct {
	// Namespace is set if the run kept to that one.
	Namespace string   `json:"namespace,omitempty"`
	Allow     []string `json:"allow,omitempty"`
	// Nodes counts the cluster's, and EligibleNodes those that could take the run's pods.
	// Both are absent if they could not be read.
	Nodes         int `json:"nodes,omitempty"`
	EligibleNodes int `json:"eligibleNodes,omitempty"`
}

func (t Target) scope() string {
	f := t.Foreign
	if f == nil || len(t.NodesProbed) == 0 {
		return ""
	}
	text := []string{fmt.Sprintf("The claims were tested on %d of the cluster's", len(t.NodesProbed))}
	if f.Nodes > 0 {
		text = append(text, fmt.Sprintf("%d nodes (%d eligible)", f.Nodes, f.EligibleNodes))
	} else {
		text = append(text, "nodes (total unknown)")
	}
	if f.Namespace != "" {
		text[1] += ", in the namespace " + f.Namespace
	}
	return strings.Join(text, " ") + "."
}
