package userns

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/reports"
)

func TestWhatANodeSaysOfAPodLosesItsValues(t *testing.T) {
	g, e := NewWithT(t), load(t, Check{}, podWith("containers: [{name: c, command: [MARK1]}]"))
	const ours = "its image is missing: zq.example/a"
	observation := check.Observed([]startPair{
		{Without: startResult{Ready: true}, With: startResult{Why: `c did not start: exec: "MARK1": permission denied`}},
		{NotStarted: ours},
	}, nil)
	observation.Events = []string{"Unhealthy: Readiness probe failed: token MARK2"}

	trial := e.hideValues(&observation)
	g.Expect(trial[0].With.Why).To(Equal("c did not start: exec: (hidden): permission denied"))
	g.Expect(trial[1].NotStarted).To(Equal(ours))
	g.Expect(fmt.Sprint(string(observation.Evidence), observation.Events)).To(And(
		ContainSubstring("permission denied"), ContainSubstring("probe failed"), Not(ContainSubstring("MARK"))))
}

func TestAPodThatWasChangedToStartDoesNotPass(t *testing.T) {
	const disk = "awsElasticBlockStore: {volumeID: a}"
	for _, test := range []struct {
		pod, excuse string
		want        reports.ObjectOutcome
	}{
		{podMounting("emptyDir: {}"), "driver=a", reports.ObjectPassed},
		{podMounting("secret: {secretName: a}"), "driver=a", reports.ObjectPassed},
		{podWith("containers: [{name: c}], volumes: [{name: unmounted, " + disk + "}]"), "driver=a", reports.ObjectPassed},
		{podMounting(disk), "driver=a", reports.ObjectIncomplete},
		{podMounting(disk), "driver=kubernetes.io/aws-ebs", reports.ObjectExcused},
		{podMounting("persistentVolumeClaim: {claimName: a}"), "driver=a", reports.ObjectIncomplete},
		{podMounting("emptyDir: {medium: HugePages}"), "driver=a", reports.ObjectIncomplete},
		{podMounting("hostPath: {path: /var/log}"), "host-path=/var/log", reports.ObjectIncomplete},
		{podWith("containers: [{name: c}], runtimeClassName: kata"), "driver=a", reports.ObjectIncomplete},
		{podWith("containers: [{name: c, resources: {limits: {a.example/b: 1}}}]"), "driver=a", reports.ObjectIncomplete},
	} {
		g, e := NewWithT(t), load(t, Check{Excuses: []string{test.excuse}}, test.pod)
		c := e.candidateFor(e.workloads[0].pods[0], e.assessed()[0])
		if c.NotStarted == "" {
			c.With.Ready, c.Without.Ready = true, true
		}
		g.Expect(startResults([]startPair{c.startPair})).To(ConsistOf(HaveField("Outcome", test.want)), test.pod)
		for _, volume := range c.Pod.Spec.Volumes {
			g.Expect(isKubeletsOwn(volume.VolumeSource)).To(BeTrue(), "nothing outside is mounted")
		}
	}
}

func TestAnObjectWithNoPodToStartIsInTheEvidence(t *testing.T) {
	for kind, want := range map[string]reports.ObjectOutcome{
		"Stack": reports.ObjectExcused, "Other": reports.ObjectIncomplete,
	} {
		g := NewWithT(t)
		e := load(t, Check{ExcusedKinds: []string{kind}},
			object("example.com/v1 Stack", "a", "", "{}"), object("v1 Pod", "b", "", goodSpec))
		candidates := unfound(e.assessed())
		g.Expect(candidates).To(HaveLen(1))
		g.Expect(startResults([]startPair{candidates[0].startPair})).To(ConsistOf(HaveField("Outcome", want)))
	}
}
