// Package keda is the add-on that scales workloads on external metrics.
package keda

import (
	"embed"
	"strings"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/images"
)

//go:embed *.pin *.yaml
var files embed.FS

// AddOn is KEDA's operator and its metrics API server.
var AddOn = addon.AddOn{
	Name:   "keda",
	Files:  files,
	Module: "github.com/kedacore/keda/v2",
	Programs: []images.Program{
		program("ghcr.io/kedacore/keda", "operator", "keda"),
		program("ghcr.io/kedacore/keda-metrics-apiserver", "adapter", "keda-adapter"),
	},
	Upstream: []images.Manifests{{Patterns: []string{
		"config/general/namespace.yaml", "config/crd/bases/*.yaml", "config/service_account/service_account.yaml",
		"config/rbac/role*.yaml", "config/metrics-server/role*.yaml", "config/*r/service.yaml",
		"config/metrics-server/api_service.yaml", "config/manager/manager.yaml", "config/metrics-server/deployment.yaml",
	}}},
}

func program(repository, built, inside string) images.Program {
	return images.Program{
		Repository: repository,
		Tag:        func(version string) string { return strings.TrimPrefix(version, "v") },
		Built:      built,
		Inside:     inside,
		User:       images.NonRoot,
	}
}
