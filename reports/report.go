// Package reports defines what a run writes down, and writes, signs and verifies it.
// It knows nothing of Kubernetes clients or of particular claims.
package reports

import (
	_ "embed"
	"time"
)

// SchemaVersion is the version of report.json that this release writes.
const SchemaVersion = 1

// Schema is the JSON Schema of report.json.
//
//go:embed report.schema.json
var Schema string

// Report is the content of report.json.
type Report struct {
	SchemaVersion int    `json:"schemaVersion"`
	Result        Result `json:"result"`
	// Scope is nil in the reports of early releases, whose in-toto statement follows a rule of its own.
	Scope *Scope `json:"scope,omitempty"`
	// AllowSkips is set when required claims that were not checked were excused.
	AllowSkips  bool `json:"allowSkips"`
	Interrupted bool `json:"interrupted"`
	// SetupError says why no claim could be tried.
	SetupError string `json:"setupError,omitempty"`
	// CleanupError says what of the run could not be removed.
	CleanupError string `json:"cleanupError,omitempty"`
	// Sabotage names the protection that selftest broke on purpose for this run.
	Sabotage string `json:"sabotage,omitempty"`
	// Under names the fault that every claim was observed during.
	Under string `json:"under,omitempty"`
	// TimeoutScale is the factor by which deadlines were stretched, if they were.
	TimeoutScale float64 `json:"timeoutScale,omitempty"`
	// Redacted is set if the names of nodes, and addresses, were replaced.
	Redacted bool `json:"redacted,omitempty"`
	// Configured is the flags that came from --config.
	Configured []string `json:"configured,omitempty"`
	// WholeProfile names the profile that was asked for, if the claims are exactly that profile's.
	WholeProfile string `json:"wholeProfile,omitempty"`
	// SetUp is the flags that bear on what was tested, apart from those that choose the cluster and the claims.
	SetUp []string `json:"setUp,omitempty"`
	// Requested is the flags that chose the cluster. It tells runs apart that never got one.
	Requested   string      `json:"requested,omitempty"`
	Shard       *Shard      `json:"shard,omitempty"`
	Waivers     []Waiver    `json:"waivers,omitempty"`
	Tool        Tool        `json:"tool"`
	Signer      Signer      `json:"signer"`
	Command     []string    `json:"command"`
	Seed        int64       `json:"seed"`
	StartedAt   time.Time   `json:"startedAt"`
	FinishedAt  time.Time   `json:"finishedAt"`
	Target      Target      `json:"target"`
	Environment Environment `json:"environment"`
	Phases      []Phase     `json:"phases,omitempty"`
	Claims      []Claim     `json:"claims"`
	Upstream    *Upstream   `json:"upstream,omitempty"`
}

// Shard is the part of a selection that a run was given.
type Shard struct {
	// Part is I/N.
	Part string `json:"part"`
	// Others are the claims that were left to the other shards.
	Others []string `json:"others,omitempty"`
}

// Tool identifies the Haruspex that made a report.
type Tool struct {
	Version string `json:"version"`
	Commit  string `json:"commit"`
}

// Target says what was tested, and what was not.
type Target struct {
	Cluster       string   `json:"cluster,omitempty"`
	KubeSystemUID string   `json:"kubeSystemUID,omitempty"`
	Identity      string   `json:"identity,omitempty"`
	NodesProbed   []string `json:"nodesProbed,omitempty"`
	NotSelected   []string `json:"claimsNotSelected,omitempty"`
	Foreign       *Foreign `json:"foreign,omitempty"`
	Peer          *Peer    `json:"peer,omitempty"`
}

// Peer is the second cluster of a run whose claims needed one.
type Peer struct {
	Cluster       string `json:"cluster"`
	KubeSystemUID string `json:"kubeSystemUID,omitempty"`
	Identity      string `json:"identity,omitempty"`
	Kubernetes    string `json:"kubernetes,omitempty"`
}

// Environment is what the verdicts depend on, besides the claims.
type Environment struct {
	Kubernetes  string       `json:"kubernetes,omitempty"`
	Engine      string       `json:"engine,omitempty"`
	CgroupMode  string       `json:"cgroupMode,omitempty"`
	Network     string       `json:"network,omitempty"`
	Nodes       []Node       `json:"nodes,omitempty"`
	Images      []Image      `json:"images,omitempty"`
	AddOns      []Component  `json:"addOns,omitempty"`
	Adjustments []Adjustment `json:"adjustments,omitempty"`
}

// Node is one node as it describes itself.
type Node struct {
	Name         string `json:"name"`
	Kubelet      string `json:"kubelet"`
	Kernel       string `json:"kernel"`
	Runtime      string `json:"runtime"`
	OS           string `json:"os"`
	Architecture string `json:"architecture"`
}

// ImageSource says where an image came from.
type ImageSource string

// The sources of an image.
const (
	Built  ImageSource = "built"
	Pulled ImageSource = "pulled"
	// Local is an image that the user named and the engine already had.
	Local ImageSource = "local"
)

// Image is an image that the run used.
type Image struct {
	Name   string      `json:"name"`
	Source ImageSource `json:"source"`
	// Digest is the registry's digest for a pulled image, and the image id for any other.
	Digest     string      `json:"digest"`
	Components []Component `json:"components,omitempty"`
}

// Component is a program built into an image, or an add-on. Note names any change that was made to it.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Note    string `json:"note,omitempty"`
}

// Adjustment is one way in which the cluster differs from plain kind.
type Adjustment struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
	Change string `json:"change"`
}

// Phase is the time that one part of the run took.
type Phase struct {
	Name            string  `json:"name"`
	DurationSeconds float64 `json:"durationSeconds"`
}
