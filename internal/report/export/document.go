// Package export writes the outcome of a check for programs: as JSON, as SARIF, and as GitHub's annotations.
package export

import (
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/reports"
)

// Outcome is how a check ended. All of its text is already redacted.
type Outcome struct {
	// Check is such as "policy".
	Check      string
	Tool       reports.Tool
	ExitStatus int
	// Error is the message that the command ended with, if any.
	Error string
	// Notes say what was read and what was passed over, and repeat the notes that were printed.
	Notes []string
	// Report is nil if none was written. Dir is its folder.
	Report *reports.Report
	Dir    string
}

// Invalid is the result of a check whose flags or input are wrong. No report has it.
const Invalid reports.Result = "invalid"

// Result goes by the exit status, so that the two cannot disagree.
func (o Outcome) Result() reports.Result {
	switch o.ExitStatus {
	case 0:
		return reports.Passed
	case exit.Refuted:
		return reports.Failed
	case exit.Usage:
		return Invalid
	default:
		return reports.Incomplete
	}
}

// Document is what -o json prints. Later releases may add fields.
type Document struct {
	Check      string         `json:"check"`
	Result     reports.Result `json:"result"`
	ExitStatus int            `json:"exitStatus"`
	Error      *Error         `json:"error,omitempty"`
	Headline   string         `json:"headline,omitempty"`
	Caveats    []string       `json:"caveats,omitempty"`
	Notes      []string       `json:"notes,omitempty"`
	// Cluster and Kubernetes say what the check ran on, as the report does.
	Cluster    string `json:"cluster,omitempty"`
	Kubernetes string `json:"kubernetes,omitempty"`
	// Report is the folder of the signed report.
	Report string `json:"report,omitempty"`
	// Claims are those of report.json. The list is empty if there is no report.
	Claims []reports.Claim `json:"claims"`
}

// Error is why a check gave no verdicts.
type Error struct {
	Message string `json:"message"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
}

// JSON returns the outcome with every object's result.
func JSON(o Outcome) Document {
	document := Document{
		Check: o.Check, Result: o.Result(), ExitStatus: o.ExitStatus, Notes: o.Notes, Claims: []reports.Claim{},
	}
	if o.Error != "" {
		at := placeIn(o.Error)
		document.Error = &Error{Message: o.Error, File: at.file, Line: at.line}
	}
	if r := o.Report; r != nil {
		document.Headline, document.Caveats, document.Report = r.Headline(), r.Caveats(), o.Dir
		document.Cluster, document.Kubernetes = r.Target.Cluster, r.Environment.Kubernetes
		document.Claims = append(document.Claims, r.Claims...)
	}
	return document
}
