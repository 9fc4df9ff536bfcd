// Package routes shows where the user's Ingresses and their Gateway API translation answer differently.
// None of the user's images runs: there is an echo server behind every Service.
package routes

import (
	"context"
	"errors"
	"slices"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
	testbed "github.com/haruspex/haruspex/internal/testbed/routes"
)

// Check is `haruspex check routes`. Its fields are the command's flags.
type Check struct {
	Ingresses, Translation []string
	Namespace              string
	// Providers is for ingress2gateway.
	Providers string
}

// Describe implements check.Check.
func (*Check) Describe() check.Description {
	return check.Description{
		Name:    "routes",
		Usage:   "--ingress FILES [--gateway FILES]",
		Summary: "Show where your Ingresses and their Gateway API translation answer differently",
		Details: `Puts an echo server behind every Service, on a cluster that Haruspex created. Sends requests that
match each rule, and requests that just miss it, through both the Ingresses and the translation.
Lists every difference and signs a report. Exits 1 if there is a difference.

Both sides run on Traefik. Annotations that it does not implement are listed as not compared.`,
	}
}

// AddFlags implements check.Check.
func (c *Check) AddFlags(flags check.Flags) {
	flags.Paths(&c.Ingresses, "ingress", "the Ingresses, and of Services whose ports they name")
	flags.Paths(&c.Translation, "gateway", "the Gateways, HTTPRoutes and ReferenceGrants (default: run ingress2gateway)")
	flags.StringVar(&c.Providers, "providers", "ingress-nginx", "ingress2gateway's `providers`, if it is run")
	flags.Namespace(&c.Namespace)
}

// Load implements check.Check.
func (c *Check) Load(ctx context.Context, in *check.Input) (check.Experiment, error) {
	if len(c.Ingresses) == 0 {
		return nil, errors.New("--ingress is required")
	}
	if err := check.ValidateNamespace("--namespace", c.Namespace); err != nil {
		return nil, err
	}
	objects, err := in.Read(slices.Concat(c.Ingresses, c.Translation))
	if err != nil {
		return nil, err
	}
	e := &experiment{plan: testbed.NewPlan(), used: map[identity]manifest.Object{}}
	if err := e.add(in, objects, c.Namespace); err != nil {
		return nil, err
	}
	if len(c.Translation) == 0 && len(e.plan.Ingresses) > 0 {
		translation, err := translate(ctx, objects, c.Providers)
		if err != nil {
			return nil, err
		}
		in.Note("the translation comes from " + translator + " --providers=" + c.Providers)
		if err := e.add(in, translation, c.Namespace); err != nil {
			return nil, err
		}
	}
	if err := e.plan.Finish(); err != nil {
		return nil, err
	}
	e.filter = disclose.NewFilter(e.objects)
	return e, nil
}
