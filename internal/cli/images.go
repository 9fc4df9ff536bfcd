package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/target/kind"
	"github.com/haruspex/haruspex/internal/text/interrupt"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func imagesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "images", Short: "Copy Haruspex's images to a registry, a file or another host", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("images takes a command: list, save, push or fetch")
		},
	}
	cmd.AddCommand(imagesListCommand(), imagesSaveCommand(), imagesPushCommand(), imagesFetchCommand())
	return cmd
}

// imageOptions choose among the images that the claims' pods run on a cluster of the user's.
type imageOptions struct {
	*runOptions
	withRunner    bool
	architectures []string
}

func imageFlags(cmd *cobra.Command, shown ...string) *imageOptions {
	o := &imageOptions{runOptions: describingFlags(cmd, shown...)}
	cmd.Flags().BoolVar(&o.withRunner, "runner", false, "include an image of this binary, for a Job or a Sonobuoy plugin")
	cmd.Flags().StringSliceVar(&o.architectures, "arch", placement.Architectures, "the nodes' `architectures`")
	return o
}

func (o *runOptions) store() (*images.Store, error) {
	store, err := o.Cluster.Store()
	return store, exit.With(exit.Usage, err)
}

func (o *imageOptions) choose() (store *images.Store, names []images.Portable, err error) {
	chosen, err := o.footprint()
	if err != nil {
		return nil, nil, err
	}
	if store, err = o.store(); err != nil {
		return nil, nil, err
	}
	o.architectures = slices.Compact(slices.Sorted(slices.Values(o.architectures)))
	unknown := func(arch string) bool { return !slices.Contains(placement.Architectures, arch) }
	if len(o.architectures) == 0 || slices.ContainsFunc(o.architectures, unknown) {
		return nil, nil, exit.With(exit.Usage, errors.New("--arch takes "+strings.Join(placement.Architectures, " and ")))
	}
	names = chosen.Images()
	if o.withRunner {
		names = append(names, images.RunnerImage)
	}
	return store, names, nil
}

func (o *imageOptions) gather(ctx context.Context, display *progress.Display) (images.Set, error) {
	store, names, err := o.choose()
	if err != nil {
		return nil, err
	}
	store.Display = display
	return store.Gather(ctx, names, o.architectures)
}

func withScratch(do func(dir string) error) error {
	dir, err := os.MkdirTemp("", "haruspex-images-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return do(dir)
}

func imagesListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the images that a run on your own cluster needs", Args: cobra.NoArgs}
	options, format := imageFlags(cmd, "registry"), formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		store, names, err := options.choose()
		if err != nil {
			return err
		}
		if format.json {
			return printJSON(cmd, store.PublishedNames(names))
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.Join(store.PublishedNames(names), "\n"))
		return err
	}
	return cmd
}

func imagesSaveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "save FILE", Short: "Save the images for your own cluster to a new OCI archive", Args: cobra.ExactArgs(1),
	}
	options := imageFlags(cmd, "images")
	cmd.RunE = interruptible(func(ctx context.Context, display *progress.Display, args []string) error {
		if host.Exists(args[0]) || !host.Exists(filepath.Dir(args[0])) {
			return exit.With(exit.Usage, fmt.Errorf("%s must be a new file, in a folder that exists", args[0]))
		}
		set, err := options.gather(ctx, display)
		if err != nil {
			return err
		}
		return display.Step("write "+args[0], func(*progress.Task) error {
			return withScratch(func(dir string) error { return set.Save(args[0], dir) })
		})
	})
	return cmd
}

func imagesPushCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "push --registry REGISTRY [FILE]",
		Short: "Push the images for your own cluster, or a saved archive, to your registry",
		Args:  cobra.MaximumNArgs(1),
		Long:  "Pushes the images, with the credentials from docker login or podman login.",
	}
	options := imageFlags(cmd, "registry", "images")
	cmd.RunE = interruptible(func(ctx context.Context, display *progress.Display, args []string) error {
		if _, err := options.store(); err != nil {
			return err
		}
		if options.Cluster.Registry == "" {
			return exit.With(exit.Usage, errors.New("--registry is required"))
		}
		return withScratch(func(dir string) (err error) {
			var set images.Set
			if len(args) == 0 {
				set, err = options.gather(ctx, display)
			} else {
				set, err = interrupt.ReadPath(args[0], func() (images.Set, error) { return images.LoadSet(args[0], dir) })
				err = exit.With(exit.Usage, err)
			}
			if err != nil {
				return err
			}
			return set.Push(ctx, options.Cluster.Registry, display)
		})
	})
	return cmd
}

func imagesFetchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fetch [FOLDER]",
		Short: "Fill the cache for a run on a cluster that Haruspex creates",
		Args:  cobra.MaximumNArgs(1),
		Long: `Pulls or builds the node image, the probe and the add-ons that a run with the same flags needs.
On Linux, it also gets the etcd and kube-apiserver that check policy and check userns start.
With FOLDER, it also copies them there. Set HARUSPEX_CACHE_DIR to that folder on another host, and the run
needs neither Go nor a network there.`,
	}
	options := describingFlags(cmd, "k8s-version", "images", "registry", "network", "under", "upstream")
	cmd.RunE = interruptible(func(ctx context.Context, display *progress.Display, args []string) error {
		chosen, err := options.footprint()
		if err != nil {
			return err
		}
		if where := options.Cluster; where.NodeImage != "" || where.Kept != "" || where.Existing.IsNamed() {
			return exit.With(exit.Usage, errors.New("images fetch is for a new cluster, with no --node-image"))
		}
		provider, err := kind.NewProvider(options.Cluster)
		if err != nil {
			return exit.With(exit.Usage, err)
		}
		var folder string
		if len(args) == 1 {
			folder = args[0]
		}
		return provider.Fetch(ctx, chosen.Needs(), folder, display)
	})
	return cmd
}
