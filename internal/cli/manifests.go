package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/run/incluster"
)

func manifestsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "manifests job|sonobuoy",
		Short:     "Print a Job or a Sonobuoy plugin that runs Haruspex inside your cluster",
		ValidArgs: []string{"job", "sonobuoy"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		Long: `job prints a Job, with a ServiceAccount that has minimal roles.
sonobuoy prints a definition for sonobuoy run --plugin.
Both pass on the flags of run that you give here or in --config.`,
	}
	options := describingFlags(cmd, "namespace", "allow", "registry", "pull-secret", "each-node",
		"cluster-report", "cluster-name", "signer", "timestamp-url", "fulcio-url", "rekor-url")
	var r incluster.Runner
	cmd.Flags().StringVar(&r.Image, "image", "",
		"Haruspex's own `image` (default: the one that images push --runner puts in --registry)")
	cmd.Flags().StringVar(&r.KeySecret, "key-secret", "",
		"sign with "+incluster.KeyFile+" of the Secret of this `name` (default: a new key for each run)")
	home := cmd.Flags().String("job-namespace", "",
		"the Job's `namespace`, which must exist (default: --namespace, or "+incluster.Name+")")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		permissions, _, err := options.permissions()
		if err != nil {
			return err
		}
		if err := options.fill(&r, cmd.Flags()); err != nil {
			return err
		}
		if args[0] == "sonobuoy" {
			return printYAML(cmd, r.Plugin())
		}
		return printYAML(cmd, r.Job(cmp.Or(*home, options.Cluster.Existing.Namespace, incluster.Name), permissions)...)
	}
	return cmd
}

// localFlags name what is on this host, and the pod has its own.
// unavailableFlags would change the run if they were dropped.
var (
	localFlags       = []string{"config", "kubeconfig", "context", "in-cluster", "out", "images", "deliver"}
	unavailableFlags = []string{
		"waivers", "cluster", "keep", "k8s-version", "node-image", "kind-config", "network",
		"peer-kubeconfig", "peer-context", "identity-token-file", "pause-on-failure", "trace",
	}
)

func (o *runOptions) fill(r *incluster.Runner, given *pflag.FlagSet) (err error) {
	store, err := o.store()
	if err != nil {
		return err
	}
	where, err := o.Cluster.Placement()
	if err != nil {
		return err
	}
	terms, err := o.Cluster.Existing.Terms()
	if err != nil {
		return err
	}
	r.Tolerations, r.PullSecret, r.OwnImage = where.Tolerations, terms.PullSecret.Name, r.Image == ""
	if r.OwnImage {
		r.Image = store.PublishedName(images.RunnerImage)
	}
	if o.Key != "" && r.KeySecret == "" {
		return errors.New("--key names a file of this host; put it in a Secret, and name that with --key-secret")
	}
	r.Keyless = o.Services.IsKeyless()
	if r.Keyless && r.KeySecret != "" {
		return errors.New("--fulcio-url signs without a key, so it does not go with --key-secret")
	}
	known := settings()
	given.Visit(func(flag *pflag.Flag) {
		if slices.Contains(unavailableFlags, flag.Name) {
			err = fmt.Errorf("--%s cannot be used inside a cluster", flag.Name)
		}
		for _, value := range run.FlagValues(flag) {
			if known.Lookup(flag.Name) != nil && !slices.Contains(localFlags, flag.Name) && flag.Name != "key" {
				r.Flags = append(r.Flags, "--"+flag.Name+"="+value)
			}
		}
	})
	return err
}
