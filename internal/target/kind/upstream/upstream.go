// Package upstream runs Kubernetes' own e2e specs for the features that claims cover too, as a cross-check.
package upstream

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

const (
	specsWithin = 15 * time.Minute
	// windDown is what interrupted specs get to remove their objects.
	windDown = 20 * time.Second
)

// feature selects specs by a part of their names.
type feature struct{ name, marker string }

var features = []feature{
	{"user namespaces", "UserNamespacesSupport"},
	{"MutatingAdmissionPolicy", "MutatingAdmissionPolicy"},
	{"kubelet authorization", "KubeletFineGrainedAuthz"},
	{"WatchList", "WatchList"},
}

// offByDefault is in the name of a spec whose feature gate that version has off.
const offByDefault = "Feature:OffByDefault"

// The specs run in the control-plane node, which has kubectl and reaches nothing beyond the cluster.
const (
	runScript = `dir=$1; shift; mkdir "$dir"; cd "$dir"
		trap 'rm -rf "$dir"' EXIT
		install --mode=755 /dev/stdin e2e.test
		./e2e.test --kubeconfig=/etc/kubernetes/admin.conf --ginkgo.json-report=report.json "$@" >log 2>&1 &
		echo $! >pid
		[ ! -e stop ] || kill $!
		wait $! || :
		cat report.json || { tail -n 10 log >&2; exit 1; }`
	stopScript = `touch "$1/stop"; kill "$(cat "$1/pid")"`
)

// Run returns what became of each spec. With an error, it may still have some.
func Run(
	ctx context.Context, c *cluster.Cluster, specs images.Upstream, runID string, seed int64,
) ([]reports.UpstreamSpec, error) {
	for name, image := range specs.Images {
		if err := c.LoadAs(ctx, image, name); err != nil {
			return nil, err
		}
	}
	program, err := os.Open(specs.Program)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	var markers []string
	for _, f := range features {
		markers = append(markers, f.marker)
	}
	dir, limit := "/var/lib/haruspex-upstream-"+runID, timescale.Stretch(specsWithin)
	// Ending the engine's client would leave the specs running in the node.
	running, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit+time.Minute)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		_, _ = c.RunOnControlPlane(running, nil, stopScript, dir) // they may have ended, or not begun
		time.AfterFunc(timescale.Stretch(windDown), cancel)
	})()
	report, err := c.RunOnControlPlane(running, program, runScript, dir, "--ginkgo.focus="+strings.Join(markers, "|"),
		"--ginkgo.skip="+offByDefault, fmt.Sprint("--ginkgo.timeout=", limit), fmt.Sprint("--ginkgo.seed=", seed),
		"--ginkgo.no-color", "--dump-logs-on-failure=false")
	if err != nil {
		return nil, err
	}
	return read([]byte(report))
}
