//go:build integration

package integration

import (
	"strings"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func testInjections(e *estate) {
	e.during(strings.ReplaceAll(e.read("testdata/injector.yaml"), `"IMAGE"`, `"`+e.images()[0]+`"`))
	u := e.tenant("injected", e.everywhere("--allow", "intrusive"))
	report, text := u.run(0, "run", "--skip", "^(autoscale/|egress/outside)")
	e.Expect(countOf(report, reports.Refuted) + countOf(report, reports.Inconclusive)).To(BeZero())
	e.Expect(strings.Contains(text, "never-in-a-report")).To(BeFalse(), "an injected value was recorded")
}

func testFidelityIsTheClusters(e *estate) {
	report, _ := e.tenant("visitor", e.everywhere("--focus", "^egress/default-deny$")).run(0, "run")
	e.Expect(report.Claims).To(ConsistOf(And(
		HaveField("ID", e.defaultDeny.ID), HaveField("Fidelity", e.defaultDeny.Fidelity))))
}
