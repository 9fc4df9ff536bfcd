package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/report/site"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

func publishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish DIR... --key PUB --out SITE",
		Short: "Verify reports, and write them as one static site",
		Long: `Each DIR is a report, or a folder with reports below it, such as an earlier site. Runs that failed or
are incomplete are shown as such. If one report is not genuine, nothing is written, and the status is 4.`,
		Args: cobra.MinimumNArgs(1),
	}
	trusted := trustFlags(cmd)
	out := cmd.Flags().String("out", "", "a new or empty `folder` for the site")
	cmd.RunE = interruptible(func(ctx context.Context, display *progress.Display, args []string) error {
		debug.SetGCPercent(400) // it reads much and keeps little
		published, err := publish(ctx, args, trusted, *out)
		if refused, ok := errors.AsType[*site.NotGenuineError](err); ok {
			return notGenuine(refused.Dir, refused.Cause)
		} else if err != nil && ctx.Err() == nil {
			return exit.With(exit.Usage, err)
		} else if err != nil {
			return err
		}
		display.Labelled(progress.Green, "published", fmt.Sprintf("%s, whose badge says %s. Reports: %d",
			filepath.Join(*out, site.IndexFile), published.Result, published.Reports))
		return nil
	})
	return cmd
}

func publish(ctx context.Context, paths []string, trusted *trustOptions, out string) (none site.Published, _ error) {
	trust, err := trusted.load()
	if err != nil {
		return none, err
	}
	if out == "" {
		return none, errors.New("--out is required")
	}
	var dirs []string
	for _, path := range paths {
		found, err := reports.Find(path)
		if err != nil {
			return none, err
		}
		dirs = append(dirs, found...)
	}
	return site.Publish(ctx, dirs, trust, catalog.JudgeAgain, out)
}
