// Package metricsserver is the add-on that serves the resource metrics API.
package metricsserver

import (
	"embed"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/images"
)

//go:embed *.pin *.yaml
var files embed.FS

// AddOn is metrics-server.
var AddOn = addon.AddOn{
	Name:    "metrics-server",
	Files:   files,
	Module:  "sigs.k8s.io/metrics-server",
	Compile: images.Compile{Note: "if built: with Haruspex's own main package, and " + images.SharedLibraries},
	Programs: []images.Program{{
		Repository:  "registry.k8s.io/metrics-server/metrics-server",
		Placeholder: "gcr.io/k8s-staging-metrics-server/metrics-server",
		Built:       "metrics-server",
		Inside:      "metrics-server",
	}},
	Upstream: []images.Manifests{{Patterns: []string{
		"manifests/base/rbac.yaml", "manifests/base/service.yaml", "manifests/base/deployment.yaml",
		"manifests/base/apiservice.yaml",
	}}},
	Unobtrusive: true,
}
