// Package knative is the add-on that scales services to zero and back.
package knative

import (
	"embed"
	"strings"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/addon/gatewayapi"
	"github.com/haruspex/haruspex/internal/images"
)

//go:embed *.pin *.yaml
var files embed.FS

// AddOn is Knative Serving, with Traefik as its networking layer.
var AddOn = addon.AddOn{
	Name:   "knative",
	Files:  files,
	Module: "knative.dev/serving",
	Programs: []images.Program{
		program("activator"), program("autoscaler"), program("controller"), program("queue"), program("webhook"),
	},
	Images: map[string]images.Source{"haruspex.invalid/traefik": gatewayapi.Traefik},
	// A module has no symbolic links, so the files that Serving links to come from their own modules.
	Upstream: []images.Manifests{
		{Patterns: []string{
			"config/core/100-namespace.yaml", "config/core/200-roles/*.yaml", "config/core/200-serviceaccount.yaml",
			"config/core/300-resources/*.yaml",
		}},
		{Module: "knative.dev/networking", Patterns: []string{"config/*.yaml"}},
		{Module: "knative.dev/caching", Patterns: []string{"config/image.yaml"}},
		{Patterns: []string{
			"config/core/configmaps/*.yaml", "config/core/webhooks/*.yaml", "config/core/deployments/*[rk].yaml",
		}},
	},
}

func program(name string) images.Program {
	return images.Program{
		Repository:  "gcr.io/knative-releases/knative.dev/serving/cmd/" + name,
		Placeholder: "ko://knative.dev/serving/cmd/" + name,
		// Module v0.48 is release v1.21.
		Tag:    func(version string) string { return strings.Replace(version, "v0.48.", "v1.21.", 1) },
		Built:  name,
		Inside: "ko-app/" + name,
		User:   images.NonRoot,
	}
}
