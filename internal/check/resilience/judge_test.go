package resilience

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/reports"
)

func TestServiceMeetsObjectives(t *testing.T) {
	r := claimtest.Recorded(t, meetsObjectives)
	for what, doctor := range map[string]func(*period){
		"too many requests fail":            func(p *period) { p.Failed = p.Requests/1000 + 1 },
		"few requests, and most fail":       func(p *period) { p.Requests, p.Failed = 50, 40 },
		"the outage is long":                func(p *period) { p.OutageSeconds, p.PauseSeconds = 2.1, 0 },
		"the outage is longer than a stall": func(p *period) { p.OutageSeconds, p.PauseSeconds = 9, 1 },
		"answers are slow":                  func(p *period) { p.LatencyMs, p.PauseSeconds = 1001, 0 },
		"recovery is slow":                  func(p *period) { p.RecoverySeconds = 121 },
		"it never recovers":                 func(p *period) { p.Recovered = false },
		"the fault is held up":              func(p *period) { p.Landed, p.Stuck = "", "refused" },
		"the run aborts for errors":         func(p *period) { p.Landed, p.Aborted, p.Failed = "", true, 51 },
	} {
		r.RefutedWhen(what, func(d *day) { doctor(&d.Periods[1]) })
	}
	for what, doctor := range map[string]func(*period){
		"the fault did not land":     func(p *period) { p.Landed = "" },
		"the fault was not tried":    func(p *period) { p.Untried = "no second worker" },
		"the log broke off":          func(p *period) { p.Unfinished = "EOF" },
		"the fault was cut short":    func(p *period) { p.Aborted = true },
		"there are too few requests": func(p *period) { p.Requests, p.Failed = 999, 0 },
		"one of too few fails":       func(p *period) { p.Requests, p.Failed = 500, 1 },
		"the load stalled":           func(p *period) { p.PauseSeconds = 0.6 },
		"a stall explains the gap":   func(p *period) { p.OutageSeconds, p.PauseSeconds = 2.1, 0.4 },
		"our cluster is too small":   func(p *period) { p.Landed, p.Stuck, p.LacksRoom = "", "no progress", true },
	} {
		r.InconclusiveWhen(what, func(trial, _ *day) { doctor(&trial.Periods[1]) })
	}
	r.RefutedWhen("the user's own cluster is too small", func(d *day) {
		d.OnUsersCluster, d.Periods[1].Stuck, d.Periods[1].LacksRoom = true, "no progress", true
	})
	r.InconclusiveWhen("requests fail with no fault too", func(trial, control *day) {
		trial.Periods[0].Failed, control.Periods[0].Failed = 50, 50
	})
	r.InconclusiveWhen("the rate is too low for the outage", func(trial, _ *day) { trial.PerSecond = 1 })
	r.InconclusiveWhen("something was left out", func(trial, _ *day) { trial.Gaps = []gap{{Object: trial.Service}} })
}

// brokenDays are from real runs of the examples of those names.
var brokenDays = map[string]string{
	"one-replica": oneReplica, "one-node": oneNode, "no-budget": noBudget, "blocking-budget": blockingBudget,
	"no-probe": noProbe, "no-prestop": stoppingPod,
}

func brokenDay(t *testing.T, name string) (arms claim.Arms[day]) {
	t.Helper()
	encoded, err := os.ReadFile("testdata/" + name + ".json")
	NewWithT(t).Expect(err).To(Succeed())
	NewWithT(t).Expect(json.Unmarshal(encoded, &arms)).To(Succeed())
	return arms
}

func TestEachBrokenExampleHasItsOwnCauseAndNoOther(t *testing.T) {
	for name, title := range brokenDays {
		judged, g := meetsObjectives.Judge(brokenDay(t, name)), NewWithT(t)
		g.Expect(judged.Verdict).To(Equal(reports.Refuted), name)
		g.Expect(judged.Reason).To(ContainSubstring("Likely cause: "+title), name)
		g.Expect(brokenDay(t, name).Trial.explanations()).To(HaveLen(1), name)
	}
}

func TestASettingThatDidNoHarmIsNoCause(t *testing.T) {
	d := brokenDay(t, "blocking-budget").Trial
	d.Workload.HasReadinessProbe, d.Workload.HasPreStop, d.Workload.StopsAllAtOnce = false, false, true
	NewWithT(t).Expect(titlesOf(d.causesOf(d.Periods[0]))).To(Equal(blockingBudget))
}

func TestPodsThatAnEarlierDrainBunchedGetNoPatchThatTheyHave(t *testing.T) {
	d := brokenDay(t, "one-node").Trial
	d.OnUsersCluster, d.Workload.TiedBy, d.Workload.SpreadsOverNodes = true, nil, true
	g, causes := NewWithT(t), d.causesOf(d.Periods[0])
	g.Expect(titlesOf(causes)).To(Equal(oneNode))
	g.Expect(causes[0].why).To(ContainSubstring("restart the workload"))
	g.Expect(causes[0].fix.isEmpty()).To(BeTrue())
}

func TestPatchesApplyAndKeepTheUsersTextAsText(t *testing.T) {
	g := NewWithT(t)
	const hostile = "/a?b='\"$(reboot)\n#: {"
	w := brokenDay(t, "one-node").Trial.Workload
	w.Path, w.HasPreStop, w.SleepSeconds, w.GraceSeconds = hostile, true, 0, 5
	w.TiedBy = []string{byNodeName, byNodeSelector, byNodeAffinity, byPodAffinity}
	deployment, err := sigsyaml.YAMLToJSON([]byte(`spec: {strategy: {type: Recreate}, template: {spec: {
  nodeName: a, nodeSelector: {kubernetes.io/hostname: a, pool: b}, affinity: {podAffinity: {}, nodeAffinity: {}},
  containers: [{name: proxy}, {name: web, image: i, lifecycle: {preStop: {exec: {command: [sleep, "1"]}}}}]}}}`))
	g.Expect(err).To(Succeed())
	all := []patch{w.addReplica(), w.rollGradually(), w.spread(), w.addReadinessProbe(), w.waitBeforeStopping()}
	for _, p := range all {
		printed, err := command.New("sh", "-c", `kubectl() { printf '%s\n' "$@"; }; `+p.command()).Run(t.Context())
		g.Expect(err).To(Succeed())
		words := strings.Split(printed, "\n")
		g.Expect(words[:len(words)-1]).To(Equal(strings.Fields("patch deployment web -n shop -p")))
		deployment, err = strategicpatch.StrategicMergePatch(deployment, []byte(words[len(words)-1]), appsv1.Deployment{})
		g.Expect(err).To(Succeed())
	}
	var patched appsv1.Deployment
	g.Expect(sigsyaml.UnmarshalStrict(deployment, &patched)).To(Succeed())
	spec := patched.Spec.Template.Spec
	web := spec.Containers[slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Image == "i" })]
	g.Expect(tiesOf(spec)).To(BeEmpty())
	g.Expect(spec.NodeSelector).To(HaveKey("pool"))
	g.Expect(stopsAllAtOnce(patched.Spec.Strategy, 1)).To(BeFalse())
	g.Expect(web.ReadinessProbe.HTTPGet.Path).To(Equal(hostile))
	g.Expect(*web.Lifecycle.PreStop).To(Equal(corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 5}}))
	g.Expect(*spec.TerminationGracePeriodSeconds).To(BeNumerically(">", 5))
}
