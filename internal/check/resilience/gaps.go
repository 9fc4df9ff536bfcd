package resilience

import (
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/reports"
)

// The values of --excuse.
const (
	excuseStorage   = "storage"
	excusePlacement = "placement"
	excuseRouting   = "routing"
)

var excuseNames = []string{excuseStorage, excusePlacement, excuseRouting}

// gap is something that was not tried as the user has it. It keeps the check from passing, unless it is excused.
type gap struct {
	reports.Object
	// Flag is what excuses it.
	Flag    string `json:"flag"`
	Why     string `json:"why"`
	Excused bool   `json:"excused,omitempty"`
}

func flagOf(excuse string) string { return "--excuse " + excuse }

func (p *plan) addGap(object reports.Object, excuse, why string) {
	p.Gaps = append(p.Gaps, gap{object, flagOf(excuse), why, slices.Contains(p.Excuses, excuse)})
}

func (p *plan) addLeftOut(object reports.Object, kind string) {
	excused := slices.ContainsFunc(p.ExcusedKinds, func(one string) bool { return strings.EqualFold(one, kind) })
	const why = "it was not deployed: Haruspex leaves out network policies, RBAC, custom and cluster-wide objects"
	p.Gaps = append(p.Gaps, gap{object, command.Quote("--excuse-kind", kind), why, excused})
}

func (g gap) result() reports.ObjectResult {
	result := reports.ObjectResult{Object: g.Object, Part: g.Flag, Outcome: reports.ObjectExcused, Message: g.Why}
	if !g.Excused {
		result.Outcome = reports.ObjectIncomplete
		result.Message += ". If the result does not depend on that, give " + g.Flag
	}
	return result
}
