package tuning

import (
	"net/http"
	"testing"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/throwaway"
)

func TestPublishedSettingsThatStopAComponent(t *testing.T) {
	for _, c := range []*claim.Claim[throwaway.Startup]{unknownGateStopsAPIServer, schedulerV1beta3IsGone} {
		r := claimtest.Recorded(t, c)
		r.RefutedWhen("it starts", func(e *throwaway.Startup) { *e = throwaway.Startup{Ready: true} })
		r.InconclusiveWhen("it dies of something else", func(trial, _ *throwaway.Startup) {
			trial.LastWords = "address already in use"
		})
		r.InconclusiveWhen("it never starts", func(_, control *throwaway.Startup) {
			*control = throwaway.Startup{ExitCode: 1}
		})
	}
}

func TestMostAllocatedPacks(t *testing.T) {
	r := claimtest.Recorded(t, mostAllocatedPacks)
	r.RefutedWhen("one pod goes elsewhere", func(e *placement) { *e = placement{busyNode: podsPlaced - 1, "idle-1": 1} })
	r.RefutedWhen("they pack onto an idle node", func(e *placement) { *e = placement{"idle-1": podsPlaced} })
	r.InconclusiveWhen("the default packs too", func(_, control *placement) { *control = placement{"idle-2": podsPlaced} })
}

func TestInflightLimits(t *testing.T) {
	r := claimtest.Recorded(t, inflightLimits)
	r.RefutedWhen("more run than the flags allow", func(e *concurrency) { e.Executing, e.Queued = 11, heldRequests-11 })
	r.RefutedWhen("none runs", func(e *concurrency) { e.Executing, e.Queued = 0, heldRequests })
	r.RefutedWhen("the page is cut", func(e *concurrency) { e.FirstPage = flagValue })
	r.InconclusiveWhen("requests were lost", func(trial, _ *concurrency) { trial.Created-- })
	r.InconclusiveWhen("the default queues too", func(_, control *concurrency) {
		control.Executing, control.Queued = heldRequests-1, 1
	})
}

func TestEtcdQuotaAndRequestSize(t *testing.T) {
	r := claimtest.Recorded(t, etcdQuotaAndRequestSize)
	accepted := lab.Answer{Status: http.StatusCreated}
	r.RefutedWhen("the larger request is still refused", func(e *storage) { e.OverEtcdDefault = e.LastFiller })
	r.RefutedWhen("the API server has no cap", func(e *storage) { e.OverServerCap = accepted })
	r.RefutedWhen("the quota is never reached", func(e *storage) { e.Stored, e.LastFiller = fillers, accepted })
	r.RefutedWhen("writes fail for another cause", func(e *storage) {
		e.LastFiller.Message = "etcdserver: request timed out"
	})
	r.InconclusiveWhen("the default fills up too", func(trial, control *storage) { control.Stored = trial.Stored })
	r.InconclusiveWhen("the default takes the larger request", func(_, control *storage) {
		control.OverEtcdDefault = accepted
	})
}
