package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/run/selftest"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func selftestCommand() *cobra.Command {
	var selection catalog.Selection
	var options run.Options
	var list bool
	var unrelated uint16
	cmd := &cobra.Command{
		Use:   "selftest [SABOTAGE...]",
		Short: "Break a cluster on purpose and check that the claims notice",
		Long: `Runs the claims on a healthy cluster. Then it applies each sabotage, and runs the claims that must notice it.
It ends with a table of sabotages and verdicts.

Exits 0 if every sabotage is caught, 1 if one is missed, and 3 if the test could not be completed.`,
		ValidArgsFunction: completeWith(func() (ids []string) {
			for _, sabotage := range catalog.Sabotages() {
				ids = append(ids, sabotage.ID)
			}
			return ids
		}),
		RunE: interruptible(func(ctx context.Context, display *progress.Display, args []string) error {
			claims, err := selection.Claims()
			if err != nil {
				return exit.With(exit.Usage, err)
			}
			cases, err := selftest.Cases(args, claims)
			if err != nil {
				return exit.With(exit.Usage, err)
			}
			if list {
				printCases(display, cases)
				return nil
			}
			if unrelated == 0 {
				claims = selftest.Claims(cases)
			}
			if err := catalog.Preflight(ctx, claims); err != nil {
				return exit.With(exit.Usage, err)
			}
			provider, err := options.Provider()
			if err != nil {
				return exit.With(exit.Usage, err)
			}
			r, err := run.Start(ctx, provider, options, display)
			if err != nil {
				return err
			}
			defer r.Close()
			return selftest.Run(ctx, r, cases, claims, int(unrelated))
		}),
	}
	selectionFlags(cmd, &selection, "")
	workerFlags(cmd, &options)
	cmd.Flags().BoolVar(&list, "list", false, "show the sabotages and the verdicts that they must cause, and run nothing")
	cmd.Flags().Uint16Var(&unrelated, "unrelated", 0,
		"under each sabotage, also run this `number` of unrelated claims, which must stay proven")
	return cmd
}

func printCases(display *progress.Display, cases []selftest.Case) {
	for _, c := range cases {
		display.Printf("%s: %s", c.Sabotage.ID, c.Sabotage.Description)
		for _, claim := range c.Claims {
			display.Printf("  %-12s %s", c.Sabotage.Expects(claim.ID), claim.ID)
		}
	}
}
