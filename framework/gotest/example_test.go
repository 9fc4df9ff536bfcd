package gotest_test

import (
	"os"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/gotest"
	"github.com/haruspex/haruspex/framework/probe"
)

// Run it with HARUSPEX_CLUSTER=NAME go test -count=1. With no cluster named, the test is skipped.
func ExampleRun() {
	var noDevices *claim.Claim[probe.Outcome] // in your package, this is what claim.Describe returned

	_ = func(m *testing.M) { // TestMain
		gotest.Init() // first, since the test binary starts itself again to run the claim
		os.Exit(m.Run())
	}
	_ = func(t *testing.T) { //nolint:thelper // It stands for TestNoDevices.
		entry := gotest.Run(t, noDevices, "--timeout-scale=2")
		t.Log(entry.Reason)
	}
}

// Give the feature to an e2e-framework environment's Test. The claim runs on that environment's cluster.
func ExampleStep() {
	var noDevices *claim.Claim[probe.Outcome] // in your package, this is what claim.Describe returned

	_ = features.New("capabilities").
		Assess("no device can be made", gotest.Step(noDevices, "--registry=registry.example.com/haruspex")).
		Feature()
}
