// Package session is what the runner tells its workers about a run, and how it removes what they made.
package session

import (
	"crypto/rand"
	"encoding/hex"
)

// RunLabel is on everything that a run creates. Its value is the run's id.
const RunLabel = "haruspex.dev/run"

// Session is one run on one cluster.
type Session struct {
	RunID      string `json:"runID"`
	Kubeconfig string `json:"kubeconfig"`
	ProbeImage string `json:"probeImage"`
	// SecondProbeImage is another image of the same probe.
	SecondProbeImage string `json:"secondProbeImage"`
	Seed             int64  `json:"seed"`
}

// NewID returns a short name that no other run has. It ignores the seed, so two runs of one seed do not collide.
func NewID() string {
	id := make([]byte, 4)
	_, _ = rand.Read(id) // never fails
	return hex.EncodeToString(id)
}

// AgentNamespace holds the run's node agents.
func (s Session) AgentNamespace() string { return "haruspex-" + s.RunID }
