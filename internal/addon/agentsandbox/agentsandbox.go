// Package agentsandbox is the add-on that serves the Sandbox API.
package agentsandbox

import (
	"embed"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/images"
)

//go:embed *.pin *.yaml
var files embed.FS

// AddOn is the agent-sandbox controller, with its extensions.
var AddOn = addon.AddOn{
	Name:    "agent-sandbox",
	Files:   files,
	Module:  "sigs.k8s.io/agent-sandbox",
	Compile: images.Compile{Unoptimized: true},
	Programs: []images.Program{{
		Repository:  "registry.k8s.io/agent-sandbox/agent-sandbox-controller",
		Placeholder: "ko://sigs.k8s.io/agent-sandbox/cmd/agent-sandbox-controller",
		Built:       "agent-sandbox-controller",
		Inside:      "agent-sandbox-controller",
	}},
	// The last file has the same Deployment as controller.yaml, with --extensions.
	Upstream: []images.Manifests{{Patterns: []string{
		"k8s/crds/*.yaml", "k8s/*rbac.generated.yaml", "k8s/controller.yaml", "k8s/extensions.yaml",
		"k8s/extensions.controller.yaml",
	}}},
	Unobtrusive: true,
}
