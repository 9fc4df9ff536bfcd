package session

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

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

type podKey struct{}

// WithPodHook returns a context in which hook is shown each pod that the claim has waited for, before it goes on.
func WithPodHook(ctx context.Context, hook func(*corev1.Pod)) context.Context {
	return context.WithValue(ctx, podKey{}, hook)
}

// BeforeUsing shows a pod to the context's hook, if it has one.
func BeforeUsing(ctx context.Context, p *corev1.Pod) {
	if hook, found := ctx.Value(podKey{}).(func(*corev1.Pod)); found {
		hook(p)
	}
}
