package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// JournalFile is in a report's folder while its run lasts, and stays if that is killed. Each line is a claim's entry.
// It is not signed.
const JournalFile = "unfinished.jsonl"

// journal puts a verdict on disk, after its evidence.
func journal(dir string, entry reports.Claim, evidence reports.Files) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := evidence.Save(dir); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, JournalFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(entry), file.Close())
}

func (r *Runner) mentionLeftovers() {
	dead, _ := ledger.Dead() // cleanup reports a record that cannot be read
	for _, run := range dead {
		run.Leave()
	}
	if len(dead) > 0 {
		r.Display.Labelled(progress.Yellow, "note",
			fmt.Sprintf("earlier runs that did not end cleanly (%d) may have left things; `%s` removes them",
				len(dead), command.Quote(r.Command[0], "cleanup")))
	}
}

// NewSession starts a run on the site, and writes that down first.
func (r *Runner) NewSession(site *provision.Site) (session.Session, error) {
	run := site.NewSession(r.Seed)
	run.Under, run.Dir = r.Under, r.entry.Dir
	return run, r.entry.AddSession(run.RunID)
}

// Close takes the run out of the ledger, unless something that it made could not be removed.
func (r *Runner) Close() {
	if r.leftSomething.Load() {
		r.entry.Leave()
		return
	}
	_ = r.entry.Close() // cleanup would remove an entry that stays
}
