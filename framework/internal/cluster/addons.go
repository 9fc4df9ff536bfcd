package cluster

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/haruspex/haruspex/reports"
)

// AddOn is what a report says of an add-on that a cluster has.
type AddOn struct {
	reports.Component
	Image       *reports.Image       `json:"image,omitempty"`
	Adjustments []reports.Adjustment `json:"adjustments,omitempty"`
}

// EnsureAddOn calls install unless the cluster's record has the add-on. Two runs take turns.
func (c *Cluster) EnsureAddOn(ctx context.Context, name string, install func() (AddOn, error)) (AddOn, error) {
	lock := flock.New(filepath.Join(c.dir, "add-ons.lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, pollEvery); err != nil {
		return AddOn{}, err
	}
	current, err := Find(c.Name)
	if err != nil {
		return AddOn{}, err
	}
	c.AddOns = current.AddOns
	if at := slices.IndexFunc(c.AddOns, func(a AddOn) bool { return a.Name == name }); at >= 0 {
		return c.AddOns[at], nil
	}
	installed, err := install()
	if err != nil {
		return AddOn{}, err
	}
	c.AddOns = append(c.AddOns, installed)
	return installed, c.save()
}

// RunOnNodes runs a shell script in every node, and returns what each printed.
func (c *Cluster) RunOnNodes(ctx context.Context, script string, args ...string) ([]string, error) {
	printed := make([]string, len(c.Nodes))
	return printed, c.onEachNode(ctx, func(ctx context.Context, node string) (err error) {
		printed[slices.Index(c.Nodes, node)], err = c.exec(ctx, node, nil, append([]string{"sh", "-ec", script, "haruspex"}, args...)...)
		return err
	})
}

// InstallProgram copies a file into every node's PATH.
func (c *Cluster) InstallProgram(ctx context.Context, file, name string) error {
	return c.onEachNode(ctx, func(ctx context.Context, node string) error {
		content, err := os.Open(file)
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = c.exec(ctx, node, content, "install", "--mode=755", "/dev/stdin", "/usr/local/bin/"+name)
		return err
	})
}
