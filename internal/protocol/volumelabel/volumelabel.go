// Package volumelabel defines the requests that show how a volume got its SELinux label.
// The programs are in fixtures/probe and fixtures/csi.
package volumelabel

import "github.com/haruspex/haruspex/framework/probe"

// CSIProgram is a minimal CSI driver.
// It takes the mode ServeCSI and the driver's name, and keeps its volumes under CSIData.
const (
	CSIProgram = "/csi"
	ServeCSI   = "serve"
	CSIData    = "/volumes/data"
)

// ReadLabels describes the probe and, if Dir is set, the volume that is mounted there and the first file that
// Populate made in it.
type ReadLabels struct{ Dir string }

// Labels are SELinux labels. Without SELinux, they are empty or another module's.
type Labels struct {
	Process string `json:"process"`
	File    string `json:"file,omitempty"`
	// Mount is the mount's context= option.
	Mount string `json:"mount,omitempty"`
	// Changed is the file's ctime, in nanoseconds. A new label on the disk moves it, and a mount's does not.
	Changed int64 `json:"changed,omitempty"`
}

// Populate makes that many empty files in a folder.
type Populate struct {
	Dir   string
	Files int
}

// CountStaged asks CSIProgram how many of its volumes are mounted.
type CountStaged struct{}

// Op implements probe.Request.
func (ReadLabels) Op() probe.Op[Labels] { return "read-labels" }

// Op implements probe.Request.
func (Populate) Op() probe.Op[probe.Done] { return "populate" }

// Op implements probe.Request.
func (CountStaged) Op() probe.Op[int] { return "count-staged" }
