// Package cleanup removes what dead runs have left. It touches only what their entries in the ledger name.
package cleanup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/session/nodefault"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	// settlesWithin is how long a dead run's workers get to clean up after themselves.
	settlesWithin = 90 * time.Second
	answersWithin = 4 * time.Minute
	pollEvery     = 500 * time.Millisecond
)

type cleaner struct {
	display *progress.Display
	dryRun  bool
}

// Run removes it all or, for a dry run, says what it would. A run that cannot be cleaned up stays in the ledger.
func Run(ctx context.Context, display *progress.Display, dryRun bool) error {
	dead, err := ledger.Dead()
	problems := []error{err}
	for _, entry := range dead {
		err := cleaner{display, dryRun}.clean(ctx, entry)
		if err != nil {
			problems = append(problems, fmt.Errorf("the run %s: %w", entry.ID, err))
		}
		if err != nil || dryRun {
			entry.Leave()
		} else {
			problems = append(problems, entry.Close())
		}
	}
	if len(dead) == 0 && err == nil {
		display.Printf("No dead run has left anything.")
	}
	return errors.Join(problems...)
}

// remove says what goes, and has it go.
func (c cleaner) remove(what []string, do func() error) error {
	label := "would remove"
	if !c.dryRun && len(what) > 0 {
		if err := do(); err != nil {
			return err
		}
		label = "removed"
	}
	for _, item := range what {
		c.display.Labelled(progress.Gray, label, item)
	}
	return nil
}

func (c cleaner) clean(ctx context.Context, entry *ledger.Run) error {
	c.display.Labelled(progress.Yellow, "dead run", entry.ID)
	if verdicts := filepath.Join(entry.Out, run.JournalFile); entry.Out != "" && host.Exists(verdicts) {
		c.display.Labelled(progress.Gray, "kept", "the verdicts that it reached, in "+verdicts)
	} else if entry.Out != "" && !c.dryRun {
		run.ReleaseFolder(entry.Out)
	}
	if entry.APIServer { // its processes died with the runner
		return c.remove([]string{"the files of its API server"}, func() error { return os.RemoveAll(entry.Dir) })
	}
	if entry.Existing != nil {
		return c.cleanSessions(ctx, entry, func(id string) error {
			s := session.Session{RunID: id, Existing: entry.Existing, Dir: entry.Dir}
			if entry.Peer != nil {
				s.PeerCluster = &session.PeerCluster{Existing: entry.Peer}
			}
			return c.cleanClusters(ctx, s)
		})
	}
	if !slices.Contains(cluster.Names(), entry.Cluster) {
		return nil
	}
	ours, err := cluster.Find(entry.Cluster)
	if err != nil {
		return err
	}
	if ours.Engine, err = engine.Detect(ctx, ours.EngineName); err != nil {
		return err
	}
	peer, err := ours.Peer()
	if err != nil {
		return err
	}
	// A cluster of the same name may have been made since, by a run that lives.
	if entry.Creates && (ours.CreatedBy == entry.ID || ours.EngineName == "") && (!entry.Keeps || !ours.Ready) {
		return c.removeCluster(ctx, entry, ours, peer)
	}
	if peer != nil && !peer.Ready && (peer.CreatedBy == entry.ID || peer.EngineName == "") {
		if err := c.removeCluster(ctx, entry, peer, nil); err != nil {
			return err
		}
	}
	return c.cleanSessions(ctx, entry, func(id string) error {
		// The faults come first: under one, the API server may not answer.
		nodesErr := c.cleanNodes(ctx, ours, id)
		s := session.Session{RunID: id, Dir: entry.Dir, Kind: session.Kind{Kubeconfig: ours.Kubeconfig()}}
		if peer != nil && peer.Ready {
			s.PeerCluster = &session.PeerCluster{Kind: session.Kind{Kubeconfig: peer.Kubeconfig()}}
		}
		return errors.Join(nodesErr, c.cleanClusters(ctx, s))
	})
}

// removeCluster takes the cluster's peer, if it has one, with it.
func (c cleaner) removeCluster(ctx context.Context, entry *ledger.Run, ours, peer *cluster.Cluster) error {
	what := []string{"the cluster " + ours.Name}
	if peer != nil {
		what = append(what, "the cluster "+peer.Name)
	}
	return c.remove(what, func() error { return ours.DeleteOnceIdle(ctx, entry.IsBusy) })
}

func (c cleaner) cleanSessions(ctx context.Context, entry *ledger.Run, clean func(id string) error) error {
	if !c.dryRun {
		// What its processes leave is removed below.
		_ = wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(settlesWithin), true,
			func(context.Context) (bool, error) { return !entry.IsBusy(), nil })
	}
	for _, id := range entry.Sessions {
		if err := clean(id); err != nil {
			return err
		}
	}
	return nil
}

func (c cleaner) cleanNodes(ctx context.Context, ours *cluster.Cluster, id string) error {
	shell := nodefault.Shell{Engine: ours.Engine, RunID: id}
	for _, node := range ours.Nodes {
		left, err := shell.Leftovers(ctx, node)
		for i := range left {
			left[i] += " on " + node
		}
		if err := errors.Join(err, c.remove(left, func() error { return shell.Clear(ctx, node) })); err != nil {
			return fmt.Errorf("the node %s: %w", node, err)
		}
	}
	outside, err := ours.Outside(ctx, id)
	return errors.Join(err, c.remove(outside, func() error { return ours.StopOutside(ctx, id) }))
}

// cleanClusters goes on to the peer even if the first cluster does not answer.
func (c cleaner) cleanClusters(ctx context.Context, s session.Session) error {
	first := s
	first.PeerCluster = nil
	firstErr := c.cleanObjects(ctx, first, "")
	if s.PeerCluster == nil {
		return firstErr
	}
	if err := c.cleanObjects(ctx, s.OnPeer(), " on the peer cluster"); err != nil {
		return errors.Join(firstErr, fmt.Errorf("the peer cluster: %w", err))
	}
	return firstErr
}

// cleanObjects waits for an API server that is still recovering, and until namespaces have really gone.
func (c cleaner) cleanObjects(ctx context.Context, s session.Session, where string) error {
	var left []string
	var obstacle error
	listed := func(ctx context.Context) (bool, error) {
		left, obstacle = s.Objects(ctx)
		return obstacle == nil || s.Existing != nil, nil
	}
	err := wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(answersWithin), true, listed)
	if err != nil || obstacle != nil {
		return cmp.Or(context.Cause(ctx), obstacle, err)
	}
	for i := range left {
		left[i] += where
	}
	return c.remove(left, func() error { return s.SweepAndWait(ctx) })
}
