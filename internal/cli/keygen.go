package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/report/signing"
	"github.com/haruspex/haruspex/internal/run/keystore"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/reports"
)

func keygenCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "keygen",
		Short: "Generate a key pair for signing reports",
		Long: "Writes haruspex.key, which is not encrypted and only you can read, and haruspex.pub. " +
			"It never replaces a key.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := reports.CheckOutside(dir); err != nil {
				return fmt.Errorf("--out: %w", err)
			}
			private, public := keystore.Paths(dir)
			if _, err := signing.GenerateKeyPair(private, public); errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%w; a key is never replaced, so name another folder with --out", err)
			} else if err != nil {
				return err
			}
			paths := fmt.Sprintf("private key  %s\npublic key   %s", private, public)
			_, err := fmt.Fprintln(cmd.OutOrStdout(), plaintext.Log(paths))
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "out", ".", "the `folder` for the two files")
	return cmd
}
