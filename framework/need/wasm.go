package need

import (
	"context"

	"github.com/haruspex/haruspex/framework/setting"
)

// WasmClass is the RuntimeClass for modules that Haruspex installs.
const WasmClass = "wasm"

var wasmClass = setting.Text("wasm-runtime-class", WasmClass,
	"wasm claims: the RuntimeClass that runs WASI modules; only wasm is installed for you", isName)

// WasmRuntimeClass is the one that WasmRuntime is about.
func WasmRuntimeClass() string { return *wasmClass }

// WasmRuntime is the RuntimeClass that --wasm-runtime-class names.
var WasmRuntime = Need{
	Name: "wasm-runtime", AddOn: "wasm", Wanted: func() bool { return WasmRuntimeClass() == WasmClass },
	PerNode: true, Rights: []Right{To("get", "runtimeclasses.node.k8s.io").In(Everywhere)},
	Check: func(ctx context.Context, cluster Cluster) (*Missing, error) {
		return checkRuntimeClass(ctx, cluster, WasmRuntimeClass(), Missing{
			Supply: "install a Wasm runtime, or name another with --wasm-runtime-class",
			// Most clusters have none. But a user who names one has asked about it.
			NotApplicable: cluster.Existing && WasmRuntimeClass() == WasmClass,
		})
	},
}

// WasmProbe is the image with the modules, for lab.Running.
var WasmProbe = Need{Name: "wasm-probe", AddOn: "wasm-probe"}
