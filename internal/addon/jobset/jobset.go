// Package jobset is the add-on that runs groups of Jobs. Kubeflow Trainer needs it.
package jobset

import (
	"embed"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/images"
)

//go:embed *.pin *.yaml
var files embed.FS

// AddOn is JobSet's controller.
var AddOn = addon.AddOn{
	Name:   "jobset",
	Files:  files,
	Module: "sigs.k8s.io/jobset",
	Programs: []images.Program{{
		Repository:  "registry.k8s.io/jobset/jobset",
		Placeholder: "controller",
		Built:       "jobset",
		Inside:      "manager",
		User:        images.NonRoot,
	}},
	Upstream: []images.Manifests{{Patterns: []string{
		"config/components/crd/bases/*.yaml", "config/components/manager/manager.yaml",
		"config/components/rbac/service_account.yaml", "config/components/rbac/role*.yaml",
		"config/components/rbac/manager_secrets_*.yaml", "config/components/internalcert/secret.yaml",
		"config/components/webhook/service.yaml", "config/components/webhook/manifests.yaml",
	}}},
}
