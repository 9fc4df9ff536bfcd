// Package egress shows who can reach what under the user's network policies, and compares that with what they expect.
// None of the user's images runs. docs/check-egress.md describes the method.
//
// The objects become a world of endpoints and policies. A model of the rules says what each flow should do, and which
// rule decides. A plan has a copy of that world for a real cluster, where a worker tries every flow.
package egress

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
)

// Check is `haruspex check egress`. Its fields are the command's flags.
type Check struct {
	Files, FromNamespaces []string
	AllNamespaces         bool
	As, Namespace         string
	Expect, WriteExpect   string
	PodCIDRs, APIServers  []string
	Excuses, ExcusedKinds []string
}

// Describe implements check.Check.
func (*Check) Describe() check.Description {
	return check.Description{
		Name:    "egress",
		Usage:   "(-f MANIFESTS | --from-namespace NS | -A) [--expect FILE]",
		Summary: "Show who can reach what under your network policies, and compare that with what you expect",
		Details: `Copies your policies to a cluster that Haruspex created, with a test pod for each workload. Tries the flows
between them, cluster DNS, the API server, address ranges and the internet. Prints the matrix and signs a report.

With --expect, exits 1 if a flow differs from that file, and names the rule that decides it. Without it, exits 1 if a
workload reaches the internet on every port. Exits 3 if something could not be judged; --excuse accepts that by name.

Stand-ins take the place of outside addresses, so no packet leaves the cluster. A cluster that --kubeconfig names is
only read.`,
		AcceptsUsersCluster: true,
	}
}

// AddFlags implements check.Check.
func (c *Check) AddFlags(flags check.Flags) {
	flags.Files(&c.Files, "the policies, workloads, Services and Namespaces")
	flags.StringArrayVar(&c.FromNamespaces, "from-namespace", nil,
		"read the workloads and policies from this `namespace` of --kubeconfig or --cluster; may be repeated")
	flags.BoolVarP(&c.AllNamespaces, "all-namespaces", "A", false,
		"read the workloads and policies from every namespace of --kubeconfig or --cluster")
	flags.StringVar(&c.As, "as", "", "try only the flows from this `workload`: a file, or KIND/NAME of one in the input")
	flags.StringVar(&c.Expect, "expect", "", "a `file` of flows that must be open, and flows that must be closed")
	flags.StringVar(&c.WriteExpect, "write-expect", "", "record the matrix in this new `file`, for --expect")
	flags.StringSliceVar(&c.PodCIDRs, "pod-cidr", nil,
		"the `range` of your pods' addresses; may be repeated (default: they may be in any private range)")
	flags.StringSliceVar(&c.APIServers, "api-server", nil,
		"`IP:PORT` of your API server, from the EndpointSlice default/kubernetes; may be repeated")
	flags.Namespace(&c.Namespace)
	flags.StringSliceVar(&c.Excuses, "excuse", nil,
		"pass although `TYPE=NAME`, or all of a TYPE, cannot be judged; TYPE is one of "+
			strings.Join(excuseTypes, ", ")+"; may be repeated")
	flags.ExcusedKinds(&c.ExcusedKinds)
}

// Load implements check.Check.
func (c *Check) Load(ctx context.Context, in *check.Input) (check.Experiment, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	w := &world{excuses: excuses{c.Excuses, c.ExcusedKinds}}
	if err := c.readAddresses(w); err != nil {
		return nil, err
	}
	var expected *expectFile
	var err error
	if c.Expect != "" {
		if expected, err = readExpectFile(c.Expect); err != nil {
			return nil, err
		}
	}
	read := c.readFiles
	if c.readsCluster() {
		read = c.readCluster
	}
	source, err := read(ctx, in)
	if err != nil {
		return nil, err
	}
	if err := w.chooseNetwork(in, source.objects); err != nil {
		return nil, err
	}
	if err := w.load(source); err != nil {
		return nil, err
	}
	for _, note := range w.notes {
		in.Note(note)
	}
	return newExperiment(w, expected, c.WriteExpect)
}

func (c *Check) readsCluster() bool { return c.AllNamespaces || len(c.FromNamespaces) > 0 }

func (c *Check) validate() error {
	switch {
	case len(c.Files) == 0 && !c.readsCluster():
		return errors.New("-f is required, or else --from-namespace or -A")
	case len(c.Files) > 0 && c.readsCluster(), c.AllNamespaces && len(c.FromNamespaces) > 0:
		return errors.New("give only one of -f, --from-namespace and -A")
	}
	for _, namespace := range c.FromNamespaces {
		if err := check.ValidateNamespace("--from-namespace", namespace); err != nil {
			return err
		}
	}
	if c.WriteExpect != "" {
		if err := checkIsNew(c.WriteExpect); err != nil {
			return fmt.Errorf("--write-expect: %w", err)
		}
	}
	if err := validateExcuses(c.Excuses); err != nil {
		return err
	}
	return check.ValidateNamespace("--namespace", c.Namespace)
}

func (c *Check) readAddresses(w *world) error {
	for _, text := range c.PodCIDRs {
		prefix, err := parseCIDR(text)
		if err != nil {
			return fmt.Errorf("--pod-cidr: %w", err)
		}
		w.podRanges = append(w.podRanges, prefix)
	}
	for _, text := range c.APIServers {
		address, err := netip.ParseAddrPort(text)
		if err != nil || address.Port() == 0 || address.Addr().Is4In6() || address.Addr().Zone() != "" {
			return fmt.Errorf("--api-server: %.100q is not an address and a port, such as 192.0.2.7:6443", text)
		}
		w.apiServers = append(w.apiServers, address)
	}
	return nil
}
