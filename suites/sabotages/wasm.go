package sabotages

import (
	"context"
	"fmt"
	"path"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

const wasmAccess = "wasm/has-no-ambient-access"

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "wasm-class-is-runc",
	Description: "The RuntimeClass for Wasm keeps its name, and points at runc.",
	Apply:       pointingAtRunc(need.WasmRuntimeClass),
	Refutes:     []string{"wasm/module-runs"},
	// A module that never ran must not count as contained.
	Obscures: []string{wasmAccess, "wasm/module-opens-sockets"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "modules-get-node-files",
	Description: "An admission policy silently mounts the run's folder on the node into Wasm pods that have a volume.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		policy.Rewriting("pods", fmt.Sprintf(`object.spec.?runtimeClassName.orValue("") != %q ? [] : [
			JSONPatch{op: "add", path: "/spec/volumes/-", value: Object.spec.volumes{
				name: "leak", hostPath: Object.spec.volumes.hostPath{path: %q}}},
			JSONPatch{op: "add", path: "/spec/containers/0/volumeMounts/-", value: {"name": "leak", "mountPath": "/host"}}]`,
			need.WasmRuntimeClass(), path.Join(probe.NodeRoot, l.RunID())))(ctx, l)
	},
	Refutes: []string{wasmAccess},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "modules-miss-their-policy",
	Description: "An admission policy silently changes the role label of Wasm pods, so no NetworkPolicy selects them.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		policy.Rewriting("pods", fmt.Sprintf(`object.spec.?runtimeClassName.orValue("") != %q ? [] :
			[JSONPatch{op: "add", path: "/metadata/labels/haruspex.dev~1role", value: "other"}]`,
			need.WasmRuntimeClass()))(ctx, l)
	},
	Refutes: []string{wasmAccess},
})
