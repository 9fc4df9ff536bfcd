// Package addons lists the add-ons.
package addons

import (
	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/addon/agentsandbox"
	"github.com/haruspex/haruspex/internal/addon/cilium"
	"github.com/haruspex/haruspex/internal/addon/clustermesh"
	"github.com/haruspex/haruspex/internal/addon/emulateddra"
	"github.com/haruspex/haruspex/internal/addon/emulatedexporter"
	"github.com/haruspex/haruspex/internal/addon/emulatedgpus"
	"github.com/haruspex/haruspex/internal/addon/gatewayapi"
	"github.com/haruspex/haruspex/internal/addon/gpuprobe"
	"github.com/haruspex/haruspex/internal/addon/gvisor"
	"github.com/haruspex/haruspex/internal/addon/jobset"
	"github.com/haruspex/haruspex/internal/addon/keda"
	"github.com/haruspex/haruspex/internal/addon/knative"
	"github.com/haruspex/haruspex/internal/addon/kueue"
	"github.com/haruspex/haruspex/internal/addon/metricsserver"
	"github.com/haruspex/haruspex/internal/addon/networkpolicies"
	"github.com/haruspex/haruspex/internal/addon/prometheus"
	"github.com/haruspex/haruspex/internal/addon/trainer"
	"github.com/haruspex/haruspex/internal/addon/wasm"
	"github.com/haruspex/haruspex/internal/addon/wasmprobe"
)

// All is every add-on that a need or --network can name.
var All = addon.List{
	agentsandbox.AddOn,
	cilium.AddOn,
	clustermesh.AddOn,
	emulateddra.AddOn,
	emulatedexporter.AddOn,
	emulatedgpus.AddOn,
	gatewayapi.AddOn,
	gpuprobe.AddOn,
	gvisor.AddOn,
	jobset.AddOn,
	keda.AddOn,
	knative.AddOn,
	kueue.AddOn,
	metricsserver.AddOn,
	networkpolicies.AddOn,
	prometheus.AddOn,
	trainer.AddOn,
	wasm.AddOn,
	wasmprobe.AddOn,
}
