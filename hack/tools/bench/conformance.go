package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/reports"
)

func (b *bench) core(ctx context.Context) error {
	if _, err := b.haruspex(ctx, "images", "fetch"); err != nil {
		return err
	}
	stop := watchMemory(b.program)
	err := b.conformance(ctx, row{what: "make conformance, core", target: 4 * 60}, "core")
	if peak := stop(); err == nil {
		beside := fmt.Sprint(peak.processes, " processes")
		b.rows = append(b.rows, row{"peak memory of that run", "MiB", peak.mebibytes, 500, beside})
	}
	return err
}

func (b *bench) full(ctx context.Context) error {
	if _, err := b.haruspex(ctx, "images", "fetch", "--profile=full"); err != nil {
		return err
	}
	return b.conformance(ctx, row{what: "make conformance, full", target: 18 * 60}, "full")
}

// cold leaves out only the installation of the host's packages.
func (b *bench) cold(ctx context.Context) error {
	caches := filepath.Join(b.dir, "cold")
	clean := command.New("go", "clean", "-modcache") // the modules are read-only
	clean.Env = []string{
		"HARUSPEX_IMAGES=build", "HARUSPEX_CACHE_DIR=" + caches + "/haruspex", "GOCACHE=" + caches + "/go-build",
		"GOMODCACHE=" + caches + "/go-mod",
	}
	err := b.conformance(ctx, row{what: "make conformance, nothing cached", target: 25 * 60}, "core", clean.Env...)
	_, cleanErr := clean.Run(context.WithoutCancel(ctx))
	return errors.Join(err, cleanErr, os.RemoveAll(caches))
}

func (b *bench) conformance(ctx context.Context, r row, profile string, env ...string) error {
	if err := b.down(ctx); err != nil {
		return err
	}
	call := command.New("make", "conformance", "ARGS="+command.Quote("--profile", profile, "--out", b.newReport()))
	call.Env = append([]string{"MAKEFLAGS="}, env...)
	took, err := timed(ctx, call)
	report, _, readErr := reports.Read(b.lastReport())
	if err := cmp.Or(err, readErr); err != nil {
		return err
	}
	var phases []string
	for _, p := range report.Phases {
		phases = append(phases, fmt.Sprintf("%s %.0f s", p.Name, p.DurationSeconds))
	}
	r.figure, r.unit, r.beside = took, "s", strings.Join(phases, ", ")
	b.rows = append(b.rows, r)
	return nil
}
