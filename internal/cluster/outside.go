package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/protocol/canary"
)

// outsideLabel marks a container that is on a cluster's network and is not a node. Its value is the cluster's name.
const outsideLabel = "haruspex.dev/outside"

// StartOutside runs a canary in a plain container on the cluster's network. It only answers, and so sends
// nothing beyond that network. Delete removes it, if StopOutside has not.
func (c *Cluster) StartOutside(
	ctx context.Context, image images.Image, runID string, port int,
) (address string, err error) {
	name := c.outsideName(runID)
	ctx = context.WithoutCancel(ctx) // or a daemon could finish starting it after StopOutside has looked
	if err := c.loadIntoEngine(ctx, image); err != nil {
		return "", err
	}
	run := append([]string{"run"}, engine.WithoutProxies()...)
	if _, err := c.Engine.Run(ctx, append(run, "--detach", "--name", name, "--label", outsideLabel+"="+c.Name,
		"--network", c.network(), "--pull=never", "--read-only", "--cap-drop=ALL",
		"--env", fmt.Sprintf("%s=%d %d", canary.PortsVariable, port, port+1),
		image.Tag, canary.Mode, name)...); err != nil {
		_ = c.remove(ctx, name) // there may be nothing to remove
		return "", err
	}
	ip, err := c.Engine.Run(ctx, "container", "inspect", "--format", addressFormat, name)
	if err != nil {
		return "", errors.Join(err, c.remove(ctx, name))
	}
	return net.JoinHostPort(ip, strconv.Itoa(port)), nil
}

func (c *Cluster) outsideName(runID string) string { return c.Name + "-outside-" + runID }

// Outside returns the name of a run's container beside the nodes, or nothing if it has none.
func (c *Cluster) Outside(ctx context.Context, runID string) ([]string, error) {
	names, err := c.Engine.List(ctx, "ps", "--all", "--format", "{{.Names}}", "--filter", "label="+outsideLabel+"="+c.Name)
	return slices.DeleteFunc(names, func(name string) bool { return name != c.outsideName(runID) }), err
}

// StopOutside removes that container.
func (c *Cluster) StopOutside(ctx context.Context, runID string) error {
	return c.remove(ctx, c.outsideName(runID))
}
