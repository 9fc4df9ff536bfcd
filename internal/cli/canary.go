package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/protocol/canary"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func serveCanaryCommand() *cobra.Command {
	var address string
	var lifetime time.Duration
	cmd := &cobra.Command{
		Use:   "serve-canary --listen IP:PORT",
		Short: "Run the test server outside the cluster that egress claims connect to",
		Long: `Answers on PORT and the port after it, by TCP and UDP, and logs the tokens that arrive.
It sends nothing else. Pass its address to a run with --canary IP:PORT.`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = interruptible(func(ctx context.Context, display *progress.Display, _ []string) error {
		addresses, err := canary.ParseAddresses(address)
		if err != nil {
			return exit.With(exit.Usage, fmt.Errorf("--listen: %w", err))
		}
		if lifetime <= 0 {
			return exit.With(exit.Usage, errors.New("--for must be above zero"))
		}
		ctx, cancel := context.WithTimeout(ctx, lifetime)
		defer cancel()
		server := &canary.Server{Arrived: func(token string, from, at net.Addr) {
			display.Labelled(progress.Gray, "arrived", fmt.Sprintf("%s from %s, by %s at %s", token, from, at.Network(), at))
		}}
		for _, first := range addresses {
			second := netip.AddrPortFrom(first.Addr(), first.Port()+1)
			for _, address := range []netip.AddrPort{first, second} {
				if _, err := server.Listen(ctx, address.String()); err != nil {
					return err
				}
			}
			display.Labelled(progress.Green, "listening", fmt.Sprintf("on %s and %s, for %s", first, second, lifetime))
		}
		<-ctx.Done()
		return nil
	})
	cmd.Flags().StringVar(&address, "listen", "",
		"the `address` and first port; or one of each family, with a comma between them")
	cmd.Flags().DurationVar(&lifetime, "for", 2*time.Hour, "how long to serve")
	return cmd
}
