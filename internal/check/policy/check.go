// Package policy tests the user's admission policies on a real API server. docs/check-policy.md describes the method.
package policy

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
)

// Check is `haruspex check policy`. Its fields are the command's flags.
type Check struct {
	Files, Inputs                        []string
	Expect, ExpectContains, ExpectDenied []string
	DeniedBy, DeniedMessage              string
	Namespace                            string
	ExcusedKinds, ExcusedPolicies        []string
	AgainstKubeconfig, AgainstContext    string
	As                                   string
	AsGroups                             []string
}

// Describe implements check.Check.
func (*Check) Describe() check.Description {
	return check.Description{
		Name:    "policy",
		Usage:   "-f POLICIES --input OBJECTS [--expect-denied OBJECTS]",
		Summary: "Test your mutating and validating admission policies on a real API server",
		Details: `Installs the policies on an API server that Haruspex started. Sends each input, the pods that it
makes and a label change, as dry runs. Shows what changed and signs a report.

Exits 1 if an input or its update is denied, a policy matches no input or hides an error,
a mutation is not idempotent, or a result is not as expected.

An object of --expect-denied can say more in these annotations:
  ` + deniedByAnnotation + `        as --denied-by
  ` + deniedMessageAnnotation + `   as --denied-message
  ` + deniedOnAnnotation + `        CREATE (the default), UPDATE or DELETE`,
	}
}

// AddFlags implements check.Check.
func (c *Check) AddFlags(flags check.Flags) {
	flags.Files(&c.Files, "the policies, with their bindings, parameters and namespaces")
	flags.Paths(&c.Inputs, "input", "the objects that must be admitted")
	flags.Paths(&c.Expect, "expect", "the whole objects as they should be after admission")
	flags.Paths(&c.ExpectContains, "expect-contains", "objects with only the fields that the results must have")
	flags.Paths(&c.ExpectDenied, "expect-denied", "the objects that must be denied")
	flags.StringVar(&c.DeniedBy, "denied-by", "", "the `policy` that must deny them, or "+podSecurity)
	flags.StringVar(&c.DeniedMessage, "denied-message", "", "`text` that the message of each denial must contain")
	flags.StringVar(&c.As, "as", "", "send the inputs as this `user` or service account (default: an ordinary user)")
	flags.StringArrayVar(&c.AsGroups, "as-group", nil, "a `group` of that user; may be repeated")
	flags.Namespace(&c.Namespace)
	flags.ExcusedKinds(&c.ExcusedKinds)
	flags.StringSliceVar(&c.ExcusedPolicies, "excuse-policy", nil,
		"pass although the policy with this `name` is not tested; takes * and may be repeated")
	flags.StringVar(&c.AgainstKubeconfig, "against-kubeconfig", "",
		"compare with the cluster in this `file`, which gets dry runs only")
	flags.StringVar(&c.AgainstContext, "against-context", "", "the `context` of that file (default: its current one)")
}

func (c *Check) validate() error {
	switch {
	case len(c.Files) == 0 || len(c.Inputs)+len(c.ExpectDenied) == 0:
		return errors.New("-f and --input are both required; --expect-denied can take the place of --input")
	case len(c.ExpectDenied) == 0 && c.DeniedBy+c.DeniedMessage != "":
		return errors.New("--denied-by and --denied-message need --expect-denied")
	case c.AgainstContext != "" && c.AgainstKubeconfig == "":
		return errors.New("--against-context needs --against-kubeconfig")
	case c.AgainstKubeconfig != "" && len(c.Inputs) == 0:
		return errors.New("--against-kubeconfig needs --input")
	}
	for _, pattern := range c.ExcusedPolicies {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("--excuse-policy: %q is not a name or a pattern", pattern)
		}
	}
	if err := c.validateUser(); err != nil {
		return err
	}
	return check.ValidateNamespace("--namespace", c.Namespace)
}

// Load implements check.Check.
func (c *Check) Load(ctx context.Context, in *check.Input) (check.Experiment, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	in.WantedKinds = []string{mutatingKind, mutatingKind + bindingSuffix, validatingKind, validatingKind + bindingSuffix}
	var given files
	for _, flag := range []struct {
		paths   []string
		objects *[]manifest.Object
	}{
		{c.Files, &given.policies}, {c.Inputs, &given.inputs}, {c.Expect, &given.expected},
		{c.ExpectContains, &given.contained}, {c.ExpectDenied, &given.denied},
	} {
		objects, err := in.Read(flag.paths)
		if err != nil {
			return nil, err
		}
		*flag.objects = objects
	}
	e, err := newExperiment(*c, given)
	if err != nil {
		return nil, err
	}
	e.unread = in.Unjudged()
	for _, note := range e.notes {
		in.Note(note)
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
	return &server{Cluster: cluster}, nil
}
