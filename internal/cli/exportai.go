package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/report/aiconformance"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

func exportAIConformanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ai-conformance REPORT --key PUB --product FILE",
		Short: "Write a submission folder for CNCF's Kubernetes AI Conformance",
		Long: `REPORT is that of ` + "`haruspex run --profile ai`" + `. The folder has PRODUCT.yaml and the signed report.
A requirement is Implemented only if every claim behind it is proven on the cluster's own components.`,
	}
	product := cmd.Flags().String("product", "", "CNCF's checklist `file` for your Kubernetes version, with your metadata")
	out := cmd.Flags().String("out", "", "a new or empty `folder` for the submission (default: vX.Y/PLATFORM-NAME)")
	verifyFirst(cmd, func(verified *reports.Verified) error {
		if *product == "" {
			return errors.New("--product is required: a copy of docs/AIConformance-X.Y.yaml from " +
				"cncf/k8s-ai-conformance, with your metadata")
		}
		submission, err := aiconformance.New(verified, *product)
		if err != nil {
			return err
		}
		dir := cmp.Or(*out, submission.Dir)
		if dir == "" {
			return errors.New("no folder's name can be made from platformName; give --out")
		}
		if err := submission.Save(dir); err != nil {
			return err
		}
		display := progress.New(cmd.OutOrStdout())
		defer display.Close()
		printAnswers(display, submission.Answers, filepath.Join(dir, aiconformance.ProductFile))
		if verified.Report.Target.Foreign == nil {
			display.Printf("The report is of a kind cluster that Haruspex created. It says nothing of another platform.")
		}
		return nil
	})
	return cmd
}

func printAnswers(display *progress.Display, answers []aiconformance.Answer, file string) {
	var open []string
	must := 0
	for _, a := range answers {
		color := progress.Yellow
		switch a.Outcome {
		case aiconformance.Shown:
			color = progress.Green
		case aiconformance.Refuted:
			color = progress.Red
		}
		display.Labelled(color, string(a.Outcome),
			plaintext.Line(fmt.Sprintf("%s (%s): %s", a.ID, a.Level, cmp.Or(a.Status, "left unanswered"))))
		for _, gap := range a.Gaps {
			display.Printf("    %s", gap)
		}
		if a.Replaced != "" {
			display.Printf("    the product file said %s, and that was replaced", a.Replaced)
		}
		if !a.IsMust() {
			continue
		}
		if must++; a.Outcome != aiconformance.Shown {
			open = append(open, plaintext.Line(a.ID))
		}
	}
	display.Printf("\nWrote %s. The report shows %d of the %d MUST requirements.", file, must-len(open), must)
	if len(open) > 0 {
		display.Printf("CNCF needs other evidence for: %s.", strings.Join(open, ", "))
	}
}
