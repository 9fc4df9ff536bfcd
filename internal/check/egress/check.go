// Package egress shows what a workload can reach under the user's NetworkPolicies or SandboxTemplate.
// None of the user's images runs: a probe has the workload's labels, and test servers have those of its destinations.
package egress

import (
	"context"
	"errors"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
)

// Check is `haruspex check egress`. Its fields are the command's flags.
type Check struct {
	Files         []string
	As, Namespace string
	ExcusedKinds  []string
}

// Describe implements check.Check.
func (*Check) Describe() check.Description {
	return check.Description{
		Name:    "egress",
		Usage:   "-f POLICIES --as POD_OR_TEMPLATE",
		Summary: "Show what a workload can reach under your NetworkPolicies or SandboxTemplate",
		Details: `Starts a probe with the workload's labels under the policies, on a cluster that Haruspex created.
The probe tries test servers that the rules select, and others that they should not. Prints the
matrix and signs a report. Exits 1 if the workload is not restricted, or the matrix differs from the rules.

Traffic goes only to the test servers. A rule that names outside addresses is reported as not exercised.`,
	}
}

// AddFlags implements check.Check.
func (c *Check) AddFlags(flags check.Flags) {
	flags.Files(&c.Files, "the policies and namespaces")
	flags.StringVar(&c.As, "as", "", "the `workload`: a file, or KIND/NAME of one in -f (default: the only one there)")
	flags.Namespace(&c.Namespace)
	flags.ExcusedKinds(&c.ExcusedKinds)
}

// Load implements check.Check.
func (c *Check) Load(_ context.Context, in *check.Input) (check.Experiment, error) {
	if len(c.Files) == 0 {
		return nil, errors.New("-f is required")
	}
	if err := check.ValidateNamespace("--namespace", c.Namespace); err != nil {
		return nil, err
	}
	objects, err := in.Read(c.Files)
	if err != nil {
		return nil, err
	}
	chosen, objects, err := c.findWorkload(in, objects)
	if err != nil {
		return nil, err
	}
	e, err := newExperiment(chosen.workload, objects, c.Namespace)
	if err != nil {
		return nil, err
	}
	e.plan.Unjudged = chosen.unjudged
	if len(chosen.others) > 0 {
		e.plan.Notes = append(e.plan.Notes, "these are not judged, since --as names another workload: "+
			strings.Join(chosen.others, ", "))
	}
	for _, note := range e.plan.Notes {
		in.Note(note)
	}
	return e, nil
}
