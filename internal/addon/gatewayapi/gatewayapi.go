// Package gatewayapi is the add-on that serves and implements the Gateway API and Ingress.
package gatewayapi

import (
	"embed"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/images"
)

//go:embed *.pin *.yaml
var files embed.FS

// AddOn is the Gateway API's CRDs, and Traefik to implement them.
var AddOn = addon.AddOn{
	Name:     "gateway-api",
	Files:    files,
	Module:   "sigs.k8s.io/gateway-api",
	Images:   map[string]images.Source{"haruspex.invalid/traefik": Traefik},
	Upstream: []images.Manifests{{Patterns: []string{"config/crd/standard/*s.yaml"}}},
}

// Traefik is built from conda-forge's package, because its Go module does not resolve.
var Traefik = &images.CondaPackage{
	Name:       "traefik",
	Title:      "Traefik",
	Version:    "3.7.1",
	Repository: "docker.io/library/traefik",
}
