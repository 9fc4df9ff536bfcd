// Package wasmprobe is the add-on with the image that the pods of Wasm claims run.
package wasmprobe

import (
	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/images"
)

// AddOn is an image with the probe, two WASI modules, and the first of them as a native program too.
var AddOn = addon.AddOn{
	Name: "wasm-probe",
	ClaimImage: &images.Fixture{
		Name:     "wasm-probe",
		Title:    "the Wasm probe",
		Programs: []string{"probe", "wasi"},
		Modules:  []string{"wasi", "wasisend"},
	},
}
