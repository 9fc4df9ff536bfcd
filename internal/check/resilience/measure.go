package resilience

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/internal/protocol/steady"
)

// This file turns the requests and the readings of the pods into evidence.

// noticedWithin allows for the tracker's polling, and for a proxy that is behind.
const noticedWithin = time.Second

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }
func inSeconds(d time.Duration) float64   { return float64(d.Milliseconds()) / 1000 }
func milliseconds(d time.Duration) float64 {
	return float64(d.Round(100*time.Microsecond).Microseconds()) / 1000
}

// between goes by when requests ended, so one that a fault cuts off counts for that fault.
func (r record) between(from, until time.Duration) []steady.Request {
	firstAfter := func(moment time.Duration) int {
		return sort.Search(len(r.requests), func(i int) bool { return r.requests[i].Ended >= moment })
	}
	return r.requests[firstAfter(from):firstAfter(max(from, until))]
}

func (r record) failedBetween(from, until time.Duration) (failed int) {
	for _, request := range r.between(from, until) {
		if request.Failure != "" {
			failed++
		}
	}
	return failed
}

// tolerance says when a service counts as recovered.
type tolerance struct {
	errorsPercent float64
	// calmFor is how long it must have been well.
	calmFor time.Duration
}

// isWell reports whether requests succeeded in the second before a moment. One stray failure does not count.
func (r record) isWell(moment time.Duration, t tolerance) bool {
	from := moment - max(time.Second, 2*r.interval)
	all, failed := len(r.between(from, moment)), r.failedBetween(from, moment)
	return failed < all && float64(failed) <= max(1, t.errorsPercent/100*float64(all))
}

func (e *episode) measure(r record, readings []reading, t tolerance) {
	requests := r.between(e.from.Sub(r.origin), e.until.Sub(r.origin))
	e.countRequests(r, requests)
	if e.Fault == "" {
		return
	}
	e.RecoverySeconds = inSeconds(max(0, e.wellSince(r, readings, t).Sub(e.lifted)))
	e.placeFailures(r, requests, readings)
}

// countRequests measures an outage from one success to the next, by when they ended. A request that hangs through
// an outage and then succeeds does not shorten it.
func (e *episode) countRequests(r record, requests []steady.Request) {
	var latencies []time.Duration
	var outage, pause time.Duration
	answered := e.from.Sub(r.origin)
	for _, request := range requests {
		pause = max(pause, request.Late)
		if request.Failure != "" {
			e.countFailure(request.Failure)
			continue
		}
		latencies = append(latencies, request.Ended-request.Sent)
		outage, answered = max(outage, request.Ended-answered), request.Ended
	}
	outage = max(outage, e.until.Sub(r.origin)-answered)
	e.Requests, e.OutageSeconds, e.PauseSeconds = len(requests), inSeconds(max(0, outage-r.interval)), inSeconds(pause)
	if slices.Sort(latencies); len(latencies) > 0 {
		e.LatencyMs = milliseconds(latencies[(len(latencies)*99+99)/100-1])
	}
	slices.SortStableFunc(e.Failures, func(a, b failure) int { return cmp.Compare(b.Count, a.Count) })
}

func (p *period) countFailure(cause string) {
	i := slices.IndexFunc(p.Failures, func(f failure) bool { return f.Cause == cause })
	if i < 0 {
		i, p.Failures = len(p.Failures), append(p.Failures, failure{Cause: cause})
	}
	p.Failures[i].Count++
	p.Failed++
}

// wellSince is when the workload was last short of a ready pod, or else when the failures that followed ended.
func (e *episode) wellSince(r record, readings []reading, t tolerance) time.Time {
	since := e.lifted
	for _, one := range readings {
		if one.at.After(since) && one.at.Before(e.until) && len(one.serving) < one.wanted {
			since = one.at
		}
	}
	for _, request := range r.between(since.Sub(r.origin), e.until.Sub(r.origin)) {
		ended := r.origin.Add(request.Ended)
		if ended.Sub(since) > t.calmFor+r.interval {
			break
		}
		if request.Failure != "" && !r.isWell(request.Ended+1, t) {
			since = ended
		}
	}
	return since
}

