package throwaway

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/haruspex/haruspex/framework/lab"
)

// forward returns an address on this machine's loopback that leads to the API server until the claim ends.
func (c *ControlPlane) forward(ctx context.Context) string {
	const doing = "forwarding a port to the throwaway API server"
	target := c.lab.Client.CoreV1().RESTClient().Post().Namespace(c.Pod.Namespace).Resource("pods").Name(c.Pod.Name).
		SubResource("portforward").URL()
	webSocket, err := portforward.NewSPDYOverWebsocketDialer(target, c.lab.Framework.ClientConfig())
	lab.Check(err, doing)
	transport, upgrader, err := spdy.RoundTripperFor(c.lab.Framework.ClientConfig())
	lab.Check(err, doing)
	fallback := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, target)
	dialer := portforward.NewFallbackDialer(webSocket, fallback, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	stop, ready, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddresses(dialer, []string{"127.0.0.1"},
		[]string{fmt.Sprint("0:", apiServerPort)}, stop, ready, io.Discard, io.Discard)
	lab.Check(err, doing)
	lab.Undo(func(context.Context) { close(stop) })
	go func() { ended <- forwarder.ForwardPorts() }()
	select {
	case <-ready:
	case err := <-ended:
		lab.Abandon("%s: %v", doing, err)
	case <-ctx.Done():
		lab.Check(ctx.Err(), doing)
	}
	ports, err := forwarder.GetPorts()
	lab.Check(err, doing)
	return fmt.Sprint("127.0.0.1:", ports[0].Local)
}
