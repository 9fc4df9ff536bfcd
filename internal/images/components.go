package images

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/haruspex/haruspex/fixtures"
	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// pinSuffix hides a pin's files from the Go tool: a nested module can be neither embedded nor installed.
const pinSuffix = ".pin"

// component is a Go module pinned in fixtures/components/NAME, whose tool lines are the programs to build.
type component struct {
	name, module string
	// folder, if set, is the pin's in place of NAME.
	folder string
	note   string
	tags   string
	cgo    bool
	patch  *patch
	// stamp returns the variables that the project's own build sets with -X.
	stamp func(version string) []string
}

var (
	kubernetes = component{
		name:   "kubernetes",
		module: "k8s.io/kubernetes",
		tags:   "selinux notest grpcnotrace",
		stamp:  kubernetesStamp,
	}
	etcd = component{name: "etcd", module: "go.etcd.io/etcd/server/v3"}
	cni  = component{name: "cni", module: "github.com/containernetworking/plugins"}
	runc = component{
		name:   "runc",
		module: "github.com/opencontainers/runc",
		tags:   "seccomp netgo osusergo",
		cgo:    true,
	}
	coreDNS = component{
		name:   "coredns",
		module: "github.com/coredns/coredns",
		note:   "only the plugins that kubeadm configures",
	}
	containerd = component{
		name:   "containerd",
		module: "github.com/containerd/containerd/v2",
		stamp: func(version string) []string {
			return []string{"github.com/containerd/containerd/v2/version.Version=" + version}
		},
	}
)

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
	component
	version string
	files   fs.FS
	flags   []string
	key     cache.Key
}

func (c component) pin(arch string) (pinned, error) {
	files, err := fs.Sub(fixtures.Files(), path.Join("components", cmp.Or(c.folder, c.name)))
	if err != nil {
		return pinned{}, err
	}
	version, err := requiredVersion(files, "go.mod"+pinSuffix, c.module)
	if err != nil {
		return pinned{}, err
	}
	inputs, err := cache.Inputs(files)
	if err != nil {
		return pinned{}, err
	}
	ldflags := "-s -w"
	if c.cgo {
		ldflags += " -linkmode external -extldflags -static" // the node's C library is not this machine's
	}
	if c.stamp != nil {
		ldflags += " -X " + strings.Join(c.stamp(version), " -X ")
	}
	flags := []string{"-tags", c.tags, "-ldflags", ldflags}
	if c.patch != nil {
		inputs = append(inputs, c.patch.file, c.patch.old, c.patch.replacement)
	}
	key := cache.NewKey(c.name, append(append(inputs, flags...), "tool", arch)...)
	return pinned{component: c, version: version, files: files, flags: flags, key: key}, nil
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
	return reports.Component{Name: p.name, Version: p.version, Note: p.note}
}

// programs returns a folder with the component's programs.
func (s *Store) programs(ctx context.Context, p pinned) (string, error) {
	return s.ensure(ctx, p.key, "build "+p.name+" "+p.version, func(dir, scratch string, task *progress.Task) error {
		if err := unpackModule(p.files, scratch); err != nil {
			return err
		}
		if p.patch != nil {
			if err := p.patch.apply(ctx, p, scratch); err != nil {
				return err
			}
		}
		return s.goBuild(ctx, scratch, dir, p.cgo, task, append(p.flags, "tool")...)
	})
}

// unpackModule copies a module's files into dir, under their real names.
func unpackModule(files fs.FS, dir string) error {
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	pins, err := fs.Glob(files, "*"+pinSuffix)
	for _, pin := range pins {
		if err := os.Rename(filepath.Join(dir, pin), filepath.Join(dir, strings.TrimSuffix(pin, pinSuffix))); err != nil {
			return err
		}
	}
	return err
}

// goTool runs the go command with none of the user's build settings, so that
// all components share compiled packages and the pins are never rewritten.
func goTool(dir string, args ...string) command.Command {
	return command.Command{
		Args: append([]string{"go"}, args...),
		Dir:  dir,
		Env:  []string{"GOFLAGS=-mod=readonly -buildvcs=false", "GOWORK=off"},
	}
}

// buildChatter is the name of a package that is being compiled, or of a module that is being fetched.
var buildChatter = regexp.MustCompile(`^(\S+|go: downloading .*)$`)

func (s *Store) goBuild(ctx context.Context, module, out string, cgo bool, task *progress.Task, args ...string) error {
	return s.goCompile(ctx, module, cgo, task, append([]string{"build", "-v", "-trimpath", "-o", out + "/"}, args...))
}

func (s *Store) goCompile(ctx context.Context, module string, cgo bool, task *progress.Task, args []string) error {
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
