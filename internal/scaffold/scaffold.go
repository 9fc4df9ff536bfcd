// Package scaffold writes the Go module of `haruspex new claim`.
package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/haruspex/haruspex"
	"github.com/haruspex/haruspex/internal/buildinfo"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

//go:embed files/*.tmpl
var templateFiles embed.FS

// evidence was recorded from the template's claim on a kind cluster.
//
//go:embed files/evidence.json
var evidence []byte

// Module is one to write.
type Module struct {
	Dir, ClaimID string
	// Path defaults to example.com/SUITE.
	Path string
	// Checkout, if set, is a folder with Haruspex's source. Otherwise the module requires this binary's version.
	Checkout string
}

// Write returns the paths of the files. If any of them exists, it writes none.
func (m Module) Write() ([]string, error) {
	files, err := m.render(buildinfo.Tool().Version)
	if err != nil {
		return nil, err
	}
	if err := reports.CheckOutside(m.Dir); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := filepath.Join(m.Dir, name)
		if _, err := os.Lstat(file); err == nil {
			return nil, fmt.Errorf("%s exists; name a new folder with --out", file)
		}
		paths = append(paths, file)
	}
	return paths, files.Save(m.Dir)
}

// Tidy fetches the module's dependencies, and writes its go.sum.
func (m Module) Tidy(ctx context.Context, task *progress.Task) error {
	tidy := command.New("go", "mod", "tidy")
	tidy.Dir, tidy.OnStderr = m.Dir, task.Detail
	if _, err := tidy.Run(ctx); err != nil {
		return fmt.Errorf("%w\nThe files are written; run `go mod tidy` in %s once that is fixed. "+
			"If this version is not published, first run `go mod edit -replace %s=CHECKOUT` there", err, m.Dir, buildinfo.Module)
	}
	return nil
}

func (m Module) render(version string) (reports.Files, error) {
	if err := catalog.CheckID(m.ClaimID); err != nil {
		return nil, fmt.Errorf("the claim %q: %w", m.ClaimID, err)
	}
	goMod, err := m.goMod(version)
	if err != nil {
		return nil, err
	}
	files := reports.Files{"go.mod": goMod, "testdata/" + path.Base(m.ClaimID) + ".json": evidence}
	values := struct{ ID, Suite, Name, Haruspex string }{
		m.ClaimID, path.Dir(m.ClaimID), path.Base(m.ClaimID), buildinfo.Module,
	}
	for _, t := range template.Must(template.ParseFS(templateFiles, "files/*.tmpl")).Templates() {
		var text bytes.Buffer
		if err := t.Execute(&text, values); err != nil {
			return nil, err
		}
		files[strings.TrimSuffix(t.Name(), ".tmpl")] = text.Bytes()
	}
	return files, nil
}

func (m Module) goMod(version string) ([]byte, error) {
	name := cmp.Or(m.Path, "example.com/"+path.Dir(m.ClaimID))
	if err := module.CheckImportPath(name); err != nil {
		return nil, fmt.Errorf("--module: %w", err)
	}
	text, err := fs.ReadFile(haruspex.PodPrograms(), "go.mod")
	if err != nil {
		return nil, err
	}
	ours, err := modfile.ParseLax("go.mod", text, nil)
	if err != nil {
		return nil, err
	}
	file := &modfile.File{}
	if err := errors.Join(file.AddModuleStmt(name), file.AddGoStmt(ours.Go.Version)); err != nil {
		return nil, err
	}
	if m.Checkout != "" {
		version = "v0.0.0"
		err = m.replaceWithCheckout(file)
	} else if !semver.IsValid(version) || semver.Build(version) != "" { // such as (devel), or +dirty
		err = fmt.Errorf("this binary's version, %s, cannot be fetched; name a checkout of Haruspex with --source", version)
	}
	if err != nil {
		return nil, err
	}
	file.AddNewRequire(buildinfo.Module, version, false)
	return file.Format()
}

func (m Module) replaceWithCheckout(file *modfile.File) error {
	dir, err := filepath.Abs(m.Checkout)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	if err != nil || modfile.ModulePath(text) != buildinfo.Module {
		return fmt.Errorf("--source %s is not a checkout of Haruspex", m.Checkout)
	}
	return file.AddReplace(buildinfo.Module, "", dir, "")
}
