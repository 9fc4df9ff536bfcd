// Package routes shows where the user's Ingresses and their Gateway API translation answer differently.
//
// Package plan reads both and works out the requests. They go through standin, which runs none of the user's images,
// or to the user's own controllers by way of endpoints.
package routes

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/check/routes/endpoints"
	"github.com/haruspex/haruspex/internal/check/routes/plan"
)

// Check is `haruspex check routes`. Its fields are the command's flags.
type Check struct {
	Ingresses, Translation []string
	Namespace              string
	// Providers is for ingress2gateway.
	Providers      string
	Controller     string
	Paths, Excuses []string

	OldEndpoint, NewEndpoint []string
	EndpointCA               string
	Rate                     int
}

// Describe implements check.Check.
func (*Check) Describe() check.Description {
	return check.Description{
		Name:    "routes",
		Usage:   "--ingress FILES [--gateway FILES]",
		Summary: "Show where your Ingresses and their Gateway API translation answer differently",
		Details: `Sends requests that match each rule, and requests that just miss it, through both the Ingresses
and the translation. Lists every difference and signs a report. Exits 1 if there is a difference,
and 3 if something that can change an answer was not compared.

By default, Traefik stands in for both controllers on a cluster that Haruspex created, with an echo
server behind every Service. With --old-endpoint and --new-endpoint, the requests go to your own
two controllers, and no cluster is needed.`,
	}
}

// AddFlags implements check.Check.
func (c *Check) AddFlags(flags check.Flags) {
	flags.Paths(&c.Ingresses, "ingress", "the Ingresses, and of the Services and ConfigMaps that they name")
	flags.Paths(&c.Translation, "gateway", "the Gateways, HTTPRoutes and ReferenceGrants (default: run ingress2gateway)")
	flags.StringVar(&c.Providers, "providers", "",
		"ingress2gateway's `providers`, if it is run (default: traefik for its Ingresses, or else ingress-nginx)")
	flags.StringVar(&c.Controller, "ingress-controller", "",
		"read the Ingresses as this `controller` does: ingress-nginx, traefik or generic (default: by their class)")
	flags.StringArrayVar(&c.Paths, "request-path", nil, "also request this `URL-path` on every host; may be repeated")
	flags.StringArrayVar(&c.Excuses, "excuse", nil,
		"pass despite this `TYPE=NAME`, which differs or is not compared; NAME may end in *; may be repeated")
	flags.StringSliceVar(&c.OldEndpoint, "old-endpoint", nil,
		"the `address` of your running Ingress controller: HOST, or http://HOST:PORT,https://HOST:PORT")
	flags.StringSliceVar(&c.NewEndpoint, "new-endpoint", nil, "the `address` of your running gateway, in the same form")
	flags.StringVar(&c.EndpointCA, "endpoint-ca", "",
		"a PEM `file` of CAs to trust at the endpoints, besides the system's")
	flags.IntVar(&c.Rate, "rate", endpoints.DefaultRate,
		fmt.Sprintf("requests a second to each endpoint, at most %d", endpoints.MaxRate))
	flags.Namespace(&c.Namespace)
}

// Load implements check.Check.
func (c *Check) Load(ctx context.Context, in *check.Input) (check.Experiment, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	survey, err := c.survey(ctx)
	if err != nil {
		return nil, err
	}
	loaded, err := c.read(ctx, in, survey == nil)
	if err != nil {
		return nil, err
	}
	if survey != nil {
		return newLiveExperiment(in, loaded, survey), nil
	}
	return newStandInExperiment(in, loaded), nil
}

func (c *Check) validate() error {
	if len(c.Ingresses) == 0 {
		return errors.New("--ingress is required")
	}
	if c.Controller != "" && !slices.Contains(plan.Controllers, plan.Controller(c.Controller)) {
		return fmt.Errorf("--ingress-controller is %q; it takes ingress-nginx, traefik or generic", c.Controller)
	}
	for _, excuse := range c.Excuses {
		if kind, name, _ := strings.Cut(excuse, "="); !slices.Contains(plan.GapTypes, kind) || name == "" {
			return fmt.Errorf("--excuse %s: write TYPE=NAME, where TYPE is one of %s", kind, strings.Join(plan.GapTypes, ", "))
		}
	}
	return check.ValidateNamespace("--namespace", c.Namespace)
}

// requestPaths returns them as rules see them, with no escapes.
func (c *Check) requestPaths() (paths []string, err error) {
	for _, escaped := range c.Paths {
		path, err := url.PathUnescape(escaped)
		switch {
		case !strings.HasPrefix(escaped, "/") || strings.ContainsAny(escaped, "?#"):
			return nil, errors.New("--request-path starts with a slash, and has no query")
		case err != nil:
			return nil, errors.New("--request-path has a % that starts no escape; write it as %25")
		case strings.Count(path, "/") != strings.Count(escaped, "/"):
			return nil, errors.New("--request-path cannot have an escaped slash")
		}
		paths = append(paths, path)
	}
	return paths, nil
}
