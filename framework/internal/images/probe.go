package images

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/haruspex/haruspex"
	"github.com/haruspex/haruspex/framework/internal/cache"
	"github.com/haruspex/haruspex/framework/internal/progress"
	"github.com/haruspex/haruspex/framework/probe"
)

// probeLayout is part of the cache key. Raise it when the Go code here changes what goes where.
const probeLayout = "1"

// Probe returns the image that every pod of ours runs. It is built in every mode.
func (s *Store) Probe(ctx context.Context) (Image, error) {
	inputs, err := cache.Inputs(haruspex.PodPrograms())
	if err != nil {
		return Image{}, err
	}
	key := cache.NewKey("probe", append(inputs, probeLayout, s.Arch)...)
	return s.first(ctx, recipe{
		key:   key,
		title: "build the probe",
		make: func(ctx context.Context, archive, scratch string, task *progress.Task) (Image, error) {
			source, bin := filepath.Join(scratch, "source"), filepath.Join(scratch, "bin")
			if err := unpackModule(haruspex.PodPrograms(), source); err != nil {
				return Image{}, err
			}
			if err := s.goBuild(ctx, source, bin, false, task, "-ldflags", "-s -w", "./fixtures/..."); err != nil {
				return Image{}, err
			}
			programs, err := os.ReadDir(bin)
			if err != nil {
				return Image{}, err
			}
			entries := []entry{folder(strings.TrimPrefix(probe.Scratch, "/"), 0o777)}
			for _, built := range programs {
				entries = append(entries, program(built.Name(), filepath.Join(bin, built.Name())))
			}
			return s.pack(blueprint{
				entries:   entries,
				config:    v1.Config{Entrypoint: []string{probe.Program}, Env: []string{probe.EditionVariable + "=" + probe.FirstEdition}},
				secondEnv: []string{probe.EditionVariable + "=" + probe.SecondEdition},
			}, key, archive, scratch)
		},
	})
}
