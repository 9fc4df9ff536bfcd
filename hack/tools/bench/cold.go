package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/haruspex/haruspex/internal/host/command"
)

func (b *bench) cold(ctx context.Context) error {
	dir, err := b.baseline(ctx)
	if err != nil {
		return err
	}
	ownHome := filepath.Join(b.dir, "cold")
	own, err := b.coldRun(ctx, ".", installedIn(ownHome))
	if err := errors.Join(err, os.RemoveAll(ownHome)); err != nil {
		return err
	}
	// It is kept, so that `core` need not build the baseline's Kubernetes a second time.
	b.earlier = installedIn(filepath.Join(b.dir, "cold-baseline"))
	base, err := b.coldRun(ctx, dir, b.earlier)
	if err != nil {
		return err
	}
	b.rows = append(b.rows, row{
		"make conformance with nothing cached, over " + baselineCommit, "times", own.seconds / base.seconds, 0.75,
		fmt.Sprintf("%.0f s, and %.0f s", own.seconds, base.seconds),
	})
	return checkCovers(own.report, base.report)
}

func installedIn(dir string) installed {
	return installed{
		path: filepath.Join(dir, "bin", "haruspex"),
		env:  []string{"HARUSPEX_IMAGES=build", "HARUSPEX_CACHE_DIR=" + filepath.Join(dir, "cache")},
	}
}

// coldRun leaves out only the installation of the host's packages.
func (b *bench) coldRun(ctx context.Context, checkout string, program installed) (timedRun, error) {
	goCaches := filepath.Join(b.dir, "go")
	clean := command.New("go", "clean", "-modcache") // the modules are read-only
	clean.Env = []string{"GOCACHE=" + goCaches + "/build", "GOMODCACHE=" + goCaches + "/mod"}
	call := makeIn(checkout, "conformance", "HARUSPEX="+program.path, "ARGS="+command.Quote("--out", b.newReport()))
	call.Env = slices.Concat(call.Env, clean.Env, program.env)
	run, err := b.timeRun(ctx, call)
	_, cleanErr := clean.Run(context.WithoutCancel(ctx))
	return run, errors.Join(err, cleanErr, os.RemoveAll(goCaches))
}
