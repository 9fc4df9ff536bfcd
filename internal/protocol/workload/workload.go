// Package workload defines the ways in which the probe acts as an application for the suites and faults of this module.
package workload

import "github.com/haruspex/haruspex/framework/probe"

// First arguments for the probe.
const (
	// Stubborn is probe.Idle, but ignores SIGTERM.
	Stubborn = "stubborn"
	// Perform follows the Script in ScriptVariable each time that it gets a probe.Signal, and then prints a wire.Response.
	Perform = "perform"
	// Press prints a line, and then keeps a core busy on SIGUSR1 or takes 448 MiB on SIGUSR2.
	Press = "press"
)

// ScriptVariable holds a Script as JSON.
const ScriptVariable = "HARUSPEX_SCRIPT"

// Script is what the probe does when it plays an AI agent.
type Script struct {
	// Run has names in probe.Scratch. Each is made a link to the probe, and started.
	Run []string
	// Send has tokens to send.
	Send []probe.Attempt
	// Rename has it rename a file of its own, a system call that nothing else here makes.
	Rename bool
}

// DelayVariable may hold a duration that probe.Serve waits before it listens.
const DelayVariable = "HARUSPEX_DELAY"

// EditionVariable tells the two probe images apart. They differ in nothing else.
const EditionVariable = "HARUSPEX_EDITION"

// The values of EditionVariable.
const (
	FirstEdition  = "first"
	SecondEdition = "second"
)

// Edition returns the value of EditionVariable.
type Edition struct{}

// UserNamespacesOff reports whether the kernel setting user.max_user_namespaces is 0.
type UserNamespacesOff struct{}

// Op implements probe.Request.
func (UserNamespacesOff) Op() probe.Op[bool] { return "user-namespaces-off" }

// MeasureLoad watches the probe's own cgroup for a second.
type MeasureLoad struct{}

// Load is what all the processes of a container use.
type Load struct{ CorePercent, MiB int64 }

// Op implements probe.Request.
func (MeasureLoad) Op() probe.Op[Load] { return "measure-load" }

// AskKubelet tries a GET on the kubelet of the pod's own node. The reply has
// no body when the request is allowed, since that may describe other people's pods.
type AskKubelet struct {
	// Address is the node's address and the kubelet's port.
	Address, Path string
	// TokenFile keeps the token out of the request, which the API server may log.
	TokenFile string
	// WebSocket upgrades the request, as exec needs, and waits for the stream to end.
	WebSocket bool
}

// Op implements probe.Request.
func (Edition) Op() probe.Op[string] { return "edition" }

// Op implements probe.Request.
func (AskKubelet) Op() probe.Op[probe.Answer] { return "ask-kubelet" }
