// Package resilience puts steady load on the user's own Service, applies faults to its workload in turn, and judges
// what the clients saw. docs/check-resilience.md describes the method.
//
// The flags become a scenario. The runner deploys the user's manifests, or finds the workload in a running cluster.
// A worker then plays the game day and measures each period. The verdict and its causes follow from that evidence.
package resilience

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/protocol/steady"
)

// Check is `haruspex check resilience`. Its fields are the command's flags.
type Check struct {
	Files             []string
	Service, Workload string
	Faults            []string

	Port, Protocol, Path, Host string
	TLS                        bool
	Rate                       int
	RequestTimeout, Period     time.Duration
	ClientLabels               []string

	MaxErrors, AbortErrors             string
	MaxOutage, MaxLatency, MaxRecovery time.Duration

	Excuses, ExcusedKinds []string
	DryRun                bool
}

// Describe implements check.Check.
func (*Check) Describe() check.Description {
	return check.Description{
		Name:    "resilience",
		Usage:   "--service NAMESPACE/NAME (-f MANIFESTS | --kubeconfig FILE --allow disruptive) [--under FAULTS]",
		Summary: "Put your own service under load and faults, and check that it meets its objectives",
		Details: `Sends steady load to the Service from inside the cluster. After a period with no fault, applies each
fault in turn. Judges errors, the longest outage, latency and the time to recover, and signs a report.

Exits 1 if an objective is missed, and prints the likely cause with a patch. Exits 3 if the service misses an
objective with no fault, if a fault could not be applied, or if there were too few requests to tell.

With -f, your manifests run on a cluster that Haruspex created, which has no way out.
With --kubeconfig, the faults strike the Service's workload in your own cluster, and nothing else.`,
		AcceptsUsersCluster: true,
		AppliesFaults:       true,
	}
}

// AddFlags implements check.Check.
func (c *Check) AddFlags(flags check.Flags) {
	flags.Files(&c.Files, "the Service, its workload and all that it needs")
	flags.StringVar(&c.Service, "service", "", "the Service to load, as `NAMESPACE/NAME`")
	flags.StringVar(&c.Workload, "workload", "",
		"the workload to strike, as `KIND/NAME` (default: the only one behind the Service)")
	flags.StringSliceVar(&c.Faults, "under", nil, "the `faults`, in order: "+strings.Join(faultNames(), ", ")+
		" (default with -f: "+strings.Join(defaultFaults, ",")+")")

	flags.StringVar(&c.Port, "port", "", "the Service's `port`, by name or number (default: its only one)")
	flags.StringVar(&c.Protocol, "protocol", string(steady.HTTP), "the `protocol`: http, grpc or tcp")
	flags.BoolVar(&c.TLS, "tls", false, "connect with TLS; the certificate is not verified")
	flags.StringVar(&c.Path, "path", "/", "the `URL-path` to get, or the gRPC method; for gRPC, / is the health check")
	flags.StringVar(&c.Host, "host", "", "the `name` for the Host header and for TLS (default: the Service's)")
	flags.IntVar(&c.Rate, "rate", 100, "the `number` of requests a second")
	flags.DurationVar(&c.RequestTimeout, "request-timeout", 2*time.Second, "the `time` after which a request fails")
	flags.DurationVar(&c.Period, "period", 15*time.Second,
		"the `time` with no fault, and the least that each fault is watched for")
	flags.StringSliceVar(&c.ClientLabels, "client-label", nil,
		"give the load's pod the label `KEY=VALUE`, for your network policies; may be repeated")

	flags.StringVar(&c.MaxErrors, "max-errors", "0.1%", "objective: the `percentage` of requests that may fail")
	flags.DurationVar(&c.MaxOutage, "max-outage", 2*time.Second, "objective: the longest `time` with no answer")
	flags.DurationVar(&c.MaxLatency, "max-latency", time.Second, "objective: the `time` within which 99% are answered")
	flags.DurationVar(&c.MaxRecovery, "max-recovery", 2*time.Minute,
		"objective: the `time` after a fault until all replicas are ready and the errors have stopped")
	flags.StringVar(&c.AbortErrors, "abort-errors", "", "stop and undo once more than this `percentage` of 5 s of "+
		"requests has failed (default: "+defaultAbort+" on your own cluster)")

	flags.StringSliceVar(&c.Excuses, "excuse", nil,
		"pass although `what` was not tried as it is: "+strings.Join(excuseNames, ", ")+"; may be repeated")
	flags.StringSliceVar(&c.ExcusedKinds, "excuse-kind", nil,
		"pass although the objects of this `KIND` were left out; may be repeated")
	flags.BoolVar(&c.DryRun, "dry-run", false, "list every pod and node that could be touched, and change nothing")
}

// Load implements check.Check.
func (c *Check) Load(ctx context.Context, in *check.Input) (check.Experiment, error) {
	s, err := c.scenario()
	if err != nil {
		return nil, err
	}
	in.Consent.KeepTo(s.Namespace)
	cluster, err := in.Clusters.Target()
	if err != nil {
		return nil, err
	}
	e := &experiment{plan: plan{scenario: s}}
	switch {
	case len(c.Files) > 0 && cluster != nil && cluster.UsersOwn:
		return nil, errors.New("-f is never deployed to your own cluster; leave out either -f or --kubeconfig")
	case len(c.Files) > 0:
		err = e.loadFiles(in, c.Files)
	case cluster == nil:
		return nil, errors.New("give -f, or name the cluster that runs the service with --kubeconfig or --cluster")
	case len(c.Faults) == 0:
		return nil, errors.New("--under is required for a service that is running")
	default:
		err = e.loadRunning(ctx, cluster)
	}
	if err != nil {
		return nil, err
	}
	if c.DryRun {
		return e.preview(ctx, cluster)
	}
	if e.OnUsersCluster {
		return e, in.Consent.Disrupt(ctx, cluster, e.workloads(), e.rights())
	}
	return e, nil
}
