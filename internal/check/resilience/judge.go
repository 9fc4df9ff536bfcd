package resilience

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/haruspex/haruspex/reports"
)

const (
	// fewestRequests is what it takes to tell anything, such as a 99th percentile.
	fewestRequests = 100
	// maxPauseSeconds is how long the load's own pod may stall. A longer stall could hide an outage, or cause errors.
	maxPauseSeconds = 0.5
	tooFew          = "; raise --rate or --period"
)

// score is how a period did on one objective.
type score struct {
	objective string
	outcome   reports.ObjectOutcome
	message   string
}

// met gives the limit and not the figure, so that `diff` shows a changed limit, and not every change of a figure.
func met(objective, format string, limit float64) score {
	return score{objective, reports.ObjectPassed, fmt.Sprintf(format, limit)}
}

func missed(objective, format string, args ...any) score {
	return score{objective, reports.ObjectFailed, fmt.Sprintf(format, args...)}
}

func unknown(objective, format string, args ...any) score {
	return score{objective, reports.ObjectIncomplete, fmt.Sprintf(format, args...)}
}

func (s score) isMissed() bool { return s.outcome == reports.ObjectFailed }

func (d day) scoreErrors(p period) score {
	const objective = "errors"
	limit, needed := d.Objectives.ErrorsPercent, fewestRequests
	if limit > 0 { // with fewer, one failure alone would be too many
		needed = max(needed, int(math.Ceil(100/limit)))
	}
	switch allowed := limit / 100 * float64(max(p.Requests, needed)); {
	case float64(p.Failed) > allowed+1e-9:
		var causes []string
		for _, f := range p.Failures {
			causes = append(causes, fmt.Sprint(f.Count, " ", f.Cause))
		}
		return missed(objective, "%d of %d requests failed (%s). That is %.2f%%, and the limit is %g%%",
			p.Failed, p.Requests, strings.Join(causes, ", "), p.errorsPercent(), limit)
	case p.Requests < needed:
		return unknown(objective, "%d requests are too few to tell, and it takes %d"+tooFew, p.Requests, needed)
	default:
		return met(objective, "at most %g%% of the requests failed", limit)
	}
}

func (p period) errorsPercent() float64 { return 100 * float64(p.Failed) / float64(max(1, p.Requests)) }

func (d day) scoreOutage(p period) score {
	const objective, requestsPerOutage = "outage", 4
	switch limit := d.Objectives.OutageSeconds; {
	case p.OutageSeconds-p.PauseSeconds > limit:
		return missed(objective, "no request succeeded for %.2f s, and the limit is %g s", p.OutageSeconds, limit)
	case p.OutageSeconds > limit:
		return unknown(objective, "no request succeeded for %.2f s, but the load's own pod stalled for %.2f s",
			p.OutageSeconds, p.PauseSeconds)
	case limit*float64(d.PerSecond) < requestsPerOutage:
		return unknown(objective, "%d requests a second are too few to time an outage of %g s; raise --rate",
			d.PerSecond, limit)
	default:
		return met(objective, "no outage was longer than %g s", limit)
	}
}

func (d day) scoreLatency(p period) score {
	const objective = "latency"
	switch limit, answered := d.Objectives.LatencyMs, p.Requests-p.Failed; {
	case answered < fewestRequests:
		return unknown(objective, "%d answers are too few to tell, and it takes %d", answered, fewestRequests)
	case p.LatencyMs-1000*p.PauseSeconds > limit:
		return missed(objective, "the 99th percentile was %g ms, and the limit is %g ms", p.LatencyMs, limit)
	case p.LatencyMs > limit:
		return unknown(objective, "the 99th percentile was %g ms, but the load's own pod stalled for %.2f s",
			p.LatencyMs, p.PauseSeconds)
	default:
		return met(objective, "99%% of the answers came within %g ms", limit)
	}
}

func (d day) scoreRecovery(p period) score {
	const objective = "recovery"
	switch limit := d.Objectives.RecoverySeconds; {
	case p.LacksRoom && !d.OnUsersCluster && !d.isTiedToOneNode(p):
		return unknown(objective, "a new pod found no node in Haruspex's cluster; give --kind-config with more workers")
	case p.Stuck != "":
		return missed(objective, "the fault could not finish: %s", p.Stuck)
	case !p.Recovered:
		return missed(objective, "it had not recovered after %g s", limit)
	case p.RecoverySeconds > limit:
		return missed(objective, "it took %.1f s to recover, and the limit is %g s", p.RecoverySeconds, limit)
	default:
		return met(objective, "it recovered within %g s", limit)
	}
}

func (d day) isTiedToOneNode(p period) bool {
	return p.Nodes == 1 && d.Workload != nil && len(d.Workload.TiedBy) > 0
}

// scores has one for each objective. An objective is met only under a fault that was seen to land.
func (d day) scores(p period) []score {
	all := []score{d.scoreErrors(p), d.scoreOutage(p), d.scoreLatency(p), d.scoreRecovery(p)}
	for i, s := range all {
		switch {
		case p.Untried != "":
			all[i] = unknown(s.objective, "not tried: %s", p.Untried)
		case p.Unfinished != "":
			all[i] = unknown(s.objective, "the fault could not be finished: %s", p.Unfinished)
		case p.PauseSeconds > maxPauseSeconds && p.Stuck == "" && s.objective != "outage":
			all[i] = unknown(s.objective, "the load's own pod stalled for %.2f s; its node is too busy", p.PauseSeconds)
		case s.outcome != reports.ObjectPassed:
		case p.Aborted:
			all[i] = unknown(s.objective, "the fault was undone, because %s", errAborted)
		case p.Fault != "" && p.Landed == "":
			all[i] = unknown(s.objective, "the fault did not take full effect")
		}
	}
	return all
}

// whyNotQuiet is nil if this is a control in which the service met its objectives.
func (d day) whyNotQuiet() error {
	if len(d.Periods) != 1 || d.Periods[0].Fault != "" {
		return errors.New("the control is not one period with no fault")
	}
	const requestObjectives = 3
	for _, s := range d.scores(d.Periods[0])[:requestObjectives] {
		if s.outcome != reports.ObjectPassed {
			return errors.New("with no fault, " + s.message)
		}
	}
	return nil
}

// results has an object for each objective under each fault, so that `diff` shows each one that was lost.
func (d day) results() (results []reports.ObjectResult) {
	for _, p := range d.Periods {
		results = append(results, d.resultsOf(p)...)
	}
	for _, e := range d.explanations() {
		results = append(results, e.result())
	}
	for _, g := range d.Gaps {
		results = append(results, g.result())
	}
	return results
}

func (d day) resultsOf(p period) (results []reports.ObjectResult) {
	object := d.Service
	if p.Fault == "" {
		return []reports.ObjectResult{{Object: object, Outcome: reports.ObjectIncomplete, Message: "it got no fault"}}
	}
	causes := d.causesOf(p)
	for _, s := range d.scores(p) {
		object.Name = fmt.Sprintf("%s under %s, %s", d.Service.Name, p.Fault, s.objective)
		if s.isMissed() && len(causes) > 0 {
			s.message += ". Likely cause: " + titlesOf(causes)
		}
		results = append(results, reports.ObjectResult{Object: object, Outcome: s.outcome, Message: s.message})
	}
	return results
}
