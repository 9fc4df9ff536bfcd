package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/reports"
)

// baselineCommit is the release that speed is compared with.
const baselineCommit = "256781e"

// baseline returns a folder with that commit's source.
func (b *bench) baseline(ctx context.Context) (string, error) {
	dir, archive := filepath.Join(b.dir, "baseline"), filepath.Join(b.dir, "baseline.tar")
	if host.Exists(dir) {
		return dir, nil
	}
	if _, err := command.New("git", "archive", "--output", archive, baselineCommit).Run(ctx); err != nil {
		return "", fmt.Errorf("the comparison needs a clone that has the commit %s: %w", baselineCommit, err)
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	_, err := command.New("tar", "--extract", "--file", archive, "--directory", dir).Run(ctx)
	return dir, err
}

// installed is a build of Haruspex, with the settings that lead it to its cache.
type installed struct {
	path string
	env  []string
}

func (p installed) command(args ...string) command.Command {
	call := command.New(append([]string{p.path}, args...)...)
	call.Env = p.env
	return call
}

// baselineProgram builds the baseline, unless a cold run has.
func (b *bench) baselineProgram(ctx context.Context) (installed, error) {
	if b.earlier.path != "" {
		return b.earlier, nil
	}
	dir, err := b.baseline(ctx)
	if err != nil {
		return installed{}, err
	}
	_, err = makeIn(dir, "build").Run(ctx)
	return installed{path: filepath.Join(dir, "bin", "haruspex")}, err
}

// makeIn leaves the Makefile in dir to choose its own build settings.
func makeIn(dir string, args ...string) command.Command {
	call := command.New(append([]string{"make"}, args...)...)
	call.Dir, call.Env = dir, []string{"MAKEFLAGS=", "GOFLAGS=", "GOGC=", "GOMEMLIMIT="}
	return call
}

// checkCovers refuses a run that could be quicker because it has shown less.
func checkCovers(ours, baseline *reports.Report) error {
	for _, theirs := range baseline.Claims {
		same := func(c reports.Claim) bool { return c.ID == theirs.ID && c.Verdict == theirs.Verdict }
		if !slices.ContainsFunc(ours.Claims, same) {
			return fmt.Errorf("%s is %s in %s, and not here", theirs.ID, theirs.Verdict, baselineCommit)
		}
	}
	return nil
}
