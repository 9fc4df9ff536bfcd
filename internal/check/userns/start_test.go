package userns

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/check"
)

func TestWhatANodeSaysOfAPodLosesItsValues(t *testing.T) {
	g := NewWithT(t)
	e, err := load("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, command: [MARK1]}]}}")
	g.Expect(err).To(Succeed())
	const ours = "it is not started, because its image is missing: zq.example/a"
	observation := check.Observed([]startPair{
		{Without: startResult{Ready: true}, With: startResult{Why: `c did not start: exec: "MARK1": permission denied`}},
		{Without: startResult{Why: ours}},
	}, nil)
	observation.Events = []string{"Unhealthy: Readiness probe failed: token MARK2"}

	trial := e.hideValues(&observation, []candidate{{}, {NotStarted: ours}})
	g.Expect(trial[0].With.Why).To(Equal("c did not start: exec: (hidden): permission denied"))
	g.Expect(trial[1].Without.Why).To(Equal(ours))
	g.Expect(fmt.Sprint(string(observation.Evidence), observation.Events)).To(And(
		ContainSubstring("permission denied"), ContainSubstring("probe failed"), Not(ContainSubstring("MARK"))))
}
