package cli

import (
	"crypto/ecdsa"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/report/signing"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

func verifyCommand() *cobra.Command {
	var keyPath string
	cmd := &cobra.Command{
		Use:   "verify DIR --key PUB",
		Short: "Check a report's signature and files, and judge its evidence again",
		Long:  "Exits 4 if the report is not genuine. Otherwise it exits with the status of the run.",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return verify(cmd, args[0], keyPath) },
	}
	cmd.Flags().StringVar(&keyPath, "key", "", "the signer's public key `file`, from a source that you trust")
	return cmd
}

func verify(cmd *cobra.Command, dir, keyPath string) error {
	if keyPath == "" {
		return errNoKey
	}
	keys, err := loadPublicKeys([]string{keyPath})
	if err != nil {
		return err
	}
	if info, err := os.Stat(dir); err != nil {
		return err
	} else if !info.IsDir() {
		return fmt.Errorf("%s is a file; name the report's folder", dir)
	}
	verified, err := reports.VerifyByAny(dir, keys, catalog.JudgeAgain)
	if err != nil {
		return notGenuine(dir, err)
	}
	display := progress.New(cmd.OutOrStdout())
	defer display.Close()
	display.Labelled(progress.Green, "genuine",
		fmt.Sprintf("files as signed: %d; verdicts judged again: %d", verified.Files, verified.Judged))
	if len(verified.NotJudged) > 0 {
		display.Labelled(progress.Yellow, "not judged",
			"this release lacks these claims or their revisions: "+strings.Join(verified.NotJudged, ", "))
	}
	run.PrintResult(display, verified.Report)
	return exit.Quietly(verified.Report.Result.ExitStatus())
}

var errNoKey = errors.New("--key is required: the signer.pub in a report shows nothing, " +
	"since whoever changed the report could replace it")

func loadPublicKeys(paths []string) (keys []*ecdsa.PublicKey, err error) {
	for _, path := range paths {
		key, err := signing.LoadPublicKey(path)
		if err != nil {
			return nil, fmt.Errorf("bad public key: %w", err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func notGenuine(dir string, cause error) error {
	return exit.With(exit.NotGenuine,
		fmt.Errorf("%s is not a genuine report:\n  %s", dir, strings.ReplaceAll(cause.Error(), "\n", "\n  ")))
}
