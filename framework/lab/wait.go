package lab

import (
	"context"
	"errors"
	"time"

	"github.com/onsi/ginkgo/v2"
	"sigs.k8s.io/e2e-framework/klient/wait"

	"github.com/haruspex/haruspex/internal/timescale"
)

// Await polls until done returns true. An error or a time-out abandons the observation.
// what reads like "the pod to start".
func Await(ctx context.Context, what string, done func(ctx context.Context) (bool, error)) {
	ginkgo.GinkgoHelper()
	err := poll(ctx, waitWithin, done)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		Abandon("waited %s for %s", timescale.Stretch(waitWithin), what)
	}
	Check(err, "waiting for "+what)
}

// Within reports whether done returns true before limit has passed. It is for a
// trial in which never happening is the finding; an error still abandons the observation.
// --timeout-scale stretches limit.
func Within(ctx context.Context, limit time.Duration, doing string, done func(ctx context.Context) (bool, error)) bool {
	ginkgo.GinkgoHelper()
	return WithinExactly(ctx, timescale.Stretch(limit), doing, done)
}

// WithinExactly is Within for a limit that the claim itself states. Such a claim is Timed.
func WithinExactly(
	ctx context.Context, limit time.Duration, doing string, done func(ctx context.Context) (bool, error),
) bool {
	ginkgo.GinkgoHelper()
	deadline, happened := time.Now().Add(limit), false
	// The limit does not cancel the last call of done: that would be an error, and no finding.
	untilDeadline := func(ctx context.Context) (finished bool, err error) {
		happened, err = done(ctx)
		return happened || time.Now().After(deadline), err
	}
	Check(poll(ctx, 0, untilDeadline), doing)
	return happened
}

// poll calls done at once, and then again and again. A limit of zero leaves the deadline to ctx.
func poll(ctx context.Context, limit time.Duration, done func(ctx context.Context) (bool, error)) error {
	return wait.For(done, wait.WithContext(ctx), wait.WithImmediate(),
		wait.WithInterval(timescale.Stretch(pollEvery)), wait.WithTimeout(timescale.Stretch(limit)))
}
