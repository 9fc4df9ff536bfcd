package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
)

func complete(cmd *cobra.Command, flag string, values func() []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, completeWith(values)) // fails only for a flag that does not exist
}

func completeWith(values func() []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return values(), cobra.ShellCompDirectiveNoFileComp
	}
}

func oneOf(values ...string) func() []string { return func() []string { return values } }

func claimIDs() []string {
	var ids []string
	for _, c := range catalog.Claims() {
		ids = append(ids, c.ID)
	}
	return ids
}

func selectionFlags(cmd *cobra.Command, selection *catalog.Selection, profile catalog.Profile) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&selection.Profile), "profile", string(profile),
		"the claims of this `profile`: core, full, chaos or ai")
	flags.StringArrayVar(&selection.Focus, "focus", nil,
		"only claims whose id matches this `regexp`, from all profiles; may be repeated")
	flags.StringArrayVar(&selection.Skip, "skip", nil,
		"leave out claims whose id matches this `regexp`; may be repeated")
	flags.StringVar(&selection.Shard, "shard", "", "only shard `I/N` of the selected claims, to split a run across N jobs")
	complete(cmd, "profile", oneOf(string(catalog.Core), string(catalog.Full), string(catalog.Chaos), string(catalog.AI)))
	complete(cmd, "focus", claimIDs)
	complete(cmd, "skip", claimIDs)
}

func newClusterFlags(cmd *cobra.Command, options *target.Options) {
	flags := cmd.Flags()
	flags.StringVar(&options.Version, "k8s-version", "", "Kubernetes `version` (default "+images.DefaultVersion+")")
	flags.StringVar(&options.Images, "images", "",
		"`source` of the node image and add-ons: auto, pull or build (default $HARUSPEX_IMAGES, or auto)")
	flags.StringVar(&options.Registry, "registry", "",
		"pull images from this `mirror`; for your own cluster, fill it with images push")
	flags.StringVar(&options.NodeImage, "node-image", "", "a kind node `image` of your own")
	flags.StringVar(&options.KindConfig, "kind-config", "",
		"a kind configuration `file` (default: one control plane, one worker)")
	flags.StringVar(&options.Network, "network", "",
		"the pod `network`: default, which has kube-network-policies, or cilium")
	timeoutScaleFlag(cmd)
	complete(cmd, "network", oneOf(cluster.PodNetworks...))
	complete(cmd, "images", oneOf(string(images.Auto), string(images.Pull), string(images.Build)))
	complete(cmd, "k8s-version", images.Minors)
}

// reportFlags are those of every command that gets a cluster and signs a report.
func reportFlags(cmd *cobra.Command, options *run.Options) {
	newClusterFlags(cmd, &options.Cluster)
	flags := cmd.Flags()
	flags.StringVar(&options.Cluster.Kept, "cluster", "", "use the kept cluster of this `name`")
	flags.BoolVar(&options.Cluster.Keep, "keep", false, "keep the new cluster, for later use with --cluster")
	flags.StringVar(&options.Out, "out", "",
		"a new or empty `folder` for the report (default: a new one under $ARTIFACTS or _artifacts)")
	signingFlags(cmd, options)
	complete(cmd, "cluster", cluster.Names)
	options.Command, options.Flags, options.Parallel = os.Args, flags, run.CautiousParallel
}

func signingFlags(cmd *cobra.Command, options *run.Options) {
	flags, services := cmd.Flags(), &options.Services
	flags.StringVar(&options.Key, "key", "",
		"sign with the private key in this `file`, Haruspex's or cosign's (default: your own, made on first use)")
	flags.Var(nonEmpty{&options.Signer}, "signer", "put this `name` in the report, as your own statement of who signed it")
	flags.Var(nonEmpty{&services.TimestampURL}, "timestamp-url", "get an RFC 3161 time stamp from this `URL`")
	flags.Var(nonEmpty{&services.FulcioURL}, "fulcio-url",
		"sign keyless: get a certificate for your CI's OIDC identity from the Fulcio at this `URL`")
	flags.Var(nonEmpty{&services.RekorURL}, "rekor-url", "record a keyless signature in the Rekor v1 log at this `URL`")
	flags.Var(nonEmpty{&services.TokenFile}, "identity-token-file",
		"read the OIDC token for Fulcio from this `file` (default: $SIGSTORE_ID_TOKEN, or GitHub Actions' own)")
}

// existingFlags name a cluster that Haruspex did not create.
func existingFlags(cmd *cobra.Command, options *target.ExistingOptions) {
	flags := cmd.Flags()
	flags.Var(nonEmpty{&options.Kubeconfig}, "kubeconfig",
		"use your own cluster, from this kubeconfig `file`; $KUBECONFIG is never read")
	flags.Var(nonEmpty{&options.Context}, "context", "the kubeconfig `context` (default: the file's current context)")
	flags.BoolVar(&options.InCluster, "in-cluster", false, "use the cluster that Haruspex is running in")
	flags.StringVar(&options.Name, "cluster-name", "", "the `name` of your cluster in the report (default: the context's)")
}

// termsFlags say what a run may do on a cluster that Haruspex did not create, and how its pods get to run.
func termsFlags(cmd *cobra.Command, options *target.Options) {
	flags := cmd.Flags()
	flags.StringSliceVar(&options.Existing.Allow, "allow", nil,
		"on your own cluster, allow these `actions` too: intrusive (privileged pods, cluster-wide objects), "+
			"disruptive (faults)")
	flags.StringVar(&options.Existing.PullSecret, "pull-secret", "",
		"on your own cluster, pull images with the Secret `[NAMESPACE/]NAME`")
	flags.StringVar(&options.NodeSelector, "node-selector", "", "use only nodes that match this label `selector`")
	flags.StringArrayVar(&options.Tolerations, "toleration", nil,
		"tolerate the taint `KEY[=VALUE][:EFFECT]`; may be repeated")
	complete(cmd, "allow", oneOf(string(need.Intrusive), string(need.Disruptive)))
}

// nonEmpty is a flag for which an unset shell variable must not quietly mean the default, such as another cluster.
type nonEmpty struct{ value *string }

func (nonEmpty) Type() string     { return "string" }
func (n nonEmpty) String() string { return *n.value }

func (n nonEmpty) Set(text string) error {
	if *n.value = text; text == "" {
		return errors.New("it is empty")
	}
	return nil
}

// checkFlags are those of the check commands.
func checkFlags(cmd *cobra.Command, options *run.Options) {
	reportFlags(cmd, options)
	waiversFlag(cmd, options)
	redactFlag(cmd, options)
}

func waiversFlag(cmd *cobra.Command, options *run.Options) {
	cmd.Flags().StringVar(&options.Waivers, "waivers", "",
		"waive the claims listed in this `file`; the report keeps their verdicts and shows the waivers")
}

// workerFlags are those of the commands that run claims in workers.
func workerFlags(cmd *cobra.Command, options *run.Options) {
	reportFlags(cmd, options)
	flags := cmd.Flags()
	flags.Int64Var(&options.Seed, "seed", 0, "seed for the order of claims and of samples (default: random)")
	flags.IntVar(&options.Parallel, "parallel", run.DefaultParallel,
		fmt.Sprintf("how many claims run at once; on your own cluster, or with --timeout-scale, the default is %d",
			run.CautiousParallel))
	flags.Var(nonEmpty{&options.Trace}, "trace", "write where the time went to this `file`, which Perfetto opens")
	session.Settings.VisitAll(flags.AddFlag) // which panics if a claim's setting has the name of another flag
	options.Seed = int64(rand.Int32())       // after the flag is declared, so that its help shows no number
}
