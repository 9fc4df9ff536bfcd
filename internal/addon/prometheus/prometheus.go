// Package prometheus is the add-on with the image from which a claim starts a Prometheus server of its own.
package prometheus

import (
	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/images"
)

// AddOn is an image whose entrypoint is Prometheus.
var AddOn = addon.AddOn{
	Name: "prometheus",
	ClaimImage: &images.DebianPackage{
		Name:      "prometheus",
		Title:     "Prometheus",
		Published: "quay.io/prometheus/prometheus:v3.5.0",
	},
}
