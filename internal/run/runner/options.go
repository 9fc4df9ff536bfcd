package runner

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/redact"
	"github.com/haruspex/haruspex/reports"
)

// Options are the flags of a run, apart from those that choose its claims.
type Options struct {
	Cluster    provision.Options
	Keep       bool
	Out        string
	Key        string
	AllowSkips bool
	Seed       int64
	Parallel   int
	// Under names a fault to observe every claim during.
	Under string
	// Shard is for the report.
	Shard *reports.Shard
	// Waivers is the path of a waiver file.
	Waivers string
	// EachNode tries node-level claims on every eligible node. NodePools does too, on one for each value of that label.
	EachNode  bool
	NodePools string
	Redact    bool
	// Paths are the local ones that Redact replaces.
	Paths *redact.Paths
	// Upstream runs Kubernetes' own specs after the claims.
	Upstream bool
	// Then, if set, gets the report once it is signed.
	Then func(dir string, report *reports.Report) error
	// Command is the command line, and Configured the flags from --config. Both are for the report.
	Command, Configured []string
	// Flags are those of the command, from which the report takes its set-up.
	Flags *pflag.FlagSet
}

// Check refuses the options that are wrong on any cluster.
func (o *Options) Check() error {
	if o.Parallel < 1 {
		return fmt.Errorf("--parallel is %d; it must be at least 1", o.Parallel)
	}
	if o.Under != "" && chaos.Find(o.Under) == nil {
		return fmt.Errorf("--under: there is no fault %q; `haruspex list faults` shows them", o.Under)
	}
	if o.NodePools != "" && len(validation.IsQualifiedName(o.NodePools)) > 0 {
		return fmt.Errorf("--node-pools is %q; it must be the key of a label", o.NodePools)
	}
	return nil
}

// Plan checks those that choose the cluster too, and touches nothing.
func (o *Options) Plan() (*provision.Plan, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	if o.Under != "" || o.Cluster.Foreign.Namespace != "" {
		o.Parallel = 1 // each claim has the fault, or the namespace, to itself
	}
	plan, err := provision.NewPlan(o.Cluster)
	switch {
	case err != nil || plan.Foreign == nil:
		return plan, err
	case o.Keep:
		return nil, errors.New("--keep is for a cluster that Haruspex creates")
	case o.Upstream:
		return nil, errors.New(
			"--upstream is for a cluster that Haruspex creates: Kubernetes' own specs keep to none of the limits of --allow",
		)
	case o.Under != "" && !plan.Foreign.Disruptive:
		return nil, errors.New("--under injects faults, which on a cluster of your own takes --allow disruptive")
	}
	return plan, nil
}
