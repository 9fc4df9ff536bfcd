package images

import (
	"context"
	"debug/elf"
	"errors"
	"os"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// RunnerImage is this very program, for a Job.
var RunnerImage Portable = runner{}

const runnerName = "haruspex"

type runner struct{}

func (runner) publishedPath() string {
	program, _ := os.ReadFile(self()) // get reports that
	return publishedPath(runnerName, string(program))
}

func (r runner) get(ctx context.Context, s *Store) (Image, error) {
	if !isStaticELF(self()) {
		return Image{}, errors.New("--runner packs this very program, which must be a static one for Linux; " +
			"use a release, or build it with CGO_ENABLED=0")
	}
	key := cache.NewKey(runnerName, s.PublishedName(r))
	return s.first(ctx, recipe{
		key:   key,
		title: "pack this program",
		make: func(_ context.Context, archive, scratch string, _ *progress.Task) (Image, error) {
			plan := programAlone(self(), runnerName)
			plan.config.User = NonRoot
			return s.pack(plan, key, archive, scratch)
		},
	})
}

func self() string {
	path, _ := os.Executable() // reading "" fails
	return path
}

func isStaticELF(path string) bool {
	program, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer program.Close() //nolint:errcheck // It was only read.
	return !slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

func programAlone(path, called string) blueprint {
	inside := "usr/local/bin/" + called
	return blueprint{
		entries: []entry{program(inside, path), folder("tmp", 0o777)},
		config:  v1.Config{Entrypoint: []string{"/" + inside}, Env: []string{"HOME=/tmp"}},
	}
}
