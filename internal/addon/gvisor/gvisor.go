// Package gvisor is the add-on that runs pods in a sandbox.
package gvisor

import (
	"context"
	"embed"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/reports"
)

//go:embed *.pin
var files embed.FS

// AddOn completes the runsc handler that every node's containerd has; see fixtures/node/boot.sh.
// Its programs are always built: no image of them is published.
var AddOn = addon.AddOn{
	Name:         "gvisor",
	Files:        files,
	Module:       "gvisor.dev/gvisor",
	NodePrograms: map[string]string{"runsc": "runsc", "shim": "containerd-shim-runsc-v1"},
	HostPatch:    keepOOMScore,
	AfterInstall: addRuntimeClass,
}

// keepOOMScore is for a host that does not let the shim lower its OOM score.
func keepOOMScore(c *cluster.Cluster) *images.Patch {
	if !c.CannotRaiseLimits() {
		return nil
	}
	return &images.Patch{
		File: "pkg/shim/v1/service.go",
		Old:  "oomScoreMaxKillable = -999",
		New:  "oomScoreMaxKillable = 0",
		Note: "patched: its shim keeps an OOM score of 0",
	}
}

// addRuntimeClass configures runsc first, so that no pod can use it before that.
func addRuntimeClass(ctx context.Context, c *cluster.Cluster) ([]reports.Adjustment, error) {
	adjustments, err := configure(ctx, c)
	if err != nil {
		return nil, err
	}
	return adjustments, addon.AddRuntimeClass(ctx, c, need.GVisorClass, "runsc")
}

// configure gives runsc the kubelet's cgroup driver. With another, its processes would escape the pod's limits.
func configure(ctx context.Context, c *cluster.Cluster) ([]reports.Adjustment, error) {
	const script = `printf '[runsc_config]\nsystemd-cgroup = "%s"\n' "$1" >/etc/containerd/runsc.toml`
	if c.Engine.CgroupMode != "v1" {
		_, err := c.RunOnNodes(ctx, script, "true")
		return nil, err
	}
	_, err := c.RunAtEveryBoot(ctx, "gvisor", "set -- false\n"+script+`
		for mount in /sys/fs/cgroup/*/kubelet /sys/fs/cgroup/*/kubelet.slice; do
			while mountpoint -q "$mount"; do umount --lazy "$mount"; done
		done`)
	return []reports.Adjustment{{
		Name:   "gvisor-cgroup-v1",
		Reason: "runsc takes kind's bind mounts of the kubelet's cgroups for the roots of their hierarchies.",
		Change: "Those bind mounts are removed from each node.",
	}}, err
}
