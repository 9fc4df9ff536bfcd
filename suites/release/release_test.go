package release

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claimtest"
)

func TestFeatureStages(t *testing.T) {
	r := claimtest.Recorded(t, featureStages)
	for name := range expectedGates {
		r.RefutedWhen(name+" is absent", func(seen *server) {
			delete(seen.Gates, name)
			seen.ServesWatchList = seen.Gates["WatchList"].Enabled
		})
		r.RefutedWhen(name+" is flipped", func(seen *server) {
			seen.Gates[name] = gate{seen.Gates[name].Stage, !seen.Gates[name].Enabled}
			seen.ServesWatchList = seen.Gates["WatchList"].Enabled
		})
		r.RefutedWhen(name+" is at another stage", func(seen *server) {
			seen.Gates[name] = gate{"DEPRECATED", seen.Gates[name].Enabled}
		})
		NewWithT(t).Expect(expectedGates[name]).To(HaveLen(len(minors)), name)
	}
	r.RefutedWhen("1.37 emulates 1.36", func(seen *server) { seen.Minor = "1.37" })
	r.InconclusiveWhen("the version has no column", func(trial, _ *server) { trial.Minor = "1.99" })
	r.InconclusiveWhen("the metric is missing", func(trial, _ *server) { trial.Gates = nil })
	r.InconclusiveWhen("the metric ignores the flag", func(trial, _ *server) { trial.ServesWatchList = false })
	r.InconclusiveWhen("the comparison misses a difference", func(trial, control *server) { control.Minor = trial.Minor })
	r.InconclusiveWhen("no refusal can be seen", func(_, control *server) { control.RefusesInvalid = false })
}

func TestAddOnsAreNotBuiltIn(t *testing.T) {
	r := claimtest.Recorded(t, addOnsAreNotBuiltIn)
	r.RefutedWhen("there is a gate", func(seen *[]sighting) { (*seen)[1].Gates = []string{"WasmRuntime"} })
	r.RefutedWhen("there is a built-in API", func(seen *[]sighting) {
		(*seen)[3].BuiltInAPIs = []string{"serviceexports in v1"}
	})
	r.RefutedWhen("a topic is left out", func(seen *[]sighting) { *seen = (*seen)[1:] })
	r.InconclusiveWhen("no gate can be read", func(_, control *[]sighting) { (*control)[0].Gates = nil })
	r.InconclusiveWhen("no API counts as built in", func(_, control *[]sighting) { (*control)[0].BuiltInAPIs = nil })
}

func TestAddOnsAreNamed(t *testing.T) {
	g := NewWithT(t)
	g.Expect(nameAddOns(catalogue{addOns: []string{"runtime class spinnaker with handler runc"}}.search(rumoured))).
		To(HaveSuffix("none of them"))
	g.Expect(nameAddOns(catalogue{addOns: []string{
		"ciliumnetworkpolicies in cilium.io/v2",
		"node annotation hami.io/node-nvidia-register",
		"runtime class s with handler spin",
		"services in serving.knative.dev/v1", "serviceexports in multicluster.x-k8s.io/v1alpha1",
	}}.search(rumoured))).To(Equal("as add-ons, this cluster has HAMi (node annotation hami.io/node-nvidia-register), " +
		"Wasm (runtime class s with handler spin), eBPF network policy (ciliumnetworkpolicies in cilium.io/v2), " +
		"multi-cluster services (serviceexports in multicluster.x-k8s.io/v1alpha1), " +
		"serverless (services in serving.knative.dev/v1)"))
}
