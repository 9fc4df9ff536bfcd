// Package gotest runs a claim from a Go test, or as a step of an e2e-framework feature.
//
// The test binary starts itself again as `haruspex run`, so the claim gets all that the command gives: needs, add-ons,
// the limits on your own cluster, clean-up and a signed report. TestMain must call Init for that.
package gotest

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/reports"
)

const (
	// clusterVariable names a kept cluster, and kubeconfigVariable the file of your own.
	clusterVariable    = "HARUSPEX_CLUSTER"
	kubeconfigVariable = "HARUSPEX_KUBECONFIG"
	// flagsVariable holds more flags of `haruspex run`, separated by spaces.
	flagsVariable = "HARUSPEX_FLAGS"
)

// Run runs a claim, and returns its entry in the report. flags are those of `haruspex run`.
//
// The test passes if the claim is proven. It is skipped if the claim does not apply, or if a run would pass with it
// skipped. Otherwise it fails with the reason.
// A hazard passes whether it is present or absent, as in a run; the entry's Outcome says which.
//
// Unless flags name a cluster, it is the kept one in $HARUSPEX_CLUSTER, or your own in the file $HARUSPEX_KUBECONFIG.
// With none, the test is skipped. $KUBECONFIG is never read. $HARUSPEX_FLAGS has more flags, such as --registry.
func Run[E any](tb testing.TB, c *claim.Claim[E], flags ...string) reports.Claim {
	tb.Helper()
	if !initialized {
		tb.Fatal("TestMain must call gotest.Init first")
	}
	flags = slices.Concat(strings.Fields(os.Getenv(flagsVariable)), flags)
	if !slices.ContainsFunc(flags, namesCluster) {
		cluster := clusterFromEnvironment()
		if len(cluster) == 0 {
			tb.Skipf("no cluster is named; set %s or %s", clusterVariable, kubeconfigVariable)
		}
		flags = append(flags, cluster...)
	}
	report, err := runCommand(tb, c.ID, flags)
	return conclude(tb, c.ID, report, err)
}

// Step is Run as a step of a feature, on the cluster of the environment's kubeconfig and context. That counts as your
// own cluster, even if the environment created it. If the environment names no kubeconfig, the step is skipped.
func Step[E any](c *claim.Claim[E], flags ...string) features.Func {
	return func(ctx context.Context, t *testing.T, config *envconf.Config) context.Context {
		t.Helper()
		runStep(t, config, c, flags)
		return ctx
	}
}

func runStep[E any](tb testing.TB, config *envconf.Config, c *claim.Claim[E], flags []string) {
	tb.Helper()
	if config.KubeconfigFile() == "" { // e2e-framework would fall back to the current one
		tb.Skip("the environment names no kubeconfig file")
	}
	cluster := []string{"--kubeconfig", config.KubeconfigFile()}
	if config.KubeContext() != "" {
		cluster = append(cluster, "--context", config.KubeContext())
	}
	Run(tb, c, slices.Concat(cluster, flags)...)
}

func namesCluster(flag string) bool {
	name, _, _ := strings.Cut(flag, "=")
	return name == "--cluster" || name == "--kubeconfig" || name == "--in-cluster"
}

// clusterFromEnvironment passes on both variables if both are set, and the command then refuses them.
func clusterFromEnvironment() []string {
	var flags []string
	if name := os.Getenv(clusterVariable); name != "" {
		flags = append(flags, "--cluster", name)
	}
	if file := os.Getenv(kubeconfigVariable); file != "" {
		flags = append(flags, "--kubeconfig", file)
	}
	return flags
}
