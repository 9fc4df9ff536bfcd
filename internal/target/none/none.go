// Package none is the target of a check that needs no cluster, because it only sends requests from this host.
package none

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/redact"
	"github.com/haruspex/haruspex/reports"
)

// nothing is both the provider and its target.
type nothing struct{}

// NewProvider refuses the flags that choose a cluster.
func NewProvider(options target.Options) (target.Provider, error) {
	if options.AsksForKind() {
		return nil, errors.New(
			"this check uses no cluster, so leave out --cluster, --keep, --kind-config, --network and --node-image")
	}
	return nothing{}, nil
}

func (nothing) Requested() string               { return "" }
func (nothing) Reader() (session.Session, bool) { return session.Session{}, false }
func (nothing) AddSecrets(*redact.Redactor)     {}

func (nothing) ExamineHost(_ context.Context, reportDir string) doctor.Findings {
	return doctor.Disk(doctor.RoomForReport(reportDir)...)
}

// Record is that of a bare API server, of which a killed run also leaves only files.
func (nothing) Record(string) ledger.Record { return ledger.Record{APIServer: true} }

func (n nothing) Get(context.Context, string, *progress.Display, *target.Timeline) (target.Target, error) {
	return n, nil
}

func (nothing) NewSession(seed int64) session.Session {
	return session.Session{RunID: session.NewID(), Seed: seed}
}

func (nothing) Prepare(_ context.Context, _ []need.Need, s session.Session) (session.Session, error) {
	return s, nil
}

func (nothing) Obstacle(context.Context, []need.Need) (*reports.Skip, string, error) {
	return nil, "", nil
}

func (nothing) Describe([]string) (reports.Target, reports.Environment) {
	return reports.Target{}, reports.Environment{}
}

func (nothing) Nodes() []corev1.Node { return nil }
func (nothing) EligibleNodes() ([]corev1.Node, error) {
	return nil, errors.New("this run has no cluster")
}
func (nothing) RerunFlags() []string                         { return nil }
func (nothing) Sweep(context.Context, session.Session) error { return nil }
func (nothing) Close(context.Context) error                  { return nil }
