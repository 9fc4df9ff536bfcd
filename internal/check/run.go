package check

import (
	"context"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Run is all that an experiment can do with the cluster and the report.
type Run interface {
	// Printer redacts its lines in the same way as the evidence.
	Printer

	// ID is the value of the run's label.
	ID() string
	// Cluster connects to the cluster that the check runs on.
	Cluster() (*Cluster, error)
	// Lock waits until no other check is using the cluster. It fails on the user's own.
	Lock(ctx context.Context) (unlock func(), err error)
	// LoadImage copies an image into the nodes and returns its name there. It fails on the user's own cluster.
	LoadImage(ctx context.Context, reference string) (string, error)
	// AddOnError says why the add-on for a need could not be installed, or is nil.
	AddOnError(needed need.Need) error

	// Start shows a task until end is called. The claims that are recorded next are timed from its start.
	Start(title string) (end func())
	// InWorker runs a claim's Observe in a worker process, which gets input, by way of JSON, from [WorkerInput].
	InWorker(ctx context.Context, claimID string, input any) Observation
	// Record judges an observation, prints the verdict and adds it to the report.
	Record(claimID string, observation Observation)
	// NoteLeftovers reports a failed clean-up, unless err is nil. It changes no verdict.
	NoteLeftovers(err error)
}

// Printer prints what a check finds.
type Printer interface {
	Printf(format string, args ...any)
	Labelled(color progress.Color, label, text string)
}
