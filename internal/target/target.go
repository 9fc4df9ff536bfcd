// Package target defines what a run asks of a cluster. Packages kind, existing and apiserver implement it.
package target

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/redact"
	"github.com/haruspex/haruspex/reports"
)

// Provider gets a Target. Making one checks the user's flags, and touches nothing.
type Provider interface {
	// Requested names the cluster by the flags that chose it, so that runs on the same one can be compared.
	Requested() string
	// Reader says how to read the cluster, unless it is yet to be created.
	Reader() (reader session.Session, exists bool)
	// AddSecrets tells the redactor of credentials, and of the servers on the way to the cluster.
	AddSecrets(*redact.Redactor)
	// ExamineHost says what this host lacks, such as room in reportDir. It must succeed before Get is called.
	ExamineHost(ctx context.Context, reportDir string) doctor.Findings
	// Record is what `cleanup` must know if the run of this id is killed.
	Record(runID string) ledger.Record
	// Get creates the cluster or connects to it. If it fails, it leaves no cluster that it made.
	Get(ctx context.Context, runID string, display *progress.Display, timeline *Timeline) (Target, error)
}

// Target is a cluster that claims can run on.
type Target interface {
	// NewSession returns a session with an id of its own. Nothing is created yet.
	NewSession(seed int64) session.Session
	// Prepare gets the cluster ready for claims with these needs, and returns the session with what it found or
	// installed. Sweep that session even after an error.
	Prepare(ctx context.Context, needs []need.Need, s session.Session) (session.Session, error)
	// Obstacle returns the skip of a claim that the user does not allow, or lacks the rights for. Otherwise it is nil.
	Obstacle(ctx context.Context, needs []need.Need) (skip *reports.Skip, finding string, err error)
	// Nodes are all those that the user may read, a peer cluster's too.
	// EligibleNodes are those of this cluster that can take the run's pods.
	Nodes() []corev1.Node
	EligibleNodes() ([]corev1.Node, error)
	// Describe is for the report of a run that has put pods on the nodes in probed.
	Describe(probed []string) (reports.Target, reports.Environment)
	// RerunFlags choose the same cluster, or one like it, for another run.
	RerunFlags() []string
	// Sweep removes what a session has made. Close deletes a cluster that was made for this run alone.
	// Both run to their end even if ctx is cancelled.
	Sweep(ctx context.Context, s session.Session) error
	Close(ctx context.Context) error
}

// Anticipator is a Provider that can fetch add-ons while it fetches what its cluster is made of.
type Anticipator interface {
	// Anticipate names the needs that the Target of Get will be prepared for.
	Anticipate(needs []need.Need)
}

// Supplier is a Target that can go on installing add-ons while the first claims run.
type Supplier interface {
	// BeginToPrepare takes the place of Prepare. Sweep waits for what it has begun.
	BeginToPrepare(ctx context.Context, needs []need.Need, s session.Session) session.Session
	// IsReadyFor reports whether the installation of these needs' add-ons has ended, well or badly.
	IsReadyFor(needs []need.Need) bool
	// Supply returns the session with what has been installed by now.
	Supply(s session.Session) session.Session
}

// HideSecrets returns err with the provider's credentials out of its text.
func HideSecrets(provider Provider, err error) error {
	if err == nil {
		return nil
	}
	var redactor redact.Redactor
	provider.AddSecrets(&redactor)
	return exit.Reworded(err, redactor.Credentials)
}
