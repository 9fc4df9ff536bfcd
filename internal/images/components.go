package images

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/sync/semaphore"

	"github.com/haruspex/haruspex/fixtures"
	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// pinSuffix hides a pin's files from the Go tool: a nested module can be neither embedded nor installed.
const pinSuffix = ".pin"

// Component is a pinned Go module. The tool lines of its pin are the programs to build.
type Component struct {
	Name, Module string
	// Pin has go.mod.pin and go.sum.pin. Only its files that end in .pin count towards the cache key.
	Pin   fs.FS
	Patch *Patch
	Compile

	cgo bool
}

// SharedLibraries is the Note of a program whose pin has Kubernetes' versions of the libraries that both use.
const SharedLibraries = "with Kubernetes' versions of shared libraries"

// Compile is how a component's programs are built, where that is not `go build tool`.
type Compile struct {
	// Packages, if set, are the only ones of the pin's tools to build.
	Packages []string
	Tags     string
	// Unoptimized takes about a fifth off the time to compile a program that uses little CPU.
	// It is for one that shares no package with Kubernetes anyway.
	Unoptimized bool
	// Stamp returns the variables that the project's own build sets with -X.
	Stamp func(version string) []string
	// Note tells the readers of a report how the programs differ from the project's own.
	Note string
}

func (c Compile) packages() []string {
	if len(c.Packages) == 0 {
		return []string{"tool"}
	}
	return c.Packages
}

// The components of a node image. Each Release has its own pin of Kubernetes.
var (
	kubernetes = Component{
		Name:   "kubernetes",
		Module: "k8s.io/kubernetes",
		// Upstream's tag notest changes apimachinery, so almost no package would be shared with Haruspex's own build.
		Compile: Compile{Tags: "selinux grpcnotrace", Stamp: kubernetesStamp},
	}
	etcd = Component{Name: "etcd", Module: "go.etcd.io/etcd/server/v3", Pin: nodePin("etcd")}
	cni  = Component{Name: "cni", Module: "github.com/containernetworking/plugins", Pin: nodePin("cni")}
	runc = Component{
		Name:    "runc",
		Module:  "github.com/opencontainers/runc",
		Pin:     nodePin("runc"),
		Compile: Compile{Tags: "seccomp netgo osusergo"},
		cgo:     true,
	}
	coreDNS = Component{
		Name:    "coredns",
		Module:  "github.com/coredns/coredns",
		Pin:     nodePin("coredns"),
		Compile: Compile{Note: "only the plugins that kubeadm configures, " + SharedLibraries},
	}
	containerd = Component{
		Name:   "containerd",
		Module: containerdModule,
		Pin:    nodePin("containerd"),
		Compile: Compile{
			Packages: []string{containerdModule + "/cmd/containerd", containerdModule + "/cmd/ctr"},
			Stamp:    containerdStamp,
		},
	}
	// The project builds its shim without gRPC. It starts three times for each pod.
	containerdShim = Component{
		Name:   "containerd-shim",
		Module: containerdModule,
		Pin:    containerd.Pin,
		Compile: Compile{
			Packages: []string{containerdModule + "/cmd/containerd-shim-runc-v2"},
			Tags:     "no_grpc",
			Stamp:    containerdStamp,
		},
	}
)

const containerdModule = "github.com/containerd/containerd/v2"

func containerdStamp(version string) []string {
	return []string{containerdModule + "/version.Version=" + version}
}

func nodePin(folder string) fs.FS {
	pin, _ := fs.Sub(fixtures.Files(), path.Join("components", folder)) // fails only for a malformed path
	return pin
}

func kubernetesStamp(version string) []string {
	parts := strings.Split(strings.TrimPrefix(version, "v"), ".")
	var stamps []string
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		// A module has no commit. Left alone, the field would show a placeholder that looks like one.
		stamps = append(stamps, pkg+".gitVersion="+version, pkg+".gitMajor="+parts[0],
			pkg+".gitMinor="+parts[1], pkg+".gitCommit=")
	}
	return stamps
}

// pinned is a component with what its pin says.
type pinned struct {
	Component
	version string
	flags   []string
	key     cache.Key
}

func (c Component) pin(arch string) (pinned, error) {
	version, err := requiredVersion(c.Pin, "go.mod"+pinSuffix, c.Module)
	if err != nil {
		return pinned{}, err
	}
	var inputs []string
	for _, name := range pinFiles(c.Pin) {
		content, err := fs.ReadFile(c.Pin, name)
		if err != nil {
			return pinned{}, err
		}
		inputs = append(inputs, name, string(content))
	}
	if c.Patch != nil {
		inputs = append(inputs, c.Patch.File, c.Patch.Old, c.Patch.New)
		c.Note = c.Patch.Note
	}
	ldflags := "-s -w"
	if c.cgo {
		ldflags += " -linkmode external -extldflags -static" // the node's C library is not this machine's
	}
	if c.Stamp != nil {
		ldflags += " -X " + strings.Join(c.Stamp(version), " -X ")
	}
	flags := []string{"-tags", c.Tags, "-ldflags", ldflags}
	if c.Unoptimized { // the standard library stays shared
		flags = append(flags, "-gcflags=all=-N -l "+compilerFlags, "-gcflags=std="+compilerFlags)
	}
	key := cache.NewKey(c.Name, slices.Concat(inputs, flags, c.packages(), []string{arch})...)
	return pinned{Component: c, version: version, flags: flags, key: key}, nil
}

