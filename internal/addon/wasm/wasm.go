// Package wasm is the add-on that runs WASI modules as pods, with crun and WasmEdge.
package wasm

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/reports"
)

// AddOn completes the wasm handler that every node's containerd has; see fixtures/node/boot.sh.
var AddOn = addon.AddOn{
	Name:         "wasm",
	Note:         "Debian 13's crun and WasmEdge",
	NodePackages: []string{"crun", "libwasmedge0"},
	Precondition: hasHandler,
	AfterInstall: addRuntime,
}

func hasHandler(_ context.Context, c *cluster.Cluster) error {
	if !slices.ContainsFunc(c.Adjustments, func(a reports.Adjustment) bool { return a.Name == cluster.WasmHandler }) {
		return errors.New("an earlier release made this cluster, so it has no wasm handler; delete it and create another")
	}
	return nil
}

// launcher starts crun with its own C library, which may be newer than the node's.
// Under the name crun-wasmedge, it runs every container as a module, except the pod's sandbox.
const launcher = `libraries=/opt/wasm/usr/lib/$(uname -m)-linux-gnu
cat >/usr/local/bin/crun-wasmedge <<SCRIPT
#!/bin/sh
exec $(echo "$libraries"/ld-linux-*) --library-path $libraries --argv0 crun-wasmedge /opt/wasm/usr/bin/crun "\$@"
SCRIPT
chmod 755 /usr/local/bin/crun-wasmedge
crun-wasmedge --version`

func addRuntime(ctx context.Context, c *cluster.Cluster) ([]reports.Adjustment, error) {
	printed, err := c.RunOnNodes(ctx, launcher)
	if err != nil {
		return nil, err
	}
	version, _, _ := strings.Cut(printed[0], "\n")
	return []reports.Adjustment{{
		Name:   "wasm-runtime",
		Reason: "The node image has no Wasm runtime.",
		Change: "Each node has " + version + " and WasmEdge in /opt/wasm, with their own libraries.",
	}}, addon.AddRuntimeClass(ctx, c, need.WasmClass, "wasm")
}
