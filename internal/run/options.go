package run

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/catalog/ownaddons"
	"github.com/haruspex/haruspex/internal/report/notary"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/apiserver"
	"github.com/haruspex/haruspex/internal/target/existing"
	"github.com/haruspex/haruspex/internal/target/kind"
	"github.com/haruspex/haruspex/internal/target/none"
	"github.com/haruspex/haruspex/internal/testbed/fault"
	"github.com/haruspex/haruspex/internal/text/redact"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

// The defaults of --parallel. The cautious one is for a cluster that has other work to do, or is slow.
const (
	DefaultParallel  = 6
	CautiousParallel = 4
)

// Options are the flags of a run, apart from those that choose its claims.
type Options struct {
	Cluster target.Options

	Seed     int64
	Parallel int
	// Under names a fault to observe every claim during.
	Under string
	// EachNode tries node-level claims on every eligible node. NodePools does too, on one for each value of that label.
	EachNode  bool
	NodePools string

	// Verbose prints every step, verdict and remedy. Pause is --pause-on-failure.
	Verbose, Pause bool

	// Out, Key, Waivers and Trace are paths.
	Out, Key, Waivers, Trace string
	AllowSkips               bool
	// Signer is who the report says signed it, and Services are those that vouch for the signature.
	Signer   string
	Services notary.Services
	// Redact replaces the names of nodes, addresses, and the local paths in Paths.
	Redact bool
	Paths  *redact.Paths
	// Invocation and Shard are for the report.
	Invocation
	Shard *reports.Shard
	// Deliver, if set, gets the report once it is signed.
	Deliver func(dir string, report *reports.Report) error
}

// Check refuses the options that are wrong on any cluster.
func (o Options) Check() error {
	if o.Parallel < 1 {
		return fmt.Errorf("--parallel is %d; it must be at least 1", o.Parallel)
	}
	if o.Under != "" && fault.Find(o.Under) == nil {
		return fmt.Errorf("--under: there is no fault %q; `haruspex list faults` shows them", o.Under)
	}
	if o.NodePools != "" && len(validation.IsQualifiedName(o.NodePools)) > 0 {
		return fmt.Errorf("--node-pools is %q; it must be the key of a label", o.NodePools)
	}
	for _, builtIn := range addons.All {
		if ownaddons.Find(builtIn.Name) != nil {
			return fmt.Errorf("a built-in add-on has the name %s; give yours another", builtIn.Name)
		}
	}
	if o.Pause && slices.Contains(o.Cluster.Existing.Allow, string(need.Disruptive)) {
		return errors.New("--pause-on-failure could leave a fault in place, so it does not go with --allow disruptive")
	}
	return o.checkSigning()
}

// Provider checks all the options, and returns what gets the cluster that they choose. It touches nothing.
func (o Options) Provider() (target.Provider, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	provider, err := NewProvider(o.Cluster)
	if err != nil {
		return nil, err
	}
	named := o.Cluster.Existing
	if o.Under != "" && named.IsNamed() && !slices.Contains(named.Allow, string(need.Disruptive)) {
		return nil, errors.New("--under injects faults, which on a cluster of your own takes --allow disruptive")
	}
	return provider, nil
}

// NewProvider chooses among the kinds of target.
func NewProvider(options target.Options) (target.Provider, error) {
	if options.Size == target.NoCluster {
		return none.NewProvider(options)
	}
	if options.Existing.IsNamed() {
		return existing.NewProvider(options)
	}
	if apiserver.Suits(options) {
		return apiserver.NewProvider(options)
	}
	return kind.NewProvider(options)
}

// workers is how many claims may run at once. Each has a fault, or the user's namespace, to itself.
func (o Options) workers() int {
	if o.Under != "" || o.Cluster.Existing.Namespace != "" {
		return 1
	}
	isChosen := o.Flags == nil || o.Flags.Changed("parallel")
	if !isChosen && (o.Cluster.Existing.IsNamed() || timescale.Factor() > 1) {
		return CautiousParallel
	}
	return o.Parallel
}

// Needs are those of the claims and of the fault named under, if any, with repeats.
func Needs(claims []*catalog.Claim, under string) []need.Need {
	if under == "" {
		return catalog.Needs(claims)
	}
	return append(catalog.Needs(claims), chaos.Needs(under)...)
}
