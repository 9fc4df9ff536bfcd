package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/run/keystore"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/redact"
)

// Runner holds what lasts from the start of a command to its end: the signing key, the report's folder,
// and the entry in the ledger from which `cleanup` works if the process is killed.
type Runner struct {
	Options
	Display *progress.Display

	inputs
	id            string
	provider      target.Provider
	redactor      redact.Redactor
	ledger        *ledger.Run
	leftSomething bool
	// signingFailed is set once a report is not signed as was asked.
	signingFailed bool
}

// Start checks the input and then the host. An error carries its exit status. Call Close when the run is over.
func Start(ctx context.Context, provider target.Provider, options Options, display *progress.Display) (*Runner, error) {
	r := &Runner{Options: options, Display: display, id: session.NewID(), provider: provider}
	r.Out = cmp.Or(r.Out, defaultFolder(r.id))
	r.redactor.Places, r.redactor.Paths = r.Redact, r.Paths
	provider.AddSecrets(&r.redactor)
	r.AddSecretsOfSecondCluster(&r.redactor)
	r.tidyDeadRuns() // first, since one of them may hold the folder of --out
	var err error
	if r.inputs, err = r.readInputs(ctx); err != nil {
		return nil, cmp.Or(context.Cause(ctx), exit.With(exit.Usage, err))
	}
	if err := r.ExamineHost(ctx, provider).Err(); err != nil {
		return nil, exit.With(exit.Incomplete, cmp.Or(context.Cause(ctx), err)) // an interrupted check finds nothing
	}
	if err := r.useDefaultKey(ctx); err != nil {
		return nil, inputOrDisk(err)
	}
	r.warnOfShortToken()
	if err := reserveFolder(r.Out); err != nil {
		return nil, inputOrDisk(err)
	}
	if err := r.enterLedger(); err != nil {
		return nil, exit.With(exit.Incomplete, err)
	}
	return r, nil
}

func inputOrDisk(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return exit.With(exit.Incomplete, err)
	}
	return exit.With(exit.Usage, err)
}

func (r *Runner) useDefaultKey(ctx context.Context) (err error) {
	if !r.usesDefaultKey() {
		return nil
	}
	if r.key, err = keystore.Default(ctx); err != nil {
		return err
	}
	if r.key.Fresh {
		r.Display.Labelled(progress.Gray, "note", "made a signing key; its public half is "+r.key.PublicPath)
	}
	return nil
}

// tidyDeadRuns removes the files of killed runs that had only an API server. It leaves any other run to `cleanup`.
func (r *Runner) tidyDeadRuns() {
	dead, _ := ledger.Dead() // cleanup reports a record that cannot be read
	left := 0
	for _, entry := range dead {
		if !entry.APIServer {
			entry.Leave()
			left++
			continue
		}
		ReleaseFolder(entry.Out)
		if entry.Close() != nil {
			left++
		}
	}
	if left > 0 {
		r.Display.Labelled(progress.Yellow, "note",
			fmt.Sprintf("earlier runs that did not end cleanly (%d) may have left things; `%s` removes them",
				left, command.Quote(r.Command[0], "cleanup")))
	}
}

func (r *Runner) enterLedger() (err error) {
	record := r.provider.Record(r.id)
	if record.Out, err = filepath.Abs(r.Out); err != nil {
		return err
	}
	r.ledger, err = ledger.Open(r.id, record)
	return err
}

// NewSession returns a session on the cluster, with this run's seed and fault.
func (r *Runner) NewSession(cluster target.Target) session.Session {
	s := cluster.NewSession(r.Seed)
	s.Under, s.Dir = r.Under, r.ledger.Dir
	return s
}

// Register writes a session down for `cleanup`. It must come before anything is created, and Prepare calls it.
func (r *Runner) Register(s session.Session) error { return r.ledger.AddSession(s.RunID) }

// Close writes the trace. It takes the run out of the ledger, unless something that it made could not be removed.
func (r *Runner) Close() {
	r.writeTrace()
	if r.leftSomething {
		r.ledger.Leave()
		return
	}
	_ = r.ledger.Close() // cleanup would remove an entry that stays
}
