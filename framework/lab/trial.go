package lab

import (
	"context"

	"github.com/haruspex/haruspex/internal/session"
)

// Trial calls act and returns its result. It marks the step of an observation that tries the claim, so call it once.
// A call inside another only runs its step.
//
// A short fault of `run --under` strikes just before that step. A claim that marks none is inconclusive under one.
func Trial[R any](ctx context.Context, act func() R) R {
	var result R
	session.AroundTrial(ctx, func() { result = act() })
	return result
}
