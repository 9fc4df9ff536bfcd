// Package egress shows what a workload can reach under the user's NetworkPolicies or SandboxTemplate.
// None of the user's images runs: a probe has the workload's labels, and test servers have those of its destinations.
package egress

import (
	"context"
	"errors"

	"github.com/haruspex/haruspex/internal/check"
)

// Check is `haruspex check egress`. Its fields are the command's flags.
type Check struct {
	Files         []string
	As, Namespace string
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
	workload, objects, err := findWorkload(in, objects, c.As)
	if err != nil {
		return nil, err
	}
	e, err := newExperiment(workload, objects, c.Namespace)
	if err != nil {
		return nil, err
	}
	for _, note := range e.plan.Notes {
		in.Note(note)
	}
	return e, nil
}
