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
	cmd := &cobra.Command{
		Use:   "verify DIR --key PUB",
		Short: "Check a report's signature and files, and judge its evidence again",
		Long:  "Exits 4 if the report is not genuine. Otherwise it exits with the status of the run.",
		Args:  cobra.ExactArgs(1),
	}
	trusted := trustFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		verified, err := trusted.verify(args[0])
		if err != nil {
			return err
		}
		return printVerified(cmd, verified)
	}
	return cmd
}

// trust is the flags that say whose signature to accept. `verify` and every export have them.
type trust struct{ keyPath string }

func trustFlags(cmd *cobra.Command) *trust {
	t := &trust{}
	cmd.Flags().StringVar(&t.keyPath, "key", "", "the signer's public key `file`, from a source that you trust")
	return t
}

func (t *trust) verify(dir string) (*reports.Verified, error) {
	if t.keyPath == "" {
		return nil, errNoKey
	}
	keys, err := loadPublicKeys([]string{t.keyPath})
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name the report's folder", dir)
	}
	verified, err := reports.VerifyByAny(dir, keys, catalog.JudgeAgain)
	if err != nil {
		return nil, notGenuine(dir, err)
	}
	return verified, nil
}

func printVerified(cmd *cobra.Command, verified *reports.Verified) error {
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
