package cluster

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/reports"
)

// AddOn is what a report says of an add-on that a cluster has.
type AddOn struct {
	reports.Component
	// Image is what the record of a cluster from an earlier release has for Images.
	Image       *reports.Image       `json:"image,omitempty"`
	Images      []reports.Image      `json:"images,omitempty"`
	Adjustments []reports.Adjustment `json:"adjustments,omitempty"`
}

// AllImages returns the add-on's images.
func (a AddOn) AllImages() []reports.Image {
	if a.Image != nil {
		return []reports.Image{*a.Image}
	}
	return a.Images
}

// HasAddOn reports whether the cluster's record had the add-on when it was last read.
func (c *Cluster) HasAddOn(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.AddOns, func(a AddOn) bool { return a.Name == name })
}

// InstalledAddOns is AddOns for a caller that may run beside an installation.
func (c *Cluster) InstalledAddOns() []AddOn {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.AddOns)
}

// HasBegun reports whether a run has ever set about installing the add-on. What there is of it is then ours to finish.
func (c *Cluster) HasBegun(name string) bool { return host.Exists(filepath.Join(c.dir, name+".lock")) }

// EnsureAddOn calls install unless the cluster's record has the add-on. Two runs that want the same one take turns.
func (c *Cluster) EnsureAddOn(ctx context.Context, name string, install func() (AddOn, error)) error {
	unlock, err := c.lock(ctx, name+".lock")
	defer unlock()
	if err != nil {
		return err
	}
	if err := c.recordAddOns(ctx); err != nil || c.HasAddOn(name) {
		return err
	}
	installed, err := install()
	if err != nil {
		return err
	}
	return c.recordAddOns(ctx, installed)
}

// recordAddOns reads what other runs have added to the record, and adds to it.
func (c *Cluster) recordAddOns(ctx context.Context, added ...AddOn) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	unlock, err := c.lock(ctx, "add-ons.lock")
	defer unlock()
	if err != nil {
		return err
	}
	current, err := Find(c.Name)
	if err != nil {
		return err
	}
	c.AddOns = slices.SortedFunc(slices.Values(append(current.AddOns, added...)), func(a, b AddOn) int {
		return cmp.Compare(a.Name, b.Name)
	})
	return c.save()
}

// RunOnNodes runs a shell script in every node, and returns what each printed.
func (c *Cluster) RunOnNodes(ctx context.Context, script string, args ...string) ([]string, error) {
	printed := make([]string, len(c.Nodes))
	return printed, c.onEachNode(ctx, func(ctx context.Context, node string) (err error) {
		printed[slices.Index(c.Nodes, node)], err = c.exec(ctx, node, nil,
			append([]string{"sh", "-ec", script, "haruspex"}, args...)...)
		return err
	})
}

// RunOnControlPlane runs a shell script in that node, and returns what it printed.
func (c *Cluster) RunOnControlPlane(
	ctx context.Context, stdin io.Reader, script string, args ...string,
) (string, error) {
	return c.exec(ctx, c.Name+"-control-plane", stdin, append([]string{"sh", "-ec", script, "haruspex"}, args...)...)
}

// InstallProgram copies a file into every node's PATH.
func (c *Cluster) InstallProgram(ctx context.Context, file, name string) error {
	return c.feed(ctx, file, "install", "--mode=755", "/dev/stdin", "/usr/local/bin/"+name)
}

// Unpack extracts a tar file into a folder of every node.
func (c *Cluster) Unpack(ctx context.Context, archive, dir string) error {
	return c.feed(ctx, archive, "sh", "-ec", `mkdir -p "$0"; tar -x -C "$0"`, dir)
}

// feed runs a command in every node, with a file as its input.
func (c *Cluster) feed(ctx context.Context, file string, args ...string) error {
	return c.onEachNode(ctx, func(ctx context.Context, node string) error {
		content, err := os.Open(file)
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = c.exec(ctx, node, content, args...)
		return err
	})
}
