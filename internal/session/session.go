// Package session is what the runner tells its workers about a run, and how it removes what they made.
package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"

	"github.com/haruspex/haruspex/internal/kube/dump"
	"github.com/haruspex/haruspex/internal/kube/placement"
)

// RunLabel is on everything that a run creates. Its value is the run's id.
const RunLabel = "haruspex.dev/run"

// NamespacePrefix starts the name of every claim's namespace.
const NamespacePrefix = "hx-"

// Session is one run on one cluster.
type Session struct {
	RunID string
	Seed  int64
	// Dir, if set, is for temporary files. It goes with the run, even a killed one.
	Dir string
	// Existing is set on a cluster that Haruspex did not create. It then takes the place of Kind.
	Kind     Kind
	Existing *Existing
	Nodes    Nodes
	Supplies Supplies
	// PeerCluster is set if a claim needs a second cluster, and there is one.
	PeerCluster *PeerCluster `json:",omitempty"`
	// NeedsRoot is set by a worker whose claim has such a need.
	NeedsRoot bool `json:"-"`
	// Trail is set by a worker, to note what its claim makes.
	Trail *dump.Trail `json:"-"`
	// Under names the fault that every claim is observed during.
	Under string
	// Input is what a check command hands to its claim.
	Input json.RawMessage `json:",omitempty"`
}

// Kind is how a cluster that Haruspex created is reached.
type Kind struct {
	Name, Kubeconfig string
	// Engine and EngineEnv say how to reach its nodes.
	Engine    string
	EngineEnv []string
	// PodNetwork is what --network was when it was created.
	PodNetwork string
	// Disposable is set if the cluster is deleted when the session ends.
	Disposable bool
}

// Nodes are those that a claim may use.
type Nodes struct {
	Placement placement.Placement
	// Main, if set, is the claim's. On a cluster of the user's, Peer is the only other one that it may use.
	Main, Peer string
}

// Supplies are what the cluster has been given for the claims.
type Supplies struct {
	// SecondProbeImage is another image of the same probe.
	ProbeImage, SecondProbeImage string
	// Images has, by add-on, those that were loaded for the pods of claims.
	Images map[string]string
	// OutsideServer is the address of the canary that was started beside the cluster.
	OutsideServer string
	// Adjustments names those that the cluster has.
	Adjustments []string
	// Failures has, by add-on, why each one that could not be installed was not.
	Failures map[string]string
}

// ReadInput decodes Input.
func (s Session) ReadInput(into any) error { return json.Unmarshal(s.Input, into) }

// NewID returns a short name that no other run has. It ignores the seed, so two runs of one seed do not collide.
func NewID() string {
	id := make([]byte, 4)
	_, _ = rand.Read(id) // never fails
	return hex.EncodeToString(id)
}

// AgentNamespace holds the run's node agents.
func (s Session) AgentNamespace() string { return cmp.Or(s.SharedNamespace(), "haruspex-"+s.RunID) }

type contextKey struct{}

// In returns a context from which From returns the session.
func (s Session) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// From is for the claims of this module's own commands. Others have what package lab gives them.
func From(ctx context.Context) Session {
	s, _ := ctx.Value(contextKey{}).(Session)
	return s
}
