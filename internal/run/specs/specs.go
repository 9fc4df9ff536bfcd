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
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/kind"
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
	var shared session.Session
	var selected []*catalog.Claim
	ginkgo.SynchronizedBeforeSuite(
		func(ctx context.Context) []byte { return lab.JSON(prepare(ctx, name, selected)) },
		func(encoded []byte) { lab.Check(json.Unmarshal(encoded, &shared), "sharing the session") })
	for _, c := range catalog.Claims() {
		worker.DeclareClaim(c, &shared, func(observation worker.Observation) { conclude(observation.Judge(c)) })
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

func prepare(ctx context.Context, name string, selected []*catalog.Claim) session.Session {
	provider, err := kind.NewProvider(target.Options{Kept: name})
	lab.Check(err, "finding the cluster")
	lab.Check(provider.ExamineHost(ctx, "").Err(), "checking the host")
	display := progress.New(ginkgo.GinkgoWriter)
	defer display.Close()
	cluster, err := provider.Get(ctx, "", display, &target.Timeline{})
	lab.Check(err, "connecting to the cluster")
	s, err := cluster.Prepare(ctx, catalog.Needs(selected), cluster.NewSession(ginkgo.GinkgoRandomSeed()))
	ginkgo.DeferCleanup(func(ctx context.Context) error { return cluster.Sweep(ctx, s) })
	lab.Check(err, "preparing the cluster")
	return s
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
