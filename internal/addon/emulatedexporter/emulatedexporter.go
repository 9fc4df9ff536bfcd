// Package emulatedexporter is the add-on that serves the metrics of emulated GPUs.
package emulatedexporter

import (
	"embed"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/addon/emulatedgpus"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
)

//go:embed *.yaml
var files embed.FS

// AddOn is the emulator in the place of NVIDIA's DCGM exporter.
var AddOn = addon.AddOn{
	Name:   emulator.Exporter,
	Note:   "Haruspex's own emulator",
	Files:  files,
	Images: map[string]images.Source{"haruspex.invalid/gpu-emulator": emulatedgpus.Emulator},
}
