// Package suites registers every claim and sabotage that ships with Haruspex. Import it for that effect.
package suites

import (
	// Each suite registers itself.
	_ "github.com/haruspex/haruspex/suites/admission"
	_ "github.com/haruspex/haruspex/suites/ai"
	_ "github.com/haruspex/haruspex/suites/apiserver"
	_ "github.com/haruspex/haruspex/suites/audit"
	_ "github.com/haruspex/haruspex/suites/autoscale"
	_ "github.com/haruspex/haruspex/suites/chaos"
	_ "github.com/haruspex/haruspex/suites/dra"
	_ "github.com/haruspex/haruspex/suites/egress"
	_ "github.com/haruspex/haruspex/suites/escape"
	_ "github.com/haruspex/haruspex/suites/gateway"
	_ "github.com/haruspex/haruspex/suites/gpu"
	_ "github.com/haruspex/haruspex/suites/kubelet"
	_ "github.com/haruspex/haruspex/suites/multicluster"
	_ "github.com/haruspex/haruspex/suites/pods"
	_ "github.com/haruspex/haruspex/suites/release"
	_ "github.com/haruspex/haruspex/suites/sabotages"
	_ "github.com/haruspex/haruspex/suites/sandbox"
	_ "github.com/haruspex/haruspex/suites/selinux"
	_ "github.com/haruspex/haruspex/suites/streaming"
	_ "github.com/haruspex/haruspex/suites/tuning"
	_ "github.com/haruspex/haruspex/suites/userns"
	_ "github.com/haruspex/haruspex/suites/wasm"
)
