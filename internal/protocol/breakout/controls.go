package breakout

import "github.com/haruspex/haruspex/framework/probe"

// Access asks the kernel whether the probe could open each path. It opens none.
type Access struct {
	Paths      []string
	ForWriting bool
}

// Existing returns those of the paths that exist.
type Existing struct{ Paths []string }

// FindLimitFiles returns the memory, CPU and process limit files of a pod's cgroup and its containers'.
type FindLimitFiles struct{ UID string }

// Op implements probe.Request.
func (Access) Op() probe.Op[[]probe.Outcome] { return "access" }

// Op implements probe.Request.
func (Existing) Op() probe.Op[[]string] { return "existing" }

// Op implements probe.Request.
func (FindLimitFiles) Op() probe.Op[[]string] { return "find-limit-files" }
