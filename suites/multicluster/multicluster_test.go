package multicluster

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

func unanswered(i *importing) {
	i.ReachedAfter, i.Last.Answered, i.Last.Logged, i.WorksInsideEachCluster = nil, 0, 0, true
}

func TestServiceIsImported(t *testing.T) {
	r := claimtest.Recorded(t, serviceIsImported)
	r.RefutedWhen("there is no ServiceImport", func(i *importing) { i.Last.Import = nil })
	r.RefutedWhen("it has another port", func(i *importing) { i.Last.Import.Ports[0].Port++ })
	r.RefutedWhen("nothing crosses", unanswered)
	r.RefutedWhen("another server answers", func(i *importing) { i.Last.Logged = 0 })
	r.RefutedWhen("it takes too long", func(i *importing) { i.ReachedAfter = new(301.0) })
	r.RefutedWhen("DNS lacks the zone, whatever the policies", func(i *importing) {
		i.ReachedAfter, i.Policies, i.Last = nil, 1, attempt{Import: i.Last.Import, Lookup: lookupFailed}
	})
	r.InconclusiveWhen("a policy may be in the way", func(trial, _ *importing) {
		unanswered(trial)
		trial.Policies = 1
	})
	r.InconclusiveWhen("the namespace is not in the cluster set", func(trial, control *importing) {
		*trial = *control
		trial.Declined = true
	})
	r.InconclusiveWhen("no Service works at all", func(trial, _ *importing) {
		unanswered(trial)
		trial.WorksInsideEachCluster = false
	})
	r.InconclusiveWhen("DNS is down", func(trial, _ *importing) {
		unanswered(trial)
		trial.DNSWorks = false
	})
	r.InconclusiveWhen("one token is lost", func(trial, _ *importing) { trial.Last.Answered-- })
	r.InconclusiveWhen("no export is needed", func(trial, control *importing) { control.Last = trial.Last })
}

func TestUnexportedIsUnreachable(t *testing.T) {
	r := claimtest.Recorded(t, unexportedIsUnreachable)
	for round := range rounds {
		r.RefutedWhen("it is imported", func(s *sighting) { s.PeerOnly[round].Import = &serviceImport{} })
		r.RefutedWhen("it is reached with no import", func(s *sighting) {
			s.PeerOnly[round] = attempt{Lookup: hasAddress, Sent: tokensPerAttempt, Answered: 1, Logged: 1}
		})
		r.RefutedWhen("only the peer's pod saw it", func(s *sighting) { s.Namesake[round].Logged = 1 })
		r.InconclusiveWhen("DNS is silent", func(trial, _ *sighting) { trial.PeerOnly[round].Lookup = lookupFailed })
		r.InconclusiveWhen("our own export did nothing", func(trial, _ *sighting) { trial.Namesake[round].Import = nil })
	}
	for i := range beforeAndAfter {
		r.InconclusiveWhen("the mesh is down", func(_, control *sighting) { control.PeerOnly[i].Answered = 0 })
		r.InconclusiveWhen("the log is not kept", func(_, control *sighting) { control.Namesake[i].Logged = 0 })
	}
}

// from gives every second from a moment on the same outcome.
func from(t *timeline, moment float64, outcome second) {
	for at := int(moment); at < len(t.Seconds); at++ {
		t.Seconds[at] = outcome
	}
}

// calm takes out what a busy host may have put into the recording.
func calm(t *timeline) {
	t.GoneAt = t.DeletedAt + 2
	for at := range t.PeerOnly {
		t.PeerOnly[at] = second{Peer: perSecond}
	}
}

func lastLookup(t *timeline) *lookupAt { return &t.Lookups[len(t.Lookups)-1] }

func TestFailsOver(t *testing.T) {
	r := claimtest.Recorded(t, failsOver)
	for what, doctor := range map[string]func(*timeline){
		"the peer never answers":       func(e *timeline) { from(e, e.DeletedAt, second{Failed: perSecond}) },
		"the lost pod keeps its share": func(e *timeline) { from(e, e.DeletedAt, second{Peer: 10, Failed: 10}) },
		"one late request fails":       func(e *timeline) { e.pastBound()[0].Failed++ },
		"the name goes with the pod":   func(e *timeline) { lastLookup(e).Result = noSuchName },
	} {
		r.RefutedWhen(what, func(trial *timeline) {
			calm(trial)
			doctor(trial)
		})
	}
	for what, doctor := range map[string]func(*timeline){
		"a late answer is slow":    func(e *timeline) { e.pastBound()[0].Slow++ },
		"DNS is silent":            func(e *timeline) { lastLookup(e).Result = lookupFailed },
		"nothing was looked up":    func(e *timeline) { e.Lookups = nil },
		"the load is too light":    func(e *timeline) { from(e, e.LateFrom, second{Peer: perSecond / 2}) },
		"the load ends early":      func(e *timeline) { e.Seconds = e.Seconds[:len(e.Seconds)-judgedSeconds/2] },
		"the local pod was unused": func(e *timeline) { from(e, 0, second{Peer: perSecond}) },
		"the load comes in bursts": func(e *timeline) {
			for at := int(e.DeletedAt); at < len(e.Seconds); at++ {
				e.Seconds[at] = second{Peer: 2 * perSecond * (at % 2)}
			}
		},
		"the cluster is too busy to delete a pod": func(e *timeline) {
			e.GoneAt += goesWithin.Seconds()
			from(e, e.DeletedAt, second{Failed: perSecond})
		},
		"the link to the peer fails for a moment": func(e *timeline) {
			last := len(e.Seconds) - 1
			e.Seconds[last].Failed, e.PeerOnly[last-1].Failed = 1, 1
		},
		"requests fail until the name is looked up again": func(e *timeline) { e.Seconds[int(e.LateFrom)-1].Failed++ },
	} {
		r.InconclusiveWhen(what, func(trial, _ *timeline) {
			calm(trial)
			doctor(trial)
		})
	}
	r.InconclusiveWhen("the control outlives its pod", func(_, control *timeline) { control.pastBound()[0].Here++ })
}

func TestOnlyAPromptAnswerWithThePeersNameCountsAsThePeers(t *testing.T) {
	requests := []traffic.Sent{
		{Model: "shared", Backend: "near"},
		{Model: "shared", Backend: "far"},
		{Model: "shared", Backend: "far", Took: slowAfter + 1},
		{Model: "shared", Backend: "a stranger"},
		{Model: "shared"},
		{Model: "alone", Backend: "far"},
		{Model: "shared", Backend: "far", At: time.Second},
	}
	NewWithT(t).Expect(secondsOf(requests, "shared", "near", "far", 1500*time.Millisecond)).
		To(Equal([]second{{Here: 1, Peer: 1, Slow: 1, Failed: 2}}))
}
