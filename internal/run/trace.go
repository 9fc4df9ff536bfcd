package run

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/trace"
	"github.com/haruspex/haruspex/reports"
)

// checkTrace refuses a file that would spoil a report, or that has no folder to go into.
func (o Options) checkTrace() error {
	if o.Trace == "" {
		return nil
	}
	file, fileErr := filepath.Abs(o.Trace)
	out, outErr := filepath.Abs(o.Out)
	if err := errors.Join(fileErr, outErr); err != nil {
		return err
	}
	if relative, _ := filepath.Rel(out, file); filepath.IsLocal(relative) {
		return fmt.Errorf("--trace %s is in the report's folder, which holds only signed files", o.Trace)
	}
	if host.Exists(file) && !trace.IsReplaceable(file) {
		return fmt.Errorf("--trace %s exists, and is not an earlier trace", o.Trace)
	}
	if info, err := os.Stat(filepath.Dir(file)); err != nil || !info.IsDir() {
		return fmt.Errorf("--trace: there is no folder %s", filepath.Dir(o.Trace))
	}
	if err := reports.CheckOutside(filepath.Dir(file)); err != nil {
		return fmt.Errorf("--trace: %w", err)
	}
	return nil
}

// writeTrace only says so if it fails: the verdicts stand without a trace.
func (r *Runner) writeTrace() {
	if r.Trace == "" {
		return
	}
	file, err := os.Create(r.Trace)
	if err == nil {
		err = errors.Join(r.Display.Trace.Write(file, r.redactor.Text), file.Close())
	}
	if err != nil {
		r.Display.Labelled(progress.Yellow, "note", "the trace could not be written: "+err.Error())
		return
	}
	r.field("trace", r.Trace)
}
