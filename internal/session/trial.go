package session

import "context"

type trialKey struct{}

// WithTrialHook returns a context in which hook is handed the claim's trial, and must call it.
func WithTrialHook(ctx context.Context, hook func(trial func())) context.Context {
	return context.WithValue(ctx, trialKey{}, hook)
}

// AroundTrial calls trial, through the context's hook if it has one.
func AroundTrial(ctx context.Context, trial func()) {
	hook, found := ctx.Value(trialKey{}).(func(func()))
	if !found {
		trial()
		return
	}
	hook(trial)
}
