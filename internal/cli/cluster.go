package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/target/kind/cluster"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/progress"
)

const defaultClusterName = "haruspex"

func clusterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "cluster", Short: "Keep a cluster for quick reruns", Args: cobra.NoArgs,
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
	var options provision.Options
	cmd := &cobra.Command{Use: "up [NAME]", Short: "Create a cluster and keep it"}
	newClusterFlags(cmd, &options)
	name := nameArgument(cmd)
	cmd.RunE = interruptible(func(ctx context.Context, display *progress.Display, _ []string) error {
		plan, err := provision.NewPlan(options)
		if err == nil && slices.Contains(cluster.Names(), *name) {
			err = fmt.Errorf("%w: %s", cluster.ErrExists, *name)
		}
		if err != nil {
			return exit.With(exit.Usage, err)
		}
		if err := plan.Examine(ctx, "").Err(); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		entry, err := ledger.Open(session.NewID(), ledger.Record{Cluster: *name, Creates: true, Keeps: true})
		if err != nil {
			return err
		}
		site, err := plan.Provide(ctx, *name, true, display, &provision.Timeline{})
		if !errors.Is(err, cluster.ErrNotDeleted) {
			_ = entry.Close() // cleanup would remove an entry that stays
		}
		if errors.Is(err, cluster.ErrExists) {
			return exit.With(exit.Usage, err)
		} else if err != nil {
			return err
		}
		display.Printf("\nKubernetes %s is ready.", site.Environment().Kubernetes)
		display.Printf("  %s", command.Quote(os.Args[0], "run", "--cluster", *name))
		display.Printf("  %s", command.Quote("kubectl", "--kubeconfig", site.Cluster.Kubeconfig(), "get", "nodes"))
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
		if found.Engine, err = engine.Detect(ctx, found.EngineName); err != nil {
			return err
		}
		return display.Step("delete the cluster "+*name, func(*progress.Task) error { return found.Delete(ctx) })
	})
	return cmd
}
