package resilience

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/reports"
)

// The titles of the causes.
const (
	oneReplica     = "one replica"
	oneNode        = "all replicas on one node"
	noBudget       = "no disruption budget"
	laxBudget      = "a budget that protects no replica"
	blockingBudget = "a budget that blocks every drain"
	noProbe        = "no readiness probe"
	stoppingPod    = "requests sent to a pod that is stopping"
	allAtOnce      = "a rollout that stops every pod at once"
)

// abruptStopSeconds is about what the kubelet takes to report a pod that ends as soon as it is told to.
const abruptStopSeconds = 3

// cause explains a missed objective.
type cause struct {
	title, why string
	fix        patch
}

// causesOf names a cause only if both the workload's settings and what was seen point to it.
func (d day) causesOf(p period) []cause {
	w := d.Workload
	if w == nil || !slices.ContainsFunc(d.scores(p), score.isMissed) {
		return nil
	}
	causes := slices.Concat(w.capacityCauses(p), w.budgetCauses(p))
	if p.FailedAfterReady > 0 && !w.HasReadinessProbe {
		causes = append(causes, cause{noProbe, fmt.Sprintf(
			"requests failed once a new pod was ready, and its container %s has no readiness probe", w.Container),
			w.addReadinessProbe()})
	}
	if w.stopsTooSoon(p, len(causes) > 0) {
		causes = append(causes, w.stoppingCause(p))
	}
	return causes
}

// stopsTooSoon is wary: in a rollout an old pod stops just as a new one starts, and either may be the one that fails.
func (w *workload) stopsTooSoon(p period, hasOtherCause bool) bool {
	switch {
	case p.FailedWhileStopping == 0 || !slices.Contains(apiFaults, p.Fault):
		return false
	case !w.HasPreStop && p.QuickestStopSeconds < abruptStopSeconds:
		return true
	case hasOtherCause || 10*p.FailedWhileStopping < 9*p.Failed:
		return false
	default:
		return w.SleepSeconds > 0 || p.FailedAfterReady < p.FailedWhileStopping
	}
}

func (w *workload) capacityCauses(p period) []cause {
	strikesNode := p.Fault == drain || slices.Contains(nodeFaults, p.Fault)
	lostAll := p.FewestReady == 0 || p.Fault == chaos.ContainerKill // the kubelet may restart it between two readings
	couldNotMove := p.Stuck != "" && !p.Blocked
	switch {
	case !slices.Contains(apiFaults, p.Fault) && !slices.Contains(nativeFaults, p.Fault): // more pods need it just as much
		return nil
	case p.Fault == rollout && w.StopsAllAtOnce && p.FewestReady == 0:
		why := "no pod was ready, because its strategy stops the old ones first"
		if w.HasStorage {
			return []cause{{allAtOnce, why + ". Change that only if two pods can share its volumes", w.noPatch()}}
		}
		return []cause{{allAtOnce, why, w.rollGradually()}}
	case p.Replicas == 1 && (lostAll || strikesNode || p.Blocked):
		return []cause{{oneReplica, "no other pod could take over", w.addReplica()}}
	case p.Replicas > 1 && p.Nodes == 1 && strikesNode && (p.Fault != drain || lostAll || couldNotMove):
		why := fmt.Sprintf("all %d pods were on the node that was struck", p.Replicas)
		if w.SpreadsOverNodes && len(w.TiedBy) == 0 {
			why += ". Its spread constraint places only new pods, so restart the workload once other nodes have room"
			return []cause{{oneNode, why, w.noPatch()}}
		}
		return []cause{{oneNode, why, w.spread()}}
	default:
		return nil
	}
}

func (w *workload) budgetCauses(p period) (causes []cause) {
	drainedAll := p.Fault == drain && p.FewestReady == 0
	if drainedAll && len(p.Budgets) == 0 {
		const why = "no pod stayed ready, because no PodDisruptionBudget held evictions back"
		return []cause{{noBudget, why, w.addBudget()}}
	}
	for i, b := range p.Budgets {
		switch {
		case p.Blocked && i > 0:
			causes = append(causes, cause{blockingBudget, "the API server evicts no pod that has two budgets", w.remove(b)})
		case p.Blocked && b.Allows == 0 && b.AllHealthy:
			causes = append(causes, cause{blockingBudget, "it allows no eviction while all its pods are ready", w.allowOne(b)})
		case drainedAll && p.Replicas > 1 && b.Allows >= p.Replicas:
			causes = append(causes, cause{laxBudget, "it let every pod be evicted at once", w.allowOne(b)})
		}
	}
	return causes
}

func (w *workload) stoppingCause(p period) cause {
	why := "requests failed while a pod stopped, because it closed its port before the proxies had dropped it"
	switch {
	case p.Fault == podKill && w.HasPreStop:
		why += ". A kill cuts its preStop hook short, so the program must also go on serving for a second after SIGTERM"
		return cause{stoppingPod, why, w.noPatch()}
	case w.HasPreStop && w.SleepSeconds == 0:
		why += ". The patch replaces its preStop hook; if that does more than wait, add the wait to it instead"
	}
	return cause{stoppingPod, why, w.waitBeforeStopping()}
}

func titlesOf(causes []cause) string {
	var titles []string
	for _, c := range causes {
		titles = append(titles, c.title)
	}
	return strings.Join(slices.Compact(titles), "; ")
}

// explanation is a cause, with the faults under which it showed.
type explanation struct {
	cause
	faults []string
}

func (d day) explanations() (all []explanation) {
	for _, p := range d.Periods {
		for _, c := range d.causesOf(p) {
			i := slices.IndexFunc(all, func(e explanation) bool { return e.title == c.title && e.fix.object == c.fix.object })
			if i < 0 {
				i, all = len(all), append(all, explanation{cause: c})
			}
			all[i].faults = append(all[i].faults, p.Fault)
		}
	}
	return all
}

func (e explanation) result() reports.ObjectResult {
	return reports.ObjectResult{
		Object: e.fix.object, Part: e.title, Outcome: reports.ObjectFailed, Diff: e.fix.diff(),
		Message: fmt.Sprintf("under %s, %s%s", strings.Join(e.faults, " and "), e.why, e.fix.advice()),
	}
}
