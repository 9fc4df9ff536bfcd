// Package kueue is the add-on that admits a Job only when its queue has room for all its pods.
package kueue

import (
	"embed"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/images"
)

//go:embed *.pin *.yaml
var files embed.FS

// AddOn is Kueue, for Jobs alone.
var AddOn = addon.AddOn{
	Name:   "kueue",
	Files:  files,
	Module: "sigs.k8s.io/kueue",
	Programs: []images.Program{{
		Repository:  "registry.k8s.io/kueue/kueue",
		Placeholder: "controller",
		Built:       "kueue",
		Inside:      "manager",
		User:        images.NonRoot,
	}},
	Upstream: []images.Manifests{{Patterns: []string{
		"config/components/crd/bases/*.yaml", "config/components/manager/manager.yaml",
		"config/components/rbac/service_account.yaml", "config/components/rbac/role*.yaml",
		"config/components/rbac/manager_secrets_*.yaml", "config/components/internalcert/secret.yaml",
		"config/components/webhook/service.yaml", "config/components/webhook/manifests.yaml",
	}}},
	DryRun: `{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor", "metadata": {"name": "dry-run"}}`,
}
