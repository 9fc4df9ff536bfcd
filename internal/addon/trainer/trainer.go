// Package trainer is the add-on that runs distributed training jobs.
package trainer

import (
	"embed"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/images"
)

//go:embed *.pin *.yaml
var files embed.FS

// AddOn is Kubeflow Trainer's controller, with none of its runtimes.
var AddOn = addon.AddOn{
	Name:   "kubeflow-trainer",
	Files:  files,
	Module: "github.com/kubeflow/trainer/v2",
	Programs: []images.Program{{
		Repository: "ghcr.io/kubeflow/trainer/trainer-controller-manager",
		Built:      "trainer-controller-manager",
		Inside:     "manager",
		User:       images.NonRoot,
	}},
	Upstream: []images.Manifests{{Patterns: []string{
		"manifests/overlays/manager/namespace.yaml", "manifests/base/crds/trainer.*.yaml",
		"manifests/base/rbac/service_account.yaml", "manifests/base/rbac/role*.yaml",
		"manifests/base/manager/manager.yaml", "manifests/base/webhook/manifests.yaml",
	}}},
	DryRun: `{"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "ClusterTrainingRuntime",
		"metadata": {"name": "dry-run"}}`,
}
