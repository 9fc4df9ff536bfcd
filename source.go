// Package haruspex holds the source of the programs that run inside pods, so
// that a binary made by `go install` can build them with no checkout.
//
// To write a claim, start at package framework/claim.
package haruspex

import (
	"embed"
	"io/fs"
)

//go:embed go.mod go.sum fixtures/probe/*.go fixtures/ids/*.go fixtures/csi/*.go
//go:embed fixtures/meter/*.go fixtures/witness/*.go fixtures/internal/*/*.go
//go:embed fixtures/gpuprobe/*.go fixtures/gpuprobe/*.ptx fixtures/gpuemulator/*.go
//go:embed fixtures/gpuemulator/*.so fixtures/serving/*.go
//go:embed fixtures/wasi/*.go fixtures/wasisend/*.go
//go:embed framework/probe/*.go internal/protocol/*/*.go
//go:embed internal/timescale/*.go
var podPrograms embed.FS

// PodPrograms returns the part of this module that builds the programs that run in pods.
func PodPrograms() fs.FS { return podPrograms }
