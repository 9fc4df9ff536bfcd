package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/haruspex/haruspex/framework/probe"
)

func (p *Pod) exchange(ctx context.Context, container string, message probe.Message, request, reply any) {
	p.Running(ctx)
	doing := fmt.Sprintf("asking the probe in %s to %s", p.Name, message.Op)
	var err error
	message.Request, err = json.Marshal(request)
	Check(err, doing)
	encoded, err := json.Marshal(message)
	Check(err, doing)
	output, err := p.exec(ctx, container, probe.Program, probe.Do, string(encoded))
	Check(err, doing)
	Check(decodeResponse(output, reply), doing)
}

// decodeResponse takes only a whole reply, so a stream that broke is never a finished probe.
func decodeResponse(output []byte, reply any) error {
	var response probe.Response
	if err := json.Unmarshal(output, &response); err != nil {
		return fmt.Errorf("the answer %q is cut short or garbled: %w", output, err)
	}
	if response.Error != "" {
		return errors.New(response.Error)
	}
	return json.Unmarshal(response.Reply, reply)
}

func (p *Pod) exec(ctx context.Context, container string, command ...string) ([]byte, error) {
	options := &corev1.PodExecOptions{Container: container, Command: command, Stdout: true, Stderr: true}
	url := p.lab.Client.CoreV1().RESTClient().Post().
		Namespace(p.Namespace).Resource("pods").Name(p.Name).SubResource("exec").
		VersionedParams(options, scheme.ParameterCodec).URL()
	executor, err := remotecommand.NewWebSocketExecutor(p.lab.Framework.ClientConfig(), http.MethodGet, url.String())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, execWithin)
	defer cancel()
	var stdout, stderr bytes.Buffer
	if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr}); err != nil {
		return nil, fmt.Errorf("%w %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.Bytes(), nil
}
