package images

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/haruspex/haruspex/framework/internal/cache"
	"github.com/haruspex/haruspex/framework/internal/progress"
	"github.com/haruspex/haruspex/reports"
)

// AddOn is a controller or agent that runs as a pod, and the manifests that its project publishes.
type AddOn struct {
	component
	// repository is the project's own image, whose tag is the module's version.
	repository string
	// built is the program's name as Go builds it, and inside its path in the project's image.
	built, inside string
	// byCommand is set if that image has the program as its command and not its entrypoint, so that the manifests repeat its path.
	byCommand bool
	// manifests are patterns of files in the module.
	manifests []string
}

// The add-ons that run as pods.
var (
	NetworkPolicies = AddOn{
		component:  component{name: "kube-network-policies", module: "sigs.k8s.io/kube-network-policies"},
		repository: "networking/kube-network-policies", built: "cmd", inside: "bin/netpol", byCommand: true, manifests: []string{"install.yaml"},
	}
	AgentSandbox = AddOn{
		component:  component{name: "agent-sandbox", module: "sigs.k8s.io/agent-sandbox"},
		repository: "agent-sandbox/agent-sandbox-controller", built: "agent-sandbox-controller", inside: "agent-sandbox-controller",
		// The last has the same Deployment as controller.yaml, with --extensions.
		manifests: []string{"k8s/crds/*.yaml", "k8s/*rbac.generated.yaml", "k8s/controller.yaml", "k8s/extensions.yaml", "k8s/extensions.controller.yaml"},
	}
)

const kubernetesRegistry = "registry.k8s.io"

// AddOnImage returns an add-on's image, pulled or built as the mode says.
func (s *Store) AddOnImage(ctx context.Context, a AddOn) (Image, error) {
	pin, err := a.pin(s.Arch)
	if err != nil {
		return Image{}, err
	}
	var recipes []recipe
	if s.Mode != Build {
		pull, err := s.pullRecipe(strings.TrimSuffix(cmp.Or(s.Registry, kubernetesRegistry), "/") + "/" + a.repository + ":" + pin.version)
		if err != nil {
			return Image{}, err
		}
		recipes = append(recipes, pull)
	}
	if key := cache.NewKey(a.name+"-image", pin.key.Digest, a.inside, strconv.FormatBool(a.byCommand)); s.Mode != Pull {
		recipes = append(recipes, recipe{key: key, title: "build the image of " + a.name, make: func(ctx context.Context, archive, scratch string, _ *progress.Task) (Image, error) {
			bin, err := s.programs(ctx, pin)
			if err != nil {
				return Image{}, err
			}
			entries := []entry{program(a.inside, filepath.Join(bin, a.built)), folder("tmp", 0o777)}
			config := v1.Config{Entrypoint: []string{"/" + a.inside}}
			if a.byCommand {
				config = v1.Config{Cmd: config.Entrypoint}
			}
			return s.pack(blueprint{entries: entries, config: config}, key, archive, scratch)
		}})
	}
	image, err := s.first(ctx, recipes...)
	image.Components = []reports.Component{pin.record()}
	return image, err
}

// AddOnManifests returns a folder with an add-on's manifests, named in the order in which to apply them.
func (s *Store) AddOnManifests(ctx context.Context, a AddOn) (string, error) {
	pin, err := a.pin(s.Arch)
	if err != nil {
		return "", err
	}
	key := cache.NewKey(a.name+"-manifests", append([]string{pin.version}, a.manifests...)...)
	return s.ensure(ctx, key, "fetch the manifests of "+a.name, func(dir, scratch string, _ *progress.Task) error {
		source, err := moduleSource(ctx, pin.files, a.module, scratch)
		if err != nil {
			return err
		}
		for i, pattern := range a.manifests {
			names, _ := fs.Glob(os.DirFS(source), pattern) // fails only for a bad pattern
			if len(names) == 0 {
				return fmt.Errorf("%s %s has no %s", a.module, pin.version, pattern)
			}
			for _, name := range names {
				content, err := os.ReadFile(filepath.Join(source, name))
				if err := cmp.Or(err, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%02d-%s", i, path.Base(name))), content, 0o644)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// GVisor returns a folder with the programs runsc and shim. They are always built: no image of them is published.
func (s *Store) GVisor(ctx context.Context, keepOOMScore bool) (dir string, built reports.Component, err error) {
	gVisor := component{name: "gvisor", module: "gvisor.dev/gvisor"}
	if keepOOMScore {
		gVisor.patch = &patch{file: "pkg/shim/v1/service.go", old: "oomScoreMaxKillable = -999", replacement: "oomScoreMaxKillable = 0"}
		gVisor.note = "patched: its shim keeps an OOM score of 0"
	}
	pin, err := gVisor.pin(s.Arch)
	if err != nil {
		return "", built, err
	}
	dir, err = s.programs(ctx, pin)
	return dir, pin.record(), err
}
