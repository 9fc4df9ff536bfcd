package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/kind"
	"github.com/haruspex/haruspex/internal/text/progress"
)

const defaultClusterName = "haruspex"

func clusterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cluster", Short: "Create or delete a kind cluster that is kept between runs", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("cluster takes a command: up or down") },
	}
	cmd.AddCommand(clusterUpCommand(), clusterDownCommand())
	return cmd
}

// nameArgument lets a cluster be named as an argument or, as with kind, by --name.
func nameArgument(cmd *cobra.Command) *string {
	name := cmd.Flags().String("name", defaultClusterName, "the cluster's `name`")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 || len(args) == 1 && cmd.Flags().Changed("name") {
			return errors.New("name one cluster")
		}
		if len(args) == 1 {
			*name = args[0]
		}
		return cluster.CheckName(*name)
	}
	return name
}

func clusterUpCommand() *cobra.Command {
	var options target.Options
	cmd := &cobra.Command{Use: "up [NAME]", Short: "Create a cluster and keep it"}
	newClusterFlags(cmd, &options)
	name := nameArgument(cmd)
	cmd.RunE = interruptible(func(ctx context.Context, display *progress.Display, _ []string) error {
		options.Name = *name
		created, err := kind.Up(ctx, options, display)
		if err != nil {
			return err
		}
		_, environment := created.Describe(nil)
		display.Printf("\nKubernetes %s is ready.", environment.Kubernetes)
		display.Printf("  %s", command.Quote(os.Args[0], "run", "--cluster", *name))
		display.Printf("  %s", command.Quote("kubectl", "--kubeconfig", created.Cluster.Kubeconfig(), "get", "nodes"))
		display.Printf("  %s", command.Quote(os.Args[0], "cluster", "down", *name))
		return nil
	})
	return cmd
}

func clusterDownCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "down [NAME]", Short: "Delete a cluster that Haruspex created", ValidArgsFunction: completeWith(cluster.Names),
	}
	name := nameArgument(cmd)
	cmd.RunE = interruptible(func(ctx context.Context, display *progress.Display, _ []string) error {
		found, err := cluster.Find(*name)
		if err != nil {
			return exit.With(exit.Usage, err)
		}
		if found.Ready && slices.Contains(cluster.Names(), found.PeerOf) {
			return exit.With(exit.Usage, fmt.Errorf("%s is joined to %s; `haruspex cluster down %[2]s` deletes both",
				found.Name, found.PeerOf))
		}
		if found.Engine, err = engine.Detect(ctx, found.EngineName); err != nil {
			return err
		}
		return display.Step("delete the cluster "+*name, func(*progress.Task) error { return found.Delete(ctx) })
	})
	return cmd
}
