package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/run/incluster"
)

func manifestsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "manifests job|sonobuoy",
		Short:     "Print what runs Haruspex inside your cluster",
		ValidArgs: []string{"job", "sonobuoy"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		Long: `job is a Job with an account that has the least role. sonobuoy is a definition for sonobuoy run --plugin.
Both hand on the flags of run that they are given, here or in --config.`,
	}
	options := describingFlags(cmd, "namespace", "allow", "registry", "pull-secret", "each-node",
		"cluster-report", "cluster-name")
	var r incluster.Runner
	cmd.Flags().StringVar(&r.Image, "image", "",
		"Haruspex's own `image` (default: the one that images push --runner puts in --registry)")
	cmd.Flags().StringVar(&r.KeySecret, "key-secret", "",
		"sign with "+incluster.KeyFile+" of the Secret of this `name` (default: a key made on the spot)")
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
		return printYAML(cmd, r.Job(cmp.Or(*home, options.Cluster.Foreign.Namespace, incluster.Name), permissions)...)
	}
	return cmd
}

// localFlags name what is on this host, and the pod has its own.
// unavailableFlags would change the run if they were dropped.
var (
	localFlags       = []string{"config", "kubeconfig", "context", "in-cluster", "out", "images", "deliver"}
	unavailableFlags = []string{"waivers", "cluster", "keep", "k8s-version", "node-image", "kind-config"}
)

func (o *runOptions) fill(r *incluster.Runner, given *pflag.FlagSet) (err error) {
	store, err := o.store()
	where, placementErr := placement.Parse(o.Cluster.NodeSelector, o.Cluster.Tolerations)
	terms, termsErr := o.Cluster.Foreign.Terms()
	if err := cmp.Or(err, placementErr, termsErr); err != nil {
		return err
	}
	if r.Tolerations, r.PullSecret, r.OwnImage = where.Tolerations, terms.PullSecret.Name, r.Image == ""; r.OwnImage {
		r.Image = store.PublishedName(images.RunnerImage)
	}
	if o.Key != "" && r.KeySecret == "" {
		return errors.New("--key names a file of this host; put it in a Secret, and name that with --key-secret")
	}
	known := settings()
	given.Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if slices.Contains(unavailableFlags, flag.Name) {
			err = fmt.Errorf("--%s cannot be used inside a cluster", flag.Name)
		}
		for _, value := range values {
			if known.Lookup(flag.Name) != nil && !slices.Contains(localFlags, flag.Name) && flag.Name != "key" {
				r.Flags = append(r.Flags, "--"+flag.Name+"="+value)
			}
		}
	})
	return err
}
