package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/timescale"
)

// timeoutScale is the value of --timeout-scale.
type timeoutScale struct{ text string }

func timeoutScaleFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&timeoutScale{}, "timeout-scale",
		"multiply every timeout by this `factor`, for a slow host (default $"+timescale.Variable+", or 1)")
}

func (*timeoutScale) Type() string     { return "factor" }
func (s *timeoutScale) String() string { return s.text }

func (s *timeoutScale) Set(text string) error {
	factor, err := timescale.Parse(text)
	if err != nil {
		return err
	}
	s.text = text
	timescale.Set(factor)
	return nil
}

// checkTimeoutScale refuses a wrong value in the environment, unless the flag takes its place.
func checkTimeoutScale(cmd *cobra.Command) error {
	if cmd.Flags().Changed("timeout-scale") || cmd.Hidden { // a hidden command is a child of one that has checked
		return nil
	}
	text := cmp.Or(os.Getenv(timescale.Variable), "1")
	if _, err := timescale.Parse(text); err != nil {
		return fmt.Errorf("%s is %q; %w", timescale.Variable, text, err)
	}
	return nil
}
