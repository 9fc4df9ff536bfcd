package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/timescale"
)

// timeoutScale is the value of --timeout-scale. It is kept in the environment, where workers find it.
type timeoutScale struct{}

func timeoutScaleFlag(cmd *cobra.Command) {
	cmd.Flags().Var(timeoutScale{}, "timeout-scale",
		"stretch every deadline by this `factor`, for a slow host (default $"+timescale.Variable+", or 1)")
	cmd.Flags().Lookup("timeout-scale").DefValue = "" // the help is the same in every environment
}

func (timeoutScale) Type() string   { return "factor" }
func (timeoutScale) String() string { return os.Getenv(timescale.Variable) }

func (timeoutScale) Set(text string) error {
	if _, err := timescale.Parse(text); err != nil {
		return err
	}
	return os.Setenv(timescale.Variable, text)
}

func checkTimeoutScale() error {
	text := cmp.Or(os.Getenv(timescale.Variable), "1")
	if _, err := timescale.Parse(text); err != nil {
		return fmt.Errorf("%s is %q; %w", timescale.Variable, text, err)
	}
	return nil
}
