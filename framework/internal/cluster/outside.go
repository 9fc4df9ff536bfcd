package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/haruspex/haruspex/framework/internal/images"
	"github.com/haruspex/haruspex/framework/internal/session"
	"github.com/haruspex/haruspex/framework/probe"
)

// outsideLabel marks a container that is on a cluster's network and is not a node. Its value is the cluster's name.
const outsideLabel = "haruspex.dev/outside"

// StartOutside runs a canary in a plain container on the cluster's network. It only answers, and so sends
// nothing beyond that network. Delete removes it, if stop has not.
func (c *Cluster) StartOutside(ctx context.Context, image images.Image, port int) (address string, stop func() error, err error) {
	name := c.Name + "-outside-" + session.NewID()
	ctx = context.WithoutCancel(ctx) // or a daemon could finish starting it after stop has looked
	if err := c.loadIntoEngine(ctx, image); err != nil {
		return "", nil, err
	}
	stop = func() error { return c.remove(ctx, name) }
	if _, err := c.Engine.Run(ctx, "run", "--detach", "--name", name, "--label", outsideLabel+"="+c.Name, "--network", c.network(),
		"--pull=never", "--read-only", "--cap-drop=ALL", "--env", fmt.Sprintf("%s=%d %d", probe.PortsVariable, port, port+1),
		image.Tag, probe.Listen, name); err != nil {
		_ = stop() // there may be nothing to remove
		return "", nil, err
	}
	ip, err := c.Engine.Run(ctx, "container", "inspect", "--format", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", name)
	if err != nil {
		return "", nil, errors.Join(err, stop())
	}
	return net.JoinHostPort(ip, strconv.Itoa(port)), stop, nil
}
