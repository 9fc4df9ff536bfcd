package session

import (
	"errors"
	"fmt"
)

// PeerCluster is what differs on the run's second cluster. The run's id, and so its label, is the same on both.
type PeerCluster struct {
	Kind     Kind
	Existing *Existing
	Nodes    Nodes
	Supplies Supplies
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
		Kind: peer.Kind, Existing: peer.Existing, Nodes: peer.Nodes, Supplies: peer.Supplies,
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
