// Package specs runs the registered claims as ordinary Ginkgo specs, for use with the ginkgo command.
package specs

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/onsi/ginkgo/v2"
	ginkgotypes "github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// ClusterVariable names the kept cluster to run on.
const ClusterVariable = "HARUSPEX_CLUSTER"

// Run is the body of a Go test. Unless ClusterVariable is set it skips, so
// plain `go test` starts nothing. It writes no report: `haruspex run` does that.
func Run(t *testing.T) {
	t.Helper()
	name := os.Getenv(ClusterVariable)
	if name == "" {
		t.Skip("set " + ClusterVariable + " to a cluster from `haruspex cluster up`")
	}
	var run session.Session
	var selected []*catalog.Claim
	ginkgo.SynchronizedBeforeSuite(
		func(ctx context.Context) []byte { return lab.JSON(open(ctx, name, selected)) },
		func(encoded []byte) { lab.Check(json.Unmarshal(encoded, &run), "sharing the session") })
	ginkgo.SynchronizedAfterSuite(func() {}, func(ctx context.Context) {
		if run.RunID != "" {
			lab.Check(run.Sweep(ctx), "removing the node agents")
		}
	})
	for _, c := range catalog.Claims() {
		worker.DeclareClaim(c, &run, func(observation worker.Observation) { conclude(observation.Judge(c)) })
	}
	// Only the add-ons of the specs that will run are installed.
	for _, spec := range ginkgo.PreviewSpecs("Haruspex").SpecReports {
		if spec.LeafNodeType == ginkgotypes.NodeTypeIt && spec.State == ginkgotypes.SpecStatePassed {
			selected = append(selected, catalog.FindClaim(spec.ContainerHierarchyTexts[0]))
		}
	}
	gomega.RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, "Haruspex")
}

func open(ctx context.Context, name string, selected []*catalog.Claim) session.Session {
	plan, err := provision.NewPlan(provision.Options{Kept: name})
	lab.Check(err, "finding the cluster")
	lab.Check(plan.Examine(ctx, "").Err(), "checking the host")
	display := progress.New(ginkgo.GinkgoWriter)
	defer display.Close()
	site, err := plan.Provide(ctx, name, true, display, &provision.Timeline{})
	lab.Check(err, "preparing the cluster")
	run := site.NewSession(ginkgo.GinkgoRandomSeed())
	ginkgo.DeferCleanup(site.Supply(ctx, catalog.Needs(selected), &run))
	return run
}

func conclude(entry reports.Claim) {
	message := strings.Join(append([]string{string(entry.Verdict) + ": " + entry.Reason}, entry.Events...), "\n")
	switch {
	case !entry.Outcome().IsOpen():
	case entry.Verdict == reports.Skipped:
		ginkgo.Skip(message + "; " + entry.Skip.Supply)
	default:
		ginkgo.Fail(message)
	}
}
