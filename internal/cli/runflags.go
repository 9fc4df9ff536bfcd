package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/run/footprint"
	"github.com/haruspex/haruspex/internal/run/incluster"
)

// runOptions are all the flags of `haruspex run`.
// The commands that describe a run take them too, so that one line or one file serves all.
type runOptions struct {
	run.Options
	selection     catalog.Selection
	delivery      incluster.Delivery
	clusterReport incluster.ClusterReport
}

func runFlags(cmd *cobra.Command) *runOptions {
	o, flags := &runOptions{}, cmd.Flags()
	selectionFlags(cmd, &o.selection, catalog.Core)
	workerFlags(cmd, &o.Options)
	waiversFlag(cmd, &o.Options)
	existingFlags(cmd, &o.Cluster.Existing)
	flags.Var(nonEmpty{&o.Cluster.Existing.PeerKubeconfig}, "peer-kubeconfig",
		"multicluster claims: use your second cluster, from this kubeconfig `file`")
	flags.Var(nonEmpty{&o.Cluster.Existing.PeerContext}, "peer-context",
		"multicluster claims: the `context` of your second cluster, in --peer-kubeconfig or else in --kubeconfig")
	flags.VarP(nonEmpty{&o.Cluster.Existing.Namespace}, "namespace", "n",
		"on your own cluster, use only this `namespace`, and create no other")
	termsFlags(cmd, &o.Cluster)
	flags.BoolVar(&o.EachNode, "each-node", false, "run node-level claims on every eligible node")
	flags.StringVar(&o.NodePools, "node-pools", "", "run node-level claims on one node for each value of this `label`")
	redactFlag(cmd, &o.Options)
	flags.BoolVar(&o.Cluster.Upstream, "upstream", false,
		"after the claims, run Kubernetes' own e2e specs of the same features; they do not affect the result")
	flags.StringVar(&o.Under, "under", "", "inject this `fault` during each claim, one claim at a time")
	flags.BoolVarP(&o.Verbose, "verbose", "v", false, "print every step and verdict, and the remedy of every hazard")
	flags.BoolVar(&o.Pause, "pause-on-failure", false,
		"when a claim fails, keep its objects and say how to look at them, until you press Enter")
	flags.BoolVar(&o.AllowSkips, "allow-skips", false,
		"pass even if required claims are skipped; the report records this")
	flags.StringVar((*string)(&o.delivery), "deliver", "",
		"when running in a pod, export the report by this `method`: log or sonobuoy")
	flags.StringVar((*string)(&o.clusterReport), "cluster-report", "",
		"on your own cluster, write the results to the OpenReports ClusterReport of this `name`")
	complete(cmd, "under", faultNames)
	configFlag(cmd, &o.Configured)
	return o
}

// footprint checks the flags that need no cluster, and returns the run that they describe.
func (o *runOptions) footprint() (footprint.Run, error) {
	o.selection.Profile = cmp.Or(o.selection.Profile, catalog.Core)
	claims, err := o.selection.Claims()
	if err != nil {
		return footprint.Run{}, exit.With(exit.Usage, err)
	}
	if o.clusterReport != "" && len(validation.IsDNS1123Subdomain(string(o.clusterReport))) > 0 {
		return footprint.Run{}, exit.With(exit.Usage,
			fmt.Errorf("--cluster-report is %q, which is not the name of a Kubernetes object", o.clusterReport))
	}
	return footprint.Run{Claims: claims, Under: o.Under}, exit.With(exit.Usage, o.Check())
}
