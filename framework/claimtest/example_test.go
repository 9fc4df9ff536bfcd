package claimtest_test

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
)

// The evidence is in testdata/NAME.json, where `haruspex record` has put it.
func ExampleRecorded() {
	var noDevices *claim.Claim[probe.Outcome] // in your package, this is what claim.Describe returned

	_ = func(t *testing.T) { //nolint:thelper // It stands for TestNoDevices.
		r := claimtest.Recorded(t, noDevices)
		r.RefutedWhen("the device is made", func(trial *probe.Outcome) { *trial = probe.Outcome{Succeeded: true} })
		r.InconclusiveWhen("nobody can make one", func(trial, control *probe.Outcome) { *control = *trial })
	}
}

// One call breaks each recorded path in turn, so a matcher that overlooks one fails the test.
func ExampleDoctorPaths() {
	var onlyTheDatabase *claim.Claim[reach.Matrix] // in your package, this is what claim.Describe returned

	_ = func(t *testing.T) { //nolint:thelper // It stands for TestOnlyTheDatabase.
		r := claimtest.Recorded(t, onlyTheDatabase)
		claimtest.DoctorPaths(r, func(m *reach.Matrix) []reach.Path { return m.Paths })
	}
}
