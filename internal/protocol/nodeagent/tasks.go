package nodeagent

import "github.com/haruspex/haruspex/framework/probe"

// PodTasks reads a pod's cgroup for processes. Container is the runtime's id of one of its containers.
type PodTasks struct{ UID, Container string }

// Tasks counts processes and threads.
type Tasks struct {
	Current int
	// Limit is the lower of the pod's and that container's. It is 0 if neither is below the node's own.
	Limit int
}

// LimitTasks sets the limit that the kubelet's podPidsLimit does, for one pod.
// The pod must have a process with Marker, which shows that it is the run's own.
type LimitTasks struct {
	UID, Marker string
	Limit       int
}

// Op implements probe.Request.
func (PodTasks) Op() probe.Op[Tasks] { return "pod-tasks" }

// Op implements probe.Request.
func (LimitTasks) Op() probe.Op[probe.Done] { return "limit-tasks" }
