// Package nodeagent defines the requests that only the node agent answers. The program is in fixtures/probe.
package nodeagent

import (
	"time"

	"github.com/haruspex/haruspex/framework/probe"
)

// Mode is a first argument for the probe, followed by a run's id.
// The agent waits, and then removes that run's folder from the node.
const Mode = "agent"

// MakeFolder makes a folder under probe.NodeRoot, and any above it with mode 0755.
type MakeFolder struct {
	Path string
	Mode uint32
}

// RemoveFolder removes a folder under probe.NodeRoot with all that it holds.
type RemoveFolder struct{ Path string }

// StartCanary starts a process that does nothing, and expires by itself.
type StartCanary struct{ Marker string }

// Stop ends the process whose last argument is Marker, if there is one.
type Stop struct{ Marker string }

// SkipQueue lets a node's forwarded packets past the substitute for a policy agent's rule. It is for sabotages.
type SkipQueue struct{ Undo bool }

// DropFromPorts has a node's packet filter drop what it would forward from these source ports. It is for sabotages.
type DropFromPorts struct {
	First, Last int
	Undo        bool
}

// AssignedIDs reads the user IDs that the kubelet has given a pod, which need not have started.
type AssignedIDs struct{ UID string }

// PodUsage reads a pod's cgroup from the node.
type PodUsage struct{ UID string }

// Usage is what a pod's cgroup has been charged, as of a moment on the node's clock.
type Usage struct {
	At  time.Time
	CPU time.Duration
}

// Op implements probe.Request.
func (MakeFolder) Op() probe.Op[probe.Done] { return "make-folder" }

// Op implements probe.Request.
func (RemoveFolder) Op() probe.Op[probe.Done] { return "remove-folder" }

// Op implements probe.Request.
func (StartCanary) Op() probe.Op[probe.Marked] { return "start-canary" }

// Op implements probe.Request.
func (Stop) Op() probe.Op[probe.Done] { return "stop" }

// Op implements probe.Request.
func (SkipQueue) Op() probe.Op[probe.Done] { return "skip-queue" }

// Op implements probe.Request.
func (DropFromPorts) Op() probe.Op[probe.Done] { return "drop-from-ports" }

// Op implements probe.Request.
func (PodUsage) Op() probe.Op[Usage] { return "pod-usage" }

// Op implements probe.Request.
func (AssignedIDs) Op() probe.Op[[]probe.IDRange] { return "assigned-ids" }
