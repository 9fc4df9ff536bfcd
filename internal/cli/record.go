package cli

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/report/record"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

func recordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "record DIR",
		Short: "Copy a report's evidence into the test data of your claims",
		Long: "Writes NAME.json for each proven claim SUITE/NAME, in place of any earlier recording. " +
			"Exits 3 if a claim is not proven, since its evidence would fail its test.",
		Example: "  haruspex record report --focus '^acme/' --to testdata",
		Args:    cobra.ExactArgs(1),
	}
	to := "testdata"
	cmd.Flags().Var(nonEmpty{&to}, "to", "the `folder` to write to")
	focus := cmd.Flags().String("focus", "", "only claims whose id matches this `regexp`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		pattern, err := regexp.Compile(*focus)
		if err != nil {
			return fmt.Errorf("--focus: %w", err)
		}
		if err := reports.CheckOutside(to); err != nil {
			return fmt.Errorf("--to: %w", err)
		}
		recording, err := record.Of(args[0], pattern)
		if err != nil {
			return err
		}
		if err := recording.Files.Save(to); err != nil {
			return err
		}
		return printRecording(cmd, recording, to)
	}
	return cmd
}

func printRecording(cmd *cobra.Command, recording record.Recording, to string) error {
	display := progress.New(cmd.OutOrStdout())
	defer display.Close()
	for _, name := range slices.Sorted(maps.Keys(recording.Files)) {
		display.Labelled(progress.Green, "recorded", filepath.Join(to, name))
	}
	for _, c := range recording.NotProven {
		display.Labelled(progress.Yellow, "left out", fmt.Sprintf("%s, which is %s", c.ID, c.Verdict))
	}
	if len(recording.NotProven) > 0 {
		return exit.Quietly(exit.Incomplete)
	}
	return nil
}
