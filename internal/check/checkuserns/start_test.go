package checkuserns

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/run/worker"
)

func TestWhatANodeSaysOfAPodLosesItsValues(t *testing.T) {
	g := NewWithT(t)
	c, err := load("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, command: [MARK1]}]}}")
	g.Expect(err).To(Succeed())
	const ours = "it is not started, for want of its image: zq.example/a"
	observation := worker.Observed([]starts{
		{Without: start{Ready: true}, With: start{Why: `c did not start: exec: "MARK1": permission denied`}},
		{Without: start{Why: ours}},
	}, nil)
	observation.Events = []string{"Unhealthy: Readiness probe failed: token MARK2"}

	trial := c.disclose(&observation, []candidate{{}, {Refused: ours}})
	g.Expect(trial[0].With.Why).To(Equal("c did not start: exec: (hidden): permission denied"))
	g.Expect(trial[1].Without.Why).To(Equal(ours))
	g.Expect(fmt.Sprint(string(observation.Evidence), observation.Events)).To(And(
		ContainSubstring("permission denied"), ContainSubstring("probe failed"), Not(ContainSubstring("MARK"))))
}
