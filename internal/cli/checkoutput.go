package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/haruspex/haruspex/internal/buildinfo"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/report/export"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/text/redact"
	"github.com/haruspex/haruspex/reports"
)

// checkFormat is the value of a check's -o.
type checkFormat string

const (
	asText  checkFormat = "text"
	asJSON  checkFormat = "json"
	asSARIF checkFormat = "sarif"
)

var checkFormats = []string{string(asText), string(asJSON), string(asSARIF)}

func (*checkFormat) Type() string     { return "format" }
func (f *checkFormat) String() string { return string(*f) }

func (f *checkFormat) Set(value string) error {
	if !slices.Contains(checkFormats, value) {
		return errors.New("it must be text, json or sarif")
	}
	*f = checkFormat(value)
	return nil
}

// checkOutput prints how a check ended for programs to read, whichever way it ended.
type checkOutput struct {
	format   checkFormat
	annotate bool
	outcome  export.Outcome
}

// addTo gives a command that is otherwise complete its -o and --annotate.
func (o *checkOutput) addTo(cmd *cobra.Command, options *run.Options) {
	o.addFlags(cmd.Flags())
	complete(cmd, "output", oneOf(checkFormats...))
	options.Deliver = func(dir string, report *reports.Report) error {
		o.outcome.Dir, o.outcome.Report = options.Paths.Message(dir), report
		return nil
	}

	// Cobra can refuse a command at each of these three points, before it runs.
	cmd.SetFlagErrorFunc(o.refuse)
	checkArgs := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error { return o.refuse(cmd, checkArgs(cmd, args)) }
	cmd.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		return o.refuse(cmd, cmd.Root().PersistentPreRunE(cmd, args))
	}

	runCheck := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		stdout := cmd.OutOrStdout()
		if o.format != asText {
			cmd.SetOut(cmd.ErrOrStderr())
		}
		err := runCheck(cmd, args)
		cmd.SetOut(stdout)
		return o.print(cmd, err)
	}
}

// keepNote keeps the printed lines that no claim's entry has: what was read, what was not, and notes.
func (o *checkOutput) keepNote(label, text string) {
	switch label {
	case "read", "passed over":
		text = label + ": " + text
	case "note":
	default:
		return
	}
	o.outcome.Notes = append(o.outcome.Notes, new(redact.Redactor).Credentials(text))
}

func (o *checkOutput) addFlags(flags *pflag.FlagSet) {
	flags.VarP(&o.format, "output", "o", "text, json or sarif; with json or sarif, progress goes to standard error")
	flags.BoolVar(&o.annotate, "annotate", false, "also print findings to standard error as GitHub Actions annotations")
}

// refuse is print for wrong usage. Cobra stops at a wrong flag, so it looks for its own flags again.
func (o *checkOutput) refuse(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	own := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	own.SetOutput(io.Discard)
	own.ParseErrorsAllowlist.UnknownFlags = true
	o.addFlags(own)
	_ = own.Parse(os.Args[1:]) // err says what is wrong
	return o.print(cmd, exit.With(exit.Usage, err))
}

// print returns ended, unless a check that passed could not say so.
func (o *checkOutput) print(cmd *cobra.Command, ended error) error {
	outcome := o.outcome
	outcome.Check, outcome.Tool = cmd.Name(), buildinfo.Tool()
	outcome.ExitStatus, outcome.Error = statusOf(ended)
	if o.annotate {
		for _, line := range export.Annotations(outcome) {
			fmt.Fprintln(cmd.ErrOrStderr(), line)
		}
	}
	var err error
	switch o.format {
	case asJSON:
		err = printJSON(cmd, export.JSON(outcome))
	case asSARIF:
		err = printJSON(cmd, export.SARIF(outcome))
	}
	if ended != nil {
		return ended
	}
	return exit.With(exit.Incomplete, err)
}
