package images

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/haruspex/haruspex"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// podLayout is part of the cache key. Raise it when the Go code here changes what goes where.
const podLayout = "3"

// podImage is an image of programs from fixtures. It is never pulled.
type podImage struct {
	name, title string
	// programs are folders of fixtures. The first is the entrypoint.
	programs []string
	// library, if set, is C source that becomes the emulator's library.
	library string
	// finish, if set, adds what is not a program.
	finish func(ctx context.Context, s *Store, plan *blueprint) error
}

var (
	probeImage = podImage{
		name:     ProbeName,
		title:    "the probe",
		programs: []string{"probe", "ids", "meter", "witness", "serving", "csi"},
		finish: func(_ context.Context, _ *Store, plan *blueprint) error {
			plan.config.Env = []string{probe.EditionVariable + "=" + probe.FirstEdition}
			plan.secondEnv = []string{probe.EditionVariable + "=" + probe.SecondEdition}
			return nil
		},
	}
	gpuProbeImage = podImage{name: "gpu-probe", title: "the GPU probe", programs: []string{"probe", "gpuprobe"},
		finish: func(ctx context.Context, s *Store, plan *blueprint) (err error) {
			plan.entries = append(plan.entries, folder("tmp", 0o777))
			plan.base, err = s.libc(ctx)
			return err
		}}
	gpuEmulatorImage = podImage{
		name:     "gpu-emulator",
		title:    "the GPU emulator",
		programs: []string{"gpuemulator"},
		library:  "fixtures/libcuda/libcuda.c",
	}
)

// Probe returns the image that the pods of claims run, unless they ask for another.
func (s *Store) Probe(ctx context.Context) (Image, error) { return s.ours(ctx, probeImage) }

// GPUProbe returns an image with the probe, the GPU probe and a C library.
func (s *Store) GPUProbe(ctx context.Context) (Image, error) { return s.ours(ctx, gpuProbeImage) }

func (s *Store) ours(ctx context.Context, p podImage) (Image, error) {
	compiled, err := p.programsKey(s.Arch)
	if err != nil {
		return Image{}, err
	}
	key := p.key(compiled)
	return s.first(ctx, recipe{
		key:   key,
		title: "build " + p.title,
		make: func(ctx context.Context, archive, scratch string, task *progress.Task) (Image, error) {
			bin := filepath.Join(scratch, "bin")
			packed, err := unpackFromKit(compiled, bin)
			if err == nil && !packed {
				err = s.compile(ctx, p, bin, scratch, task)
			}
			plan := blueprint{
				entries: []entry{folder(strings.TrimPrefix(probe.Scratch, "/"), 0o777)},
				config:  v1.Config{Entrypoint: []string{"/" + p.programs[0]}},
			}
			plan.alias = "localhost/" + p.publishedPath() // so that --kubeconfig finds it on a kept cluster too
			for _, name := range p.programs {
				plan.entries = append(plan.entries, program(name, filepath.Join(bin, name)))
			}
			if p.library != "" {
				plan.entries = append(plan.entries, program(emulator.Library, filepath.Join(bin, emulator.Library)))
			}
			if err == nil && p.finish != nil {
				err = p.finish(ctx, s, &plan)
			}
			if err != nil {
				return Image{}, err
			}
			return s.pack(plan, key, archive, scratch)
		},
	})
}

func (p podImage) key(compiled cache.Key) cache.Key {
	return cache.NewKey(p.name, compiled.Digest, podLayout)
}

func (p podImage) programsKey(arch string) (cache.Key, error) {
	inputs, err := p.inputs()
	return cache.NewKey(p.name+"-programs", append(inputs, arch)...), err
}

func (s *Store) compile(ctx context.Context, p podImage, bin, scratch string, task *progress.Task) error {
	source, args := filepath.Join(scratch, "source"), []string{"-ldflags", "-s -w"}
	for _, name := range p.programs {
		args = append(args, "./fixtures/"+name)
	}
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	if err := unpackModule(haruspex.PodPrograms(), source); err != nil {
		return err
	}
	if p.library != "" {
		err := s.compileLibrary(ctx, filepath.Join(source, p.library), filepath.Join(bin, emulator.Library))
		if err != nil {
			return err
		}
	}
	return s.goBuild(ctx, source, bin, false, task, args...)
}

// inputs leaves out the programs of other images, so that a change to one rebuilds only its own.
func (p podImage) inputs() (own []string, err error) {
	all, err := cache.Inputs(haruspex.PodPrograms())
	programs := slices.Concat(probeImage.programs, gpuProbeImage.programs, gpuEmulatorImage.programs)
	for file := range slices.Chunk(all, 2) {
		dir := strings.TrimPrefix(path.Dir(file[0]), "fixtures/")
		if !slices.Contains(programs, dir) || slices.Contains(p.programs, dir) {
			own = append(own, file...)
		}
	}
	return own, err
}

// compileLibrary links against no C library, so the result loads with whichever one a pod has.
func (s *Store) compileLibrary(ctx context.Context, source, library string) error {
	compiler := strings.Fields(os.Getenv("CC"))
	if len(compiler) == 0 {
		if _, err := exec.LookPath("gcc"); err != nil || runtime.GOOS != "linux" || runtime.GOARCH != s.Arch {
			return fmt.Errorf("the emulated GPUs need a C compiler for Linux on %s; install gcc, or name one in CC", s.Arch)
		}
		compiler = []string{"gcc"}
	}
	_, err := command.New(append(compiler, "-O2", "-shared", "-fPIC", "-nostdlib", "-fno-stack-protector",
		"-Wl,-Bsymbolic", "-o", library, source)...).Run(ctx)
	return err
}
