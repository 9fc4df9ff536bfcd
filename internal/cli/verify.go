package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify DIR --key PUB",
		Short: "Check a report's signature and files, and judge its evidence again",
		Long:  "Exits 4 if the report is not genuine. Otherwise it exits with the status of the run. It works offline.",
		Example: `  haruspex verify report --key haruspex.pub
  haruspex verify report --key haruspex.pub --trusted-root trusted_root.json --require-timestamp
  haruspex verify report --certificate-identity IDENTITY --certificate-oidc-issuer URL --trusted-root FILE`,
		Args: cobra.ExactArgs(1),
	}
	trusted := trustFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		verified, err := trusted.verify(args[0])
		if err != nil {
			return err
		}
		printVerified(cmd, verified)
		return exit.Quietly(verified.Report.Result.ExitStatus())
	}
	return cmd
}

func printVerified(cmd *cobra.Command, verified *reports.Verified) {
	display := progress.New(cmd.OutOrStdout())
	defer display.Close()
	display.Labelled(progress.Green, "genuine",
		fmt.Sprintf("files as signed: %d; verdicts judged again: %d", verified.Files, verified.Judged))
	display.Labelled(progress.Green, "signer", plaintext.Line(verified.Who()))
	if verified.Time.IsZero() {
		display.Labelled(progress.Gray, "stated time", verified.When())
	} else {
		display.Labelled(progress.Green, "trusted time", plaintext.Line(verified.When()))
	}
	if len(verified.NotJudged) > 0 {
		display.Labelled(progress.Yellow, "not judged",
			"this release lacks these claims or their revisions: "+strings.Join(verified.NotJudged, ", "))
	}
	run.PrintResult(display, verified.Report)
}
