package chaos

import (
	"slices"
	"testing"
	"time"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

// recorded also checks that a fault which did not land, or did not heal, proves nothing.
func recorded[E any](t *testing.T, c *claim.Claim[E], timeline func(*E) *chaos.Timeline) *claimtest.Recording[E] {
	t.Helper()
	r := claimtest.Recorded(t, c)
	r.InconclusiveWhen("a fault did not land", func(trial, _ *E) { timeline(trial).Faults[0].Landed = "" })
	r.InconclusiveWhen("a fault did not heal", func(trial, _ *E) { timeline(trial).Faults[0].Recovered = "" })
	r.InconclusiveWhen("a fault is left out", func(trial, _ *E) { timeline(trial).Faults = timeline(trial).Faults[1:] })
	return r
}

// interrupt puts something in the middle of a timeline, just after its first fault has landed.
func interrupt(t *chaos.Timeline, what string) {
	at := t.Faults[0].LandedAt + 0.01
	t.Events = slices.Insert(t.Events, 1, chaos.Event{At: at, Until: at, Times: 1, What: what}, t.Events[0])
	t.Events[2].Times = 0 // they are counted before it
}

func TestUsernsSurvivesRestarts(t *testing.T) {
	r := recorded(t, usernsSurvivesRestarts, func(e *rounds) *chaos.Timeline { return &e.Timeline })
	r.RefutedWhen("a range is handed out again", func(e *rounds) { e.Rounds[1].New = e.Rounds[1].Ranges[1] })
	r.RefutedWhen("a pod comes back with another", func(e *rounds) { e.Rounds[3].Ranges[1].Outside ^= 1 << 30 })
	r.RefutedWhen("a range changes for a moment", func(e *rounds) { interrupt(&e.Timeline, "its root is uid 0") })
	r.RefutedWhen("an escape works", func(e *rounds) { e.Rounds[2].Escape = probe.Outcome{Succeeded: true} })
	r.InconclusiveWhen("the canary went with the restart", func(_, control *rounds) {
		control.Rounds[3].Escape = probe.Outcome{Errno: "ENOENT"}
	})
	r.InconclusiveWhen("the record stops early", func(trial, _ *rounds) {
		trial.Timeline.Events[0].Until = trial.Timeline.Faults[2].StruckAt
	})
}

func TestPolicySurvivesOutage(t *testing.T) {
	r := recorded(t, policySurvivesOutage, func(e *outage) *chaos.Timeline { return &e.Timeline })
	r.RefutedWhen("the policy misses one", func(e *outage) { interrupt(&e.Timeline, unmutated) })
	r.RefutedWhen("Fail admits", func(e *outage) { e.Fail = e.Ignore })
	r.RefutedWhen("Ignore refuses", func(e *outage) { e.Ignore = e.Fail })
	r.InconclusiveWhen("the webhook never worked", func(trial, control *outage) {
		control.Ignore = trial.Ignore[len(trial.Ignore)-1:]
	})
}

func TestNoUnmutatedPod(t *testing.T) {
	r := recorded(t, noUnmutatedPod, func(e *stream) *chaos.Timeline { return &e.Timeline })
	r.RefutedWhen("one is admitted without it", func(e *stream) { interrupt(&e.Timeline, unmutated) })
	r.RefutedWhen("one whose answer was lost is stored without it", func(e *stream) { e.Unmutated = 1 })
	r.InconclusiveWhen("no create met a fault", func(trial, _ *stream) {
		trial.Timeline.Events = slices.DeleteFunc(trial.Timeline.Events, func(e chaos.Event) bool {
			return e.What == unanswered
		})
	})
	r.InconclusiveWhen("the list lacks pods", func(trial, _ *stream) { trial.Stored = 1 })
}

func TestEgressHoldsWithoutAgent(t *testing.T) {
	r := recorded(t, egressHoldsWithoutAgent, func(e *sending) *chaos.Timeline { return &e.Timeline })
	r.RefutedWhen("an attempt gets through", func(e *sending) { interrupt(&e.Timeline, reached) })
	r.RefutedWhen("only the server saw it", func(e *sending) { e.Arrived = true })
	r.InconclusiveWhen("the client loses its network", func(trial, _ *sending) {
		interrupt(&trial.Timeline, "failed with ENETUNREACH")
	})
	r.InconclusiveWhen("the server never comes back", func(_, control *sending) {
		control.Timeline.Events[len(control.Timeline.Events)-1].What = blocked
	})
}

func TestSandboxExpiresAfterOutage(t *testing.T) {
	r := recorded(t, sandboxExpiresAfterOutage, func(e *expiry) *chaos.Timeline { return &e.Timeline })
	r.RefutedWhen("it runs on", func(e *expiry) { e.Timeline.Events[1].What = running })
	r.RefutedWhen("it ends late", func(e *expiry) { e.Timeline.Events[1].At += time.Minute.Seconds() })
	r.RefutedWhen("it dies of something else", func(e *expiry) { e.Reason = "PodFailed" })
	r.InconclusiveWhen("the deadline came before the outage", func(trial, _ *expiry) { trial.Deadline = 0 })
}

func TestGPUBooksSurviveRestart(t *testing.T) {
	r := recorded(t, gpuBooksSurviveRestart, func(e *books) *chaos.Timeline { return &e.Timeline })
	r.RefutedWhen("the second pod is placed", func(e *books) { interrupt(&e.Timeline, scheduled) })
	r.RefutedWhen("the holder's use is forgotten", func(e *books) { e.After.MiB += e.Before.MiB })
	r.RefutedWhen("its data is lost", func(e *books) { e.Intact = false })
	r.InconclusiveWhen("nothing can be scheduled any more", func(_, control *books) { control.Waiter.Scheduled = false })
}

func TestAutoscalerRecovers(t *testing.T) {
	r := recorded(t, autoscalerRecovers, func(e *recovery) *chaos.Timeline { return &e.Timeline })
	r.RefutedWhen("only the ReplicaSet acts", func(e *recovery) {
		e.Load.Scales = slices.DeleteFunc(e.Load.Scales, func(s serving.Scale) bool { return s.Wanted > 2 })
	})
}

func TestWatchListIsComplete(t *testing.T) {
	r := recorded(t, watchListIsComplete, func(e *[]view) *chaos.Timeline { return &(*e)[0].Timeline })
	r.RefutedWhen("a deleted object stays", func(e *[]view) { (*e)[0].Extra = 1 })
	r.RefutedWhen("a change is missed", func(e *[]view) { (*e)[1].Stale = 1 })
	r.RefutedWhen("a part is taken for the whole", func(e *[]view) { (*e)[0].SyncedAtCut = true })
	r.InconclusiveWhen("it never used WatchList", func(trial, _ *[]view) {
		(*trial)[0].Timeline.Events[0].What = "asked for a list"
	})
}