// stop is the time in which a pod was stopping.
type stop struct{ began, lastSeen time.Time }

// placeFailures notes what the pods were doing when requests failed.
func (e *episode) placeFailures(r record, requests []steady.Request, readings []reading) {
	start := max(0, sort.Search(len(readings), func(i int) bool { return readings[i].at.After(e.from) })-1)
	readings = slices.DeleteFunc(slices.Clone(readings[start:]), func(one reading) bool { return one.at.After(e.until) })
	if len(readings) == 0 {
		return
	}
	var firstNewlyReady time.Time
	stops := map[types.UID]stop{}
	e.FewestReady = len(readings[0].serving)
	for i, one := range readings {
		e.FewestReady = min(e.FewestReady, len(one.serving))
		isNew := func(pod types.UID) bool { return i > 0 && !slices.Contains(readings[i-1].serving, pod) }
		if firstNewlyReady.IsZero() && slices.ContainsFunc(one.serving, isNew) {
			firstNewlyReady = one.at
		}
		for _, pod := range one.stopping {
			stops[pod] = stop{began: cmp.Or(stops[pod].began, one.at), lastSeen: one.at}
		}
	}
	for _, stop := range stops {
		took := inSeconds(stop.lastSeen.Sub(stop.began) + pollEvery)
		e.QuickestStopSeconds = min(cmp.Or(e.QuickestStopSeconds, math.Inf(1)), took)
	}
	for _, request := range requests {
		sent := r.origin.Add(request.Sent)
		if request.Failure == "" || len(readingAt(readings, sent).serving) == 0 {
			continue
		}
		if !firstNewlyReady.IsZero() && sent.After(firstNewlyReady.Add(-pollEvery)) {
			e.FailedAfterReady++
		}
		for _, stop := range stops {
			if sent.After(stop.began.Add(e.servesOnFor-noticedWithin)) && sent.Before(stop.lastSeen.Add(noticedWithin)) {
				e.FailedWhileStopping++
				break
			}
		}
	}
}

// readingAt returns the first reading that shows a moment, or else the last.
func readingAt(readings []reading, moment time.Time) reading {
	i := sort.Search(len(readings), func(i int) bool { return !readings[i].at.Before(moment) })
	return readings[min(i, len(readings)-1)]
}

// timelineOf starts with the period that has no fault.
func timelineOf(r record, readings []reading, played []episode) *timeline {
	start := played[0].from
	length := int(played[len(played)-1].until.Sub(start) / time.Second)
	t := &timeline{
		Faults: []span{}, Sent: make([]int, length), Failed: make([]int, length),
		SlowestMs: make([]float64, length), ReadyPods: make([]int, length),
	}
	for _, e := range played[1:] {
		if e.Untried == "" {
			t.Faults = append(t.Faults, span{e.Fault, inSeconds(e.from.Sub(start)), inSeconds(e.lifted.Sub(start))})
		}
	}
	secondOf := func(moment time.Time) (int, bool) {
		second := int(moment.Sub(start) / time.Second)
		return second, !moment.Before(start) && second < length
	}
	for _, request := range r.requests {
		second, within := secondOf(r.origin.Add(request.Sent))
		if !within {
			continue
		}
		if t.Sent[second]++; request.Failure != "" {
			t.Failed[second]++
		} else {
			t.SlowestMs[second] = max(t.SlowestMs[second], milliseconds(request.Ended-request.Sent))
		}
	}
	for second := range length {
		t.ReadyPods[second] = len(readingAt(readings, start.Add(time.Duration(second)*time.Second)).serving)
	}
	for _, one := range readings {
		if second, within := secondOf(one.at); within {
			t.ReadyPods[second] = min(t.ReadyPods[second], len(one.serving))
		}
	}
	return t
}
