package lab

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/wire"
	"github.com/haruspex/haruspex/internal/timescale"
)

// Exchange implements probe.Target.
func (p *Pod) Exchange(ctx context.Context, op string, request, reply any) {
	p.Container(ProbeContainer).Exchange(ctx, op, request, reply)
}

// Container is another of the pod's containers that runs the probe image.
func (p *Pod) Container(name string) probe.Target { return container{pod: p, name: name} }

// Program is another program of the probe image, in the first container. Only the claim's time-out bounds its answers.
func (p *Pod) Program(path string) probe.Target {
	return container{pod: p, name: ProbeContainer, program: path}
}

// Run runs a program that must succeed, in a container of any image. It is for sabotages.
func (p *Pod) Run(ctx context.Context, name, program string, arguments ...string) {
	in := container{pod: p, name: name, program: program}
	Check(in.exec(ctx, nil, io.Discard, arguments...), "running "+program+" in "+p.Name)
}

// Conversation is the pod as a target for many questions in a row. They share one exec, which costs
// more than most answers do. While it lasts, the pod has one more process.
func (p *Pod) Conversation() probe.Target { return p.conversing(nil) }

// conversing uses one exec for each question on the user's own cluster, so that its audit log shows them all.
func (p *Pod) conversing(onNode *probe.OnNode) probe.Target {
	return container{pod: p, name: ProbeContainer, onNode: onNode, converses: !p.lab.OnExistingCluster()}
}

type container struct {
	pod       *Pod
	name      string
	program   string
	onNode    *probe.OnNode
	converses bool
}

func (c container) Exchange(ctx context.Context, op string, request, reply any) {
	c.pod.Running(ctx)
	doing := fmt.Sprintf("asking the probe in %s to %s", c.pod.Name, op)
	message := JSON(wire.Message{Op: op, Request: JSON(request), OnNode: c.onNode})
	if c.program == "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timescale.Stretch(execWithin))
		defer cancel()
	}
	output, err := c.send(ctx, message)
	Check(err, doing)
	Check(decodeResponse(output, reply), doing)
}

func (c container) send(ctx context.Context, message []byte) ([]byte, error) {
	if c.converses {
		return c.pod.line.ask(ctx, message, func(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
			return c.exec(ctx, stdin, stdout, wire.Converse, timescale.Stretch(execWithin).String())
		})
	}
	var output bytes.Buffer
	if err := c.exec(ctx, nil, &output, wire.Do, string(message)); err != nil {
		return nil, err
	}
	return output.Bytes(), nil
}

// Arguments make the probe answer one request and exit, as a container's first and only act.
func Arguments[R any](request probe.Request[R]) []string {
	return []string{wire.Do, string(JSON(wire.Message{Op: string(request.Op()), Request: JSON(request)}))}
}

// Reply reads the answer of a container that was given Arguments and has ended.
func Reply[R any](ctx context.Context, p *Pod, container string) R {
	var reply R
	Check(decodeResponse(p.Log(ctx, container), &reply), "reading the answer of "+container)
	return reply
}

// decodeResponse takes only a whole reply, so a stream that broke is never a finished probe.
func decodeResponse(output []byte, reply any) error {
	var response wire.Response
	if err := json.Unmarshal(output, &response); err != nil {
		return fmt.Errorf("the answer %q is cut short or garbled: %w", output, err)
	}
	if response.Error != "" {
		return errors.New(response.Error)
	}
	return json.Unmarshal(response.Reply, reply)
}

func (c container) exec(ctx context.Context, stdin io.Reader, stdout io.Writer, arguments ...string) error {
	p, command := c.pod, append([]string{cmp.Or(c.program, probe.Program)}, arguments...)
	options := &corev1.PodExecOptions{Container: c.name, Command: command, Stdin: stdin != nil, Stdout: true, Stderr: true}
	target := p.lab.Client.CoreV1().RESTClient().Post().
		Namespace(p.Namespace).Resource("pods").Name(p.Name).SubResource("exec").
		VersionedParams(options, scheme.ParameterCodec).URL()
	executor, err := newExecutor(p.lab.Framework.ClientConfig(), target)
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	streams := remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: &stderr}
	if err := executor.StreamWithContext(ctx, streams); err != nil {
		return fmt.Errorf("%w %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}

// newExecutor falls back to SPDY as kubectl does: only where a proxy refuses the WebSocket, so before anything has run.
func newExecutor(config *rest.Config, target *url.URL) (remotecommand.Executor, error) {
	webSocket, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, target.String())
	if err != nil {
		return nil, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, target)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(webSocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}
