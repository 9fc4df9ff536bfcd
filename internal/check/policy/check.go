// Package policy tests the user's MutatingAdmissionPolicies on a real API server, with dry runs only.
// docs/check-policy.md describes the method.
package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disclose"
)

// Check is `haruspex check policy`. Its fields are the command's flags.
type Check struct {
	Files, Inputs, Expect             []string
	AgainstKubeconfig, AgainstContext string
}

// Describe implements check.Check.
func (*Check) Describe() check.Description {
	return check.Description{
		Name:    "policy",
		Usage:   "-f POLICIES --input OBJECTS [--expect OBJECTS]",
		Summary: "Show what your mutating admission policies do, on a real API server",
		Details: `Installs the policies on a cluster that Haruspex created, and sends each input as a dry run.
Shows what changed and signs a report. Exits 1 if an input is rejected, a policy matches
no input, a mutation is not idempotent, or a result is not as expected.`,
	}
}

// AddFlags implements check.Check.
func (c *Check) AddFlags(flags check.Flags) {
	flags.Files(&c.Files, "the policies, with their bindings, parameters and namespaces")
	flags.Paths(&c.Inputs, "input", "the objects to send")
	flags.Paths(&c.Expect, "expect", "the objects as they should be after admission")
	flags.StringVar(&c.AgainstKubeconfig, "against-kubeconfig", "",
		"compare with the cluster in this `file`, which gets dry runs only")
	flags.StringVar(&c.AgainstContext, "against-context", "", "the `context` of that file (default: its current one)")
}

// Load implements check.Check.
func (c *Check) Load(ctx context.Context, in *check.Input) (check.Experiment, error) {
	switch {
	case len(c.Files) == 0 || len(c.Inputs) == 0:
		return nil, errors.New("-f and --input are both required")
	case c.AgainstContext != "" && c.AgainstKubeconfig == "":
		return nil, errors.New("--against-context needs --against-kubeconfig")
	}
	files, err := in.Read(c.Files)
	if err != nil {
		return nil, err
	}
	inputs, err := in.Read(c.Inputs)
	if err != nil {
		return nil, err
	}
	expected, err := in.Read(c.Expect)
	if err != nil {
		return nil, err
	}
	e := &experiment{
		hasExpected: len(c.Expect) > 0,
		filter:      disclose.NewFilter(slices.Concat(files, inputs, expected), driftAnnotation, plantedError),
	}
	if err := e.addFiles(in, files); err != nil {
		return nil, err
	}
	if err := e.addInputs(in, inputs); err != nil {
		return nil, err
	}
	if err := e.addExpected(expected); err != nil {
		return nil, err
	}
	if c.AgainstKubeconfig != "" {
		e.old, err = connectOld(ctx, c.AgainstKubeconfig, c.AgainstContext)
		if err != nil {
			return nil, err
		}
	}
	return e, nil
}

// connectOld connects to the cluster that still has the webhook, and makes sure that it answers.
func connectOld(ctx context.Context, kubeconfig, contextName string) (*server, error) {
	cluster, err := check.ConnectReadOnly(kubeconfig, contextName)
	if err != nil {
		return nil, fmt.Errorf("--against-kubeconfig: %w", err)
	}
	if err := cluster.Typed.Discovery().RESTClient().Get().AbsPath("/api").Do(ctx).Error(); err != nil {
		return nil, check.Unavailable(fmt.Errorf("the cluster of --against-kubeconfig does not answer: %w", err))
	}
	return &server{cluster}, nil
}
