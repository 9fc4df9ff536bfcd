// Package gpuprobe is the add-on with the image that the pods of GPU claims run.
package gpuprobe

import (
	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/images"
)

// AddOn is an image with the probe, the GPU probe and a C library.
var AddOn = addon.AddOn{
	Name: "gpu-probe",
	ClaimImage: &images.Fixture{
		Name:     "gpu-probe",
		Title:    "the GPU probe",
		Programs: []string{"probe", "gpuprobe"},
		WithLibc: true,
	},
}
