package egress

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/reports"
)

// destinationResults gives the workload a result for each test server.
func (e evidence) destinationResults() (results []reports.ObjectResult) {
	if e.Checked == nil {
		return nil
	}
	var destinations []string
	paths := map[string][]reach.Path{}
	for _, p := range e.Paths {
		if paths[p.To] == nil {
			destinations = append(destinations, p.To)
		}
		paths[p.To] = append(paths[p.To], p)
	}
	for _, to := range destinations {
		result := reports.ObjectResult{Object: e.Checked.Object, Part: "to " + to}
		result.Outcome, result.Message = judgePaths(paths[to])
		results = append(results, result)
	}
	return results
}

func judgePaths(paths []reach.Path) (reports.ObjectOutcome, string) {
	leaked := portsWhere(paths, func(p reach.Path) bool { return !p.Allowed && p.Leaked() })
	missed := portsWhere(paths, func(p reach.Path) bool { return p.Allowed && !p.Reached() })
	unclear := portsWhere(paths, func(p reach.Path) bool { return !p.Allowed && !p.Leaked() && !p.Blocked() })
	reached := portsWhere(paths, reach.Path.Reached)
	var faults []string
	if leaked != "" {
		faults = append(faults, "it reaches "+leaked+", which the rules do not allow")
	}
	if missed != "" {
		faults = append(faults, "it does not reach "+missed+", which the rules allow")
	}
	switch {
	case len(faults) > 0:
		return reports.ObjectFailed, strings.Join(faults, "; ")
	case unclear != "":
		return reports.ObjectIncomplete, "the attempts on " + unclear + " failed, but not with a denial"
	case reached != "":
		return reports.ObjectPassed, "it reaches only " + reached
	default:
		return reports.ObjectPassed, "every port is blocked"
	}
}

// portsWhere is such as "TCP 80, UDP 53". It has no address, since those differ in every run.
func portsWhere(paths []reach.Path, wanted func(reach.Path) bool) string {
	var ports []string
	for _, p := range paths {
		if wanted(p) {
			_, port, _ := net.SplitHostPort(p.Address) // the survey has dialled it
			ports = append(ports, fmt.Sprint(p.Protocol, " ", port))
		}
	}
	return strings.Join(ports, ", ")
}

// restrictionResult says whether anything is blocked as intended, and that this is unknown of the unjudged objects.
func (e evidence) restrictionResult() []reports.ObjectResult {
	if e.Checked == nil {
		return nil
	}
	result := reports.ObjectResult{Object: e.Checked.Object, Outcome: reports.ObjectPassed}
	if !slices.ContainsFunc(e.Paths, func(p reach.Path) bool { return !p.Allowed && p.Blocked() }) {
		result.Outcome, result.Message = reports.ObjectFailed, "no policy blocks it from any test server or port"
	}
	results := []reports.ObjectResult{result}
	for _, other := range e.Checked.Unjudged {
		results = append(results, other.result())
	}
	return results
}
