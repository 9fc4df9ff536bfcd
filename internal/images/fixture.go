package images

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/haruspex/haruspex"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/protocol/workload"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// podLayout is part of the cache key. Raise it when the Go code here changes what goes where.
const podLayout = "3"

// Fixture is an image of Haruspex's own programs. It is never pulled.
type Fixture struct {
	// Title is for messages.
	Name, Title string
	// Programs are folders of fixtures. The first is the entrypoint.
	Programs []string
	// Modules are folders of fixtures too. Each is built for WASI, as NAME.wasm.
	Modules []string
	// WithLibc adds a C library and /tmp, for programs that load shared libraries.
	WithLibc bool

	// env and secondEnv are as in blueprint.
	env, secondEnv []string
}

// ProbeImage is the image that the pods of claims run, unless they ask for another.
var ProbeImage = &Fixture{
	Name:      "probe",
	Title:     "the probe",
	Programs:  []string{"probe", "ids", "meter", "witness", "serving", "csi"},
	env:       []string{workload.EditionVariable + "=" + workload.FirstEdition},
	secondEnv: []string{workload.EditionVariable + "=" + workload.SecondEdition},
}

// Probe gets ProbeImage.
func (s *Store) Probe(ctx context.Context) (Image, error) { return s.Get(ctx, ProbeImage) }

func (f *Fixture) get(ctx context.Context, s *Store) (Image, error) {
	key := f.key(s.Arch)
	return s.first(ctx, recipe{
		key:   key,
		title: "build " + f.Title,
		make: func(ctx context.Context, archive, scratch string, task *progress.Task) (Image, error) {
			bin := filepath.Join(scratch, "bin")
			if err := s.unpackOrCompile(ctx, f, bin, scratch, task); err != nil {
				return Image{}, err
			}
			plan, err := f.blueprint(ctx, s, bin)
			if err != nil {
				return Image{}, err
			}
			return s.pack(plan, key, archive, scratch)
		},
	})
}

func (f *Fixture) blueprint(ctx context.Context, s *Store, bin string) (plan blueprint, err error) {
	plan = blueprint{
		entries:   []entry{folder(strings.TrimPrefix(probe.Scratch, "/"), 0o777)},
		config:    v1.Config{Entrypoint: []string{"/" + f.Programs[0]}, Env: f.env},
		secondEnv: f.secondEnv,
		alias:     "localhost/" + f.publishedPath(), // so that --kubeconfig finds it on a kept cluster too
	}
	for _, name := range f.Programs {
		plan.entries = append(plan.entries, program(name, filepath.Join(bin, name)))
	}
	for _, name := range f.Modules {
		plan.entries = append(plan.entries, program(name+".wasm", filepath.Join(bin, name+".wasm")))
	}
	if f.WithLibc {
		plan.entries = append(plan.entries, folder("tmp", 0o777))
		plan.base, err = s.libc(ctx)
	}
	return plan, err
}

func (f *Fixture) key(arch string) cache.Key {
	return cache.NewKey(f.Name, f.programsKey(arch).Digest, podLayout)
}

func (f *Fixture) programsKey(arch string) cache.Key {
	return cache.NewKey(f.Name+"-programs", append(f.inputs(), arch)...)
}

// publishedPath follows the source and not the content, so a run can name the image without building it.
func (f *Fixture) publishedPath() string {
	return publishedPath(f.Name, append(f.inputs(), podLayout)...)
}

// inputs leaves out the programs of other images, so that a change to one rebuilds only its own.
func (f *Fixture) inputs() (own []string) {
	all, _ := cache.Inputs(haruspex.PodPrograms()) // they are embedded
	mains, _ := fs.Glob(haruspex.PodPrograms(), "fixtures/*/main.go")
	for nameAndContent := range slices.Chunk(all, 2) {
		if strings.HasSuffix(nameAndContent[0], "_test.go") {
			continue
		}
		dir := path.Dir(nameAndContent[0])
		inProgram := slices.Contains(mains, path.Join(dir, "main.go"))
		if !inProgram || slices.Contains(slices.Concat(f.Programs, f.Modules), path.Base(dir)) {
			own = append(own, nameAndContent...)
		}
	}
	return own
}

func (s *Store) unpackOrCompile(ctx context.Context, f *Fixture, bin, scratch string, task *progress.Task) error {
	if files, found := inKit(f.programsKey(s.Arch)); found {
		return os.CopyFS(bin, files)
	}
	return s.compile(ctx, f, bin, scratch, task)
}

func (s *Store) compile(ctx context.Context, f *Fixture, bin, scratch string, task *progress.Task) error {
	source, args := filepath.Join(scratch, "source"), []string{"-ldflags", "-s -w"}
	for _, name := range f.Programs {
		args = append(args, "./fixtures/"+name)
	}
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	if err := unpackModule(haruspex.PodPrograms(), source); err != nil {
		return err
	}
	for _, name := range f.Modules {
		module := filepath.Join(bin, name+".wasm")
		build := goTool(source, "build", "-v", "-trimpath", "-ldflags", "-s -w", "-o", module, "./fixtures/"+name)
		build.Env = append(build.Env, "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
		build.OnStderr, build.Chatter = task.Detail, buildChatter
		if _, err := build.Run(ctx); err != nil {
			return err
		}
	}
	return s.goBuild(ctx, source, bin, false, task, args...)
}