func pinFiles(files fs.FS) []string {
	names, _ := fs.Glob(files, "*"+pinSuffix) // fails only for a malformed pattern
	return names
}

func requiredVersion(files fs.FS, goMod, module string) (string, error) {
	content, err := fs.ReadFile(files, goMod)
	if err != nil {
		return "", err
	}
	parsed, err := modfile.ParseLax(goMod, content, nil)
	if err != nil {
		return "", err
	}
	for _, requirement := range parsed.Require {
		if requirement.Mod.Path == module {
			return requirement.Mod.Version, nil
		}
	}
	return "", fmt.Errorf("%s does not require %s", goMod, module)
}

func (p pinned) record() reports.Component {
	return reports.Component{Name: p.Name, Version: p.version, Note: p.Note}
}

// Describe returns what a report says of a component.
func (s *Store) Describe(c Component) (reports.Component, error) {
	pin, err := c.pin(s.Arch)
	return pin.record(), err
}

// Programs returns a folder with the component's programs. They are always built, whatever the mode.
func (s *Store) Programs(ctx context.Context, c Component) (string, error) {
	p, err := c.pin(s.Arch)
	if err != nil {
		return "", err
	}
	return s.ensure(ctx, p.key, "build "+p.Name+" "+p.version, func(dir, scratch string, task *progress.Task) error {
		if err := unpackModule(p.Pin, scratch); err != nil {
			return err
		}
		if p.Patch != nil {
			if err := p.Patch.apply(ctx, c, scratch); err != nil {
				return err
			}
		}
		return s.goBuild(ctx, scratch, dir, p.cgo, task, slices.Concat(p.flags, p.packages())...)
	})
}

// unpackModule copies a module's files into dir, under their real names.
func unpackModule(files fs.FS, dir string) error {
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	for _, name := range pinFiles(files) {
		file := filepath.Join(dir, name)
		if err := os.Rename(file, strings.TrimSuffix(file, pinSuffix)); err != nil {
			return err
		}
	}
	return nil
}

// These save the compiler time, and do not change what a program does. The Makefile has them too.
// Debug information would be stripped anyway, and the go command already keeps every core busy.
const compilerFlags = "-dwarf=false -c=1"

var compilerEnv = []string{"GOGC=600", "GOMEMLIMIT=1536MiB"}

// goTool runs the go command with none of the user's build settings, so that
// all components share compiled packages and the pins are never rewritten.
func goTool(dir string, args ...string) command.Command {
	return command.Command{
		Args: append([]string{"go"}, args...),
		Dir:  dir,
		Env: append([]string{
			"GOFLAGS=-mod=readonly -buildvcs=false '-gcflags=all=" + compilerFlags + "'", "GOWORK=off",
		}, compilerEnv...),
	}
}

// buildChatter is the name of a package that is being compiled, or of a module that is being fetched.
var buildChatter = regexp.MustCompile(`^(\S+|go: downloading .*)$`)

func (s *Store) goBuild(ctx context.Context, module, out string, cgo bool, task *progress.Task, args ...string) error {
	return s.goCompile(ctx, module, cgo, task, append([]string{"build", "-v", "-trimpath", "-o", out + "/"}, args...))
}

// compilations go two at a time. One leaves a core idle while it downloads and links, and more only take memory.
var compilations = semaphore.NewWeighted(2)

func (s *Store) goCompile(ctx context.Context, module string, cgo bool, task *progress.Task, args []string) error {
	if err := compilations.Acquire(ctx, 1); err != nil {
		return err
	}
	defer compilations.Release(1)
	build := goTool(module, args...)
	build.Env = append(build.Env, "GOOS=linux", "GOARCH="+s.Arch, "CGO_ENABLED=0")
	if cgo {
		build.Env = append(build.Env, "CGO_ENABLED=1")
	}
	build.OnStderr, build.Chatter = task.Detail, buildChatter
	_, err := build.Run(ctx)
	return err
}

// moduleSource returns the folder of a module that the module in files requires, checked against its go.sum.
func moduleSource(ctx context.Context, files fs.FS, module, scratch string) (string, error) {
	dir, err := os.MkdirTemp(scratch, "module-")
	if err != nil {
		return "", err
	}
	if err := unpackModule(files, dir); err != nil {
		return "", err
	}
	if _, err := goTool(dir, "mod", "download", module).Run(ctx); err != nil {
		return "", err
	}
	return goTool(dir, "list", "-m", "-f", "{{.Dir}}", module).Run(ctx)
}
