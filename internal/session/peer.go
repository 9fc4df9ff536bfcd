package session

import (
	"errors"
	"fmt"

	"github.com/haruspex/haruspex/internal/kube/dump"
)

// PeerCluster is what differs on the run's second cluster. The run's id, and so its label, is the same on both.
type PeerCluster struct {
	Kind     Kind
	Existing *Existing
	Nodes    Nodes
	Supplies Supplies
	Trail    *dump.Trail `json:"-"`
}

// AsPeer returns the session's cluster as another session's peer.
func (s Session) AsPeer() *PeerCluster {
	return &PeerCluster{Kind: s.Kind, Existing: s.Existing, Nodes: s.Nodes, Supplies: s.Supplies}
}

// OnPeer returns the same run on its peer cluster, which it must have.
func (s Session) OnPeer() Session {
	peer := s.PeerCluster
	return Session{
		RunID: s.RunID, Seed: s.Seed, Dir: s.Dir,
		Kind: peer.Kind, Existing: peer.Existing, Nodes: peer.Nodes, Supplies: peer.Supplies, Trail: peer.Trail,
	}
}

// BeginTrails gives the session an empty Trail on each cluster.
func (s *Session) BeginTrails() {
	s.Trail = dump.NewTrail()
	if s.PeerCluster != nil {
		s.PeerCluster.Trail = dump.NewTrail()
	}
}

// onEachCluster goes on to the peer even if the first cluster fails.
func (s Session) onEachCluster(do func(Session) error) error {
	if s.PeerCluster == nil {
		return do(s)
	}
	peer := s.OnPeer()
	s.PeerCluster = nil
	firstErr := do(s)
	if err := do(peer); err != nil {
		return errors.Join(firstErr, fmt.Errorf("on the peer cluster: %w", err))
	}
	return firstErr
}
