package resilience

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/internal/protocol/steady"
)

const (
	interval, timeout = 10 * time.Millisecond, 2 * time.Second
	dayLength         = 30 * time.Second
)

var dawn = time.Unix(1e9, 0)

// simulate has a server answer each request. It returns when the request ends, and how it failed.
func simulate(server func(sent time.Duration) (time.Duration, string)) record {
	r := record{origin: dawn, through: dayLength, interval: interval}
	for sent := time.Duration(0); sent < dayLength; sent += interval {
		ended, failure := server(sent)
		r.requests = append(r.requests, steady.Request{Sent: sent, Ended: ended, Failure: failure})
	}
	slices.SortFunc(r.requests, func(a, b steady.Request) int { return cmp.Compare(a.Ended, b.Ended) })
	return r
}

func measured(r record, readings ...reading) period {
	e := episode{period: period{Fault: podKill}, from: dawn, lifted: dawn, until: dawn.Add(dayLength)}
	e.measure(r, readings, tolerance{0.1, timeout + calmFor})
	return e.period
}

func TestAnOutageIsMeasuredHoweverItFails(t *testing.T) {
	random := rand.New(rand.NewPCG(26, 0))
	for range 20 {
		from := time.Duration(random.Int64N(int64(15 * time.Second)))
		length := time.Duration(random.Int64N(int64(10 * time.Second)))
		until := from + length
		for name, duringOutage := range map[string]func(sent time.Duration) (time.Duration, string){
			"refused": func(sent time.Duration) (time.Duration, string) { return sent, "refused" },
			"dropped": func(sent time.Duration) (time.Duration, string) { return sent + timeout, "timed out" },
			"frozen": func(sent time.Duration) (time.Duration, string) {
				if sent+timeout < until {
					return sent + timeout, "timed out"
				}
				return until, ""
			},
		} {
			p := measured(simulate(func(sent time.Duration) (time.Duration, string) {
				if sent >= from && sent < until {
					return duringOutage(sent)
				}
				return sent + time.Millisecond, ""
			}))
			NewWithT(t).Expect(p.OutageSeconds).To(BeNumerically("~", length.Seconds(), 0.03), name)
		}
	}
}

func TestAnOutageThatNeverEndsCountsToTheEnd(t *testing.T) {
	p := measured(simulate(func(sent time.Duration) (time.Duration, string) {
		if sent >= 20*time.Second {
			return sent, "HTTP 503"
		}
		return sent, ""
	}))
	g := NewWithT(t)
	g.Expect(p.OutageSeconds).To(BeNumerically("~", 10, 0.03))
	g.Expect(p.Failures).To(Equal([]failure{{"HTTP 503", 1000}}))
}

func TestRecoveryWaitsForBothThePodsAndTheRequests(t *testing.T) {
	g := NewWithT(t)
	shortUntil := func(seconds int) (all []reading) {
		for second := range 30 {
			one := reading{at: dawn.Add(time.Duration(second) * time.Second), wanted: 2, serving: []types.UID{"a"}}
			if second > seconds {
				one.serving = append(one.serving, "b")
			}
			all = append(all, one)
		}
		return all
	}
	halfFailUntilTwelve := simulate(func(sent time.Duration) (time.Duration, string) {
		if sent <= 12*time.Second && sent%(2*interval) == 0 {
			return sent, "refused"
		}
		return sent, ""
	})
	early := measured(halfFailUntilTwelve, shortUntil(4)...)
	g.Expect(early.RecoverySeconds).To(Equal(12.0))
	g.Expect(early.OutageSeconds).To(Equal(0.01), "half the requests succeed")
	g.Expect(early.FailedAfterReady).To(BeNumerically("~", 7*50, 15))
	g.Expect(measured(halfFailUntilTwelve, shortUntil(20)...).RecoverySeconds).To(Equal(20.0))
}

func TestLateStrayFailuresAreNoSlowRecovery(t *testing.T) {
	p := measured(simulate(func(sent time.Duration) (time.Duration, string) {
		if sent >= 25*time.Second && sent < 25*time.Second+3*interval {
			return sent, "reset"
		}
		return sent, ""
	}))
	NewWithT(t).Expect(p).To(And(HaveField("Failed", 3), HaveField("RecoverySeconds", 0.0)))
}

func TestTheLoadIsGuarded(t *testing.T) {
	g := NewWithT(t)
	begin := func(failed int) (*load, steady.Batch) {
		batch := steady.Batch{Now: time.Hour, Total: failed}
		for range failed {
			batch.Requests = append(batch.Requests, steady.Request{Ended: time.Hour - time.Second, Failure: "refused"})
		}
		return &load{Load: steady.Load{PerSecond: 100}}, batch
	}
	cause := func(l *load) func() error {
		ctx, release := l.guard(t.Context(), new(10.0))
		t.Cleanup(release)
		return func() error { return context.Cause(ctx) }
	}
	soon := time.Now().Add(time.Minute) // so the record reaches beyond the test

	l, batch := begin(51)
	l.note(batch, soon, nil)
	g.Eventually(cause(l)).Should(MatchError(errAborted))

	l, batch = begin(50)
	l.note(batch, soon, nil)
	g.Consistently(cause(l)).Should(Succeed())

	l, batch = begin(0)
	batch.Total = 20
	l.note(batch, soon, nil)
	g.Eventually(cause(l)).Should(MatchError(ContainSubstring("a line is missing")))
}
