// Package wasm holds the claims about WASI modules that run as pods. docs/wasm.md gives the method.
package wasm

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

var needsRuntime = []need.Need{need.WasmRuntime, need.WasmProbe}

func inWasmRuntime(p *corev1.Pod) { p.Spec.RuntimeClassName = new(need.WasmRuntimeClass()) }

// start creates a pod in which a program of the Wasm probe's image answers one request.
func start[R any](
	ctx context.Context, l *lab.Lab, program string, request probe.Request[R], options ...pod.Option,
) *lab.Pod {
	command := func(p *corev1.Pod) { p.Spec.Containers[0].Command = []string{program} }
	own := []pod.Option{l.Running(need.WasmProbe), command, pod.Doing(lab.Arguments(request))}
	return l.Pod(ctx, slices.Concat(own, options)...)
}

// ask runs a module in a pod of its own, since nothing can be executed in such a pod once it has started.
func ask[R any](ctx context.Context, l *lab.Lab, module string, request probe.Request[R], options ...pod.Option) R {
	p := start(ctx, l, module, request, append([]pod.Option{inWasmRuntime}, options...)...)
	if ended := p.Ended(ctx); ended.ExitCode != 0 {
		lab.Abandon("the module %s ended with status %d: %s", module, ended.ExitCode, ended.Reason)
	}
	return lab.Reply[R](ctx, p, lab.ProbeContainer)
}
