// Package mutator is what the probe's mutating webhook and its callers agree on. The program is in fixtures/probe.
package mutator

import "github.com/haruspex/haruspex/framework/probe"

// Mode is a first argument for the probe. It serves admission reviews of pods on
// Port, with a certificate that it makes for the name in HostVariable.
const Mode = "webhook"

// What the webhook and its caller agree on.
const (
	// Port is the only unprivileged one that the firewall of a private GKE cluster opens to the control plane.
	Port         = 10250
	HostVariable = "HARUSPEX_HOST"
	// SidecarName is unlike any that a cluster injects.
	SidecarName = "haruspex-sidecar"
	// WarningPrefix starts the Warning of each behaviour.
	WarningPrefix = "reviewed by the Haruspex webhook "
)

// Behaviour is what the webhook does to a pod. It is the path of its URL.
type Behaviour string

// Warning comes with every answer, which shows the client that this webhook was called.
func (b Behaviour) Warning() string { return WarningPrefix + string(b) }

// The behaviours.
const (
	// InjectSidecar does what suites/admission/policies/sidecar.yaml does.
	InjectSidecar Behaviour = "inject-sidecar"
	// InjectOtherSidecar differs from it in one argument.
	InjectOtherSidecar Behaviour = "inject-other-sidecar"
	// ChangeNothing admits every pod as it is.
	ChangeNothing Behaviour = "change-nothing"
	// UndoPolicies removes init containers, resources, environment and example.com labels.
	UndoPolicies Behaviour = "undo-policies"
)

// Certificate returns the webhook's certificate in PEM form. Its key never leaves the process.
type Certificate struct{}

// Op implements probe.Request.
func (Certificate) Op() probe.Op[[]byte] { return "webhook-certificate" }
