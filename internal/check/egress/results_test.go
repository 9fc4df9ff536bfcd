package egress

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/reports"
)

func TestEachDestinationHasAResultAtTheWorkloadsLine(t *testing.T) {
	g := NewWithT(t)
	c, err := load(workload, "")
	g.Expect(err).To(Succeed())
	attempt := func(to string, allowed bool, errno string) reach.Path {
		return reach.Path{
			Route:   reach.Route{To: to, Protocol: probe.TCP, Address: "10.0.0.1:80", Allowed: allowed},
			Outcome: probe.Outcome{Succeeded: errno == "", Errno: errno}, Arrived: errno == "",
		}
	}
	e := evidence{Checked: c.plan.subject(), Matrix: reach.Matrix{Paths: []reach.Path{
		attempt("a", true, ""), attempt("a", false, probe.TimedOut),
		attempt("b", false, ""), attempt("c", true, probe.TimedOut), attempt("d", false, "EMFILE"),
	}}}
	result := func(to string, outcome reports.ObjectOutcome, message string) reports.ObjectResult {
		return reports.ObjectResult{Object: c.plan.Workload, Part: "to " + to, Outcome: outcome, Message: message}
	}
	g.Expect(c.plan.Workload.Name).To(ContainSubstring("agent"))
	g.Expect(e.destinationResults()).To(HaveExactElements(
		result("a", reports.ObjectPassed, "it reaches only TCP 80"),
		result("b", reports.ObjectFailed, "it reaches TCP 80, which the rules do not allow"),
		result("c", reports.ObjectFailed, "it does not reach TCP 80, which the rules allow"),
		result("d", reports.ObjectIncomplete, "the attempts on TCP 80 failed, but not with a denial"),
	))
	g.Expect(e.restrictionResult()).To(ConsistOf(HaveField("Outcome", reports.ObjectPassed)))
	e.Paths = e.Paths[2:]
	g.Expect(e.restrictionResult()).To(ConsistOf(HaveField("Outcome", reports.ObjectFailed)))
}
