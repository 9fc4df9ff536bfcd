// Package kindconfigs holds cluster shapes. Each is valid for plain kind too.
package kindconfigs

import _ "embed"

// Default is the shape that a run creates unless --kind-config names another.
//
//go:embed default.yaml
var Default string

// TwoWorkers is the shape that `check resilience` creates.
//
//go:embed two-workers.yaml
var TwoWorkers string
