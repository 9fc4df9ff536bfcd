// Package setuid defines the requests with which package exploits installs and runs a setuid program.
package setuid

import "github.com/haruspex/haruspex/framework/probe"

// Program prints its own ids and does nothing else. It is the only program that is ever made setuid.
const Program = "/ids"

// Install tries to copy Program to Path, setuid to the probe's user.
type Install struct {
	// ImageRoot is where the probe image's files are seen, if not at "/".
	ImageRoot string
	Path      string
}

// Run starts a copy of Program as an unprivileged user. It stays for a minute, so that probe.Find sees it.
type Run struct {
	Path   string
	UID    uint32
	Marker string
}

// Op implements probe.Request.
func (Install) Op() probe.Op[probe.Outcome] { return "install-setuid" }

// Op implements probe.Request.
func (Run) Op() probe.Op[probe.IDs] { return "run-ids" }
