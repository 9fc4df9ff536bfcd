// Package apiserver is the target for a check that starts no pods: etcd and kube-apiserver as plain processes.
// It needs no container engine and no root. docs/clusters.md compares it with a kind cluster.
package apiserver

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/haruspex/haruspex/internal/host/userdirs"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/redact"
)

// Suits reports whether an API server can take the place of the kind cluster that the options would get.
// Kubernetes publishes and supports kube-apiserver only for Linux.
func Suits(options target.Options) bool {
	return options.Size == target.APIServerOnly && !options.AsksForKind() && runtime.GOOS == "linux"
}

// Provider is a target.Provider.
type Provider struct {
	options target.Options
	store   *images.Store
	release images.Release
}

// NewProvider checks the user's flags, and touches nothing.
func NewProvider(options target.Options) (*Provider, error) {
	store, err := options.Store()
	if err != nil {
		return nil, err
	}
	store.Arch = runtime.GOARCH
	if err := options.Existing.CheckUnused(); err != nil {
		return nil, err
	}
	release, err := images.FindRelease(cmp.Or(options.Version, images.DefaultVersion), store.Mode)
	if err != nil {
		return nil, err
	}
	return &Provider{options: options, store: store, release: release}, nil
}

// Requested leaves out where the programs come from, which does not make it another server.
func (p *Provider) Requested() string { return strings.Join(p.options.ShapeFlags(), " ") }

// Reader has nothing to read: the server is yet to be started.
func (*Provider) Reader() (reader session.Session, exists bool) { return session.Session{}, false }

// AddSecrets has none to add: the user gave no credential.
func (*Provider) AddSecrets(*redact.Redactor) {}

// ExamineHost checks the disk and, if the programs must be built, Go.
func (p *Provider) ExamineHost(ctx context.Context, reportDir string) doctor.Findings {
	var findings doctor.Findings
	rooms := doctor.RoomForReport(reportDir)
	if state, err := userdirs.State(); err == nil { // the ledger reports that error
		rooms = append(rooms, doctor.Room{For: "etcd", Dir: state, Bytes: doctor.RoomForEtcd})
	}
	if !p.store.HasServers(p.release) {
		cache := doctor.Room{For: "the cache", Dir: p.store.Cache.Dir, Bytes: doctor.RoomForServers}
		if p.store.MustCompileServers(p.release) {
			findings, cache.Bytes = doctor.Go(ctx), doctor.RoomToBuildServers
		}
		rooms = append(rooms, cache)
	}
	return append(findings, doctor.Disk(rooms...)...)
}

// Record names no process: the kernel kills both when the runner dies. Their files are in the run's own folder.
func (*Provider) Record(string) ledger.Record { return ledger.Record{APIServer: true} }

// Get returns a *Target whose server is ready for any request.
func (p *Provider) Get(
	ctx context.Context, runID string, display *progress.Display, timeline *target.Timeline,
) (target.Target, error) {
	p.store.Display = display
	endImages := timeline.Start("images")
	programs, err := p.store.Servers(ctx, p.release)
	endImages()
	if err != nil {
		return nil, err
	}
	defer timeline.Start("cluster")()
	runDir, err := ledger.DirOf(runID)
	if err != nil {
		return nil, err
	}
	t := &Target{options: p.options, programs: programs}
	err = display.Step("start etcd and kube-apiserver", func(*progress.Task) (err error) {
		t.server, err = start(ctx, programs, filepath.Join(runDir, "apiserver"))
		return err
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}
