// Package doctor says what a host lacks, and the command that fixes it. It changes nothing.
package doctor

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// Status is how a check came out.
type Status string

// The statuses. Only Missing stops a run.
const (
	OK      Status = "ok"
	Note    Status = "note"
	Warning Status = "warning"
	Missing Status = "missing"
)

// Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Fix is a shell command, or advice where no command will do.
	Fix string `json:"fix,omitempty"`
	// SetsUp is set when Fix only installs packages or makes a folder, so that `make setup` may run it.
	SetsUp bool `json:"setsUp,omitempty"`
}

// Findings are the results of several checks.
type Findings []Finding

// Err describes everything that is missing, or is nil.
func (findings Findings) Err() error {
	var problems []error
	for _, finding := range findings {
		if finding.Status == Missing {
			problems = append(problems, fmt.Errorf("%s\n  fix: %s", finding.Detail, finding.Fix))
		}
	}
	return errors.Join(problems...)
}

func passed(check, detail string) Finding { return Finding{Check: check, Status: OK, Detail: detail} }

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func asRoot(command string) string {
	if os.Geteuid() == 0 {
		return command
	}
	return "sudo " + command
}

// needsPackages is a finding that Debian packages fix.
func needsPackages(check, detail string, packages ...string) Finding {
	finding := Finding{Check: check, Status: Missing, Detail: detail}
	if finding.SetsUp = installed("apt-get"); finding.SetsUp {
		finding.Fix = asRoot("apt-get install -y --no-install-recommends " + strings.Join(packages, " "))
	} else {
		finding.Fix = "install this system's equivalents of Debian's " + strings.Join(packages, ", ")
	}
	return finding
}
