package gateway

import (
	"net/http"
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

func answers(counts map[string]int) func(*split) {
	return func(s *split) {
		s.Replies = nil
		for backend, count := range counts {
			s.Replies = append(s.Replies, traffic.Reply{Status: http.StatusOK, Backend: backend, Count: count})
		}
	}
}

func TestWeightedSplit(t *testing.T) {
	r := claimtest.Recorded(t, weightedSplit)
	r.RefutedWhen("the canary gets 13%", answers(map[string]int{"stable": 10440, "canary": 1560}))
	r.RefutedWhen("the canary gets nothing", answers(map[string]int{"stable": 12000}))
	r.RefutedWhen("weight 0 gets one request", answers(map[string]int{"stable": 10799, "canary": 1200, "retired": 1}))
	r.InconclusiveWhen("there are too few requests", func(trial, _ *split) {
		answers(map[string]int{"stable": 90, "canary": 10})(trial)
	})
	r.InconclusiveWhen("some fail", func(trial, _ *split) {
		trial.Replies = append(trial.Replies, traffic.Reply{Status: http.StatusBadGateway, Count: 1})
	})
}

func TestGRPCRouting(t *testing.T) {
	r := claimtest.Recorded(t, grpcRouting)
	r.RefutedWhen("the method is ignored", func(e *[]traffic.Called) {
		(*e)[3].Backends = []string{"unary", "unary", "unary"}
	})
	r.RefutedWhen("a stream is buffered", func(e *[]traffic.Called) { (*e)[1] = traffic.Called{Code: "DeadlineExceeded"} })
	r.RefutedWhen("a service is matched by its prefix", func(e *[]traffic.Called) { (*e)[5] = (*e)[0] })
	r.InconclusiveWhen("the backend itself lacks the method", func(trial, control *[]traffic.Called) {
		(*control)[4] = (*trial)[4]
	})
}

func TestCrossNamespaceNeedsGrant(t *testing.T) {
	r := claimtest.Recorded(t, crossNamespaceNeedsGrant)
	for i := range 2 {
		r.RefutedWhen("one request gets through", func(e *[]reference) {
			(*e)[i].Replies = append((*e)[i].Replies, traffic.Reply{Status: http.StatusOK, Backend: "model", Count: 1})
		})
		r.RefutedWhen("it fails for another cause", func(e *[]reference) { (*e)[i].Reason = "BackendNotFound" })
	}
	r.InconclusiveWhen("a grant does not help", func(trial, control *[]reference) { (*control)[0] = (*trial)[0] })
}

func TestMigrationIsEquivalent(t *testing.T) {
	r := claimtest.Recorded(t, migrationIsEquivalent)
	r.RefutedWhen("another backend answers", func(e *comparison) { e.Pairs[0].Gateway[0].Backend = "other" })
	r.RefutedWhen("the path is rewritten", func(e *comparison) { e.Pairs[0].Gateway[0].Saw += "/" })
	r.RefutedWhen("some requests go elsewhere", func(e *comparison) {
		e.Pairs[0].Gateway = append(e.Pairs[0].Gateway, traffic.Reply{Status: http.StatusOK})
	})
	r.InconclusiveWhen("neither side serves anything", func(trial, _ *comparison) {
		for i := range trial.Pairs {
			trial.Pairs[i].Ingress = []traffic.Reply{{Status: http.StatusNotFound}}
			trial.Pairs[i].Gateway = trial.Pairs[i].Ingress
		}
	})
	r.InconclusiveWhen("a side does not answer", func(trial, _ *comparison) {
		trial.Pairs[1].Gateway[0] = traffic.Reply{}
	})
}
