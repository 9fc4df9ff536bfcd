// Package check runs the `haruspex check` commands, which test the user's own manifests.
//
// A check declares its flags, loads its input and observes its claims. This package does the rest for all of them:
// reading files, notes, exit statuses, getting a cluster, waivers, redaction and signing.
// To add a check, implement [Check] in a new folder here, and add it to the list in internal/cli/check.go.
package check

import (
	"context"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Check is one subcommand of `haruspex check`. Its value holds the command's own flags.
type Check interface {
	Describe() Description
	// AddFlags declares the flags that only this check has.
	AddFlags(flags Flags)
	// Load validates the flags and reads the input, before any slow work.
	// An error means invalid input, with exit status 2, unless it carries another status.
	Load(ctx context.Context, in *Input) (Experiment, error)
}

// Description is what the command line needs to know about a check.
type Description struct {
	// Name is the subcommand. Usage is what follows it, such as "-f POLICIES".
	Name, Usage string
	// Summary is one line of help, and Details is the full text.
	Summary, Details string
	// AcceptsUsersCluster adds --kubeconfig and its related flags. That cluster gets only reads and dry runs,
	// unless the check asks [Input.Consent] for more.
	AcceptsUsersCluster bool
	// AppliesFaults adds --scenario, --allow and the flags for pods on the user's cluster. The check declares --dry-run.
	AppliesFaults bool
}

// Experiment is a check whose input is loaded.
type Experiment interface {
	// Claims returns the claims of the report. The cluster gets the add-ons that they need.
	Claims() []*catalog.Claim
	// Size says how much of a cluster it needs.
	Size() target.Size
	// Observe records an observation for each claim. A claim that it does not record is inconclusive.
	// After an [Invalid] error, no report is written.
	Observe(ctx context.Context, run Run) error
}

// Preview is an Experiment that is only printed, for --dry-run. It gets no cluster and no report.
type Preview interface{ PrintPreview(out Printer) }

// Claims looks up registered claims by id.
func Claims(ids ...string) []*catalog.Claim {
	var claims []*catalog.Claim
	for _, id := range ids {
		claims = append(claims, catalog.FindClaim(id))
	}
	return claims
}

// Invalid marks an error that the user's input caused.
func Invalid(err error) error { return exit.With(exit.Usage, err) }

// Unavailable marks an error of Load that the input did not cause, such as a cluster that does not answer.
func Unavailable(err error) error { return exit.With(exit.Incomplete, err) }

// load loads a check and prints its notes. Its error carries the exit status.
func load(ctx context.Context, c Check, in *Input, out Printer) (Experiment, error) {
	experiment, err := c.Load(ctx, in)
	if err != nil && ctx.Err() != nil {
		return nil, Unavailable(context.Cause(ctx))
	}
	in.printAccount(out)
	if err != nil {
		return nil, Invalid(err)
	}
	if err := in.refuseUnusedFlags(); err != nil {
		return nil, Invalid(err)
	}
	for _, note := range in.Notes {
		out.Labelled(progress.Yellow, "note", note)
	}
	return experiment, nil
}
