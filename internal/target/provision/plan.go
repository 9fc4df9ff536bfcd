// Package provision gets a cluster with the probe on its nodes: a new one, one that was kept, or the user's own.
package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/host/userdirs"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/internal/target/foreign"
	"github.com/haruspex/haruspex/internal/target/kind/cluster"
)

// Disk space, measured on amd64 and rounded up.
const (
	roomToBuild   = 10 << 30 // modules, compiled packages, binaries and the archive
	roomToPull    = 1 << 30
	roomForProbe  = 256 << 20
	roomForImage  = 2 << 30 // in the engine, unpacked
	roomForNode   = 1 << 30
	roomForReport = 16 << 20
)

// Options are the flags that describe a cluster.
type Options struct {
	// Kept or Foreign names a cluster to use.
	Kept    string
	Foreign foreign.Options
	// NodeSelector and Tolerations are for any cluster, and Registry for a foreign one too.
	// The rest describe one to create.
	NodeSelector string
	Tolerations  []string
	Version      string
	Images       string
	Registry     string
	NodeImage    string
	KindConfig   string
}

// Flags returns the options as they would be typed.
func (o Options) Flags() []string {
	var flags []string
	for _, flag := range [][2]string{
		{"--k8s-version", o.Version}, {"--images", o.Images}, {"--registry", o.Registry},
		{"--node-image", o.NodeImage}, {"--kind-config", o.KindConfig},
	} {
		if flag[1] != "" {
			flags = append(flags, flag[:]...)
		}
	}
	return flags
}

// PlacementFlags returns those that choose nodes, as they would be typed.
func (o Options) PlacementFlags() (flags []string) {
	if o.NodeSelector != "" {
		flags = append(flags, "--node-selector", o.NodeSelector)
	}
	for _, toleration := range o.Tolerations {
		flags = append(flags, "--toleration", toleration)
	}
	return flags
}

// Plan is options that have been checked.
type Plan struct {
	// Foreign is nil for a cluster of Haruspex's.
	Foreign *session.Foreign

	options    Options
	placement  placement.Placement
	engineName string
	kept       *cluster.Cluster
	shape      *cluster.Shape
	release    images.Release
	store      *images.Store
	engine     *engine.Engine
}

// NewPlan checks the user's input, and touches nothing.
func NewPlan(options Options) (*Plan, error) {
	store, err := NewStore(options)
	if err != nil {
		return nil, err
	}
	plan := &Plan{options: options, store: store}
	if plan.placement, err = placement.Parse(options.NodeSelector, options.Tolerations); err != nil {
		return nil, err
	}
	if options.Foreign.IsNamed() {
		return plan, plan.checkForeign()
	}
	flags := options.Foreign.Flags()
	if len(flags) > 0 && flags[0] != "--allow" { // on a cluster of ours, everything is allowed
		return nil, fmt.Errorf("%s is for a cluster of your own; name its file with --kubeconfig", flags[0])
	}
	if _, err := options.Foreign.Terms(); err != nil {
		return nil, err
	}
	if options.Kept != "" {
		return plan, plan.findKept()
	}
	if plan.engineName, err = engine.Preferred(); err != nil {
		return nil, err
	}
	if plan.release, err = images.FindRelease(cmp.Or(options.Version, images.DefaultVersion), store.Mode); err != nil {
		return nil, err
	}
	if plan.shape, err = cluster.LoadShape(options.KindConfig); err != nil {
		return nil, fmt.Errorf("--kind-config: %w", err)
	}
	return plan, plan.checkImageOptions()
}

// NewStore returns the cache, with the source of images that the options give.
func NewStore(options Options) (*images.Store, error) {
	mode, err := images.ParseMode(cmp.Or(options.Images, os.Getenv("HARUSPEX_IMAGES"), string(images.Auto)))
	if err != nil {
		return nil, err
	}
	cacheDir, err := userdirs.Cache()
	if err != nil {
		return nil, err
	}
	return &images.Store{
		Cache: cache.Cache{Dir: cacheDir}, Mode: mode, Registry: options.Registry,
		CheckBuildTools: func(ctx context.Context) error {
			// A fallback from pulling has not been checked for yet.
			return slices.Concat(
				doctor.Go(ctx),
				doctor.BuildTools(ctx),
				doctor.Disk(doctor.Room{For: "the build", Dir: cacheDir, Bytes: roomToBuild}),
			).Err()
		},
	}, nil
}

// Existing says how to read the cluster, unless it is yet to be created.
func (p *Plan) Existing() (reader session.Session, exists bool) {
	if p.kept != nil {
		return session.Session{Kubeconfig: p.kept.Kubeconfig()}, true
	}
	return session.Session{Foreign: p.Foreign}, p.Foreign != nil
}

func (p *Plan) findKept() (err error) {
	describing := p.options
	describing.Images = ""
	if flags := describing.Flags(); len(flags) > 0 {
		return fmt.Errorf("%s describes a new cluster, and --cluster names one that exists", flags[0])
	}
	if p.kept, err = cluster.Find(p.options.Kept); err != nil {
		return err
	}
	if !p.kept.Ready {
		return fmt.Errorf("the cluster %s was never finished; `haruspex cluster down %[1]s` removes it", p.kept.Name)
	}
	p.engineName = p.kept.EngineName
	return nil
}

func (p *Plan) checkImageOptions() error {
	options := p.options
	switch {
	case options.NodeImage != "" && options.Version+options.Registry != "":
		return errors.New(
			"--node-image decides the Kubernetes version and the registry; leave out --k8s-version and --registry",
		)
	case options.NodeImage != "":
		if err := images.CheckReference(options.NodeImage); err != nil {
			return fmt.Errorf("--node-image: %w", err)
		}
	case options.Registry != "":
		return images.CheckRegistry(options.Registry)
	}
	return nil
}

// Examine checks the host for all that the plan needs, and for room in reportDir.
// It must succeed before Provide is called.
func (p *Plan) Examine(ctx context.Context, reportDir string) doctor.Findings {
	if p.Foreign != nil {
		return doctor.Disk(reportRoom(reportDir)...)
	}
	var findings doctor.Findings
	p.engine, findings = doctor.Engine(ctx, p.engineName)
	p.store.Arch = runtime.GOARCH
	if p.engine != nil {
		p.store.Arch = p.engine.Arch
	}
	buildsNode := p.kept == nil && p.store.Mode == images.Build && !p.store.HasNode(p.release)
	if buildsNode || !p.store.HasProbe() {
		findings = append(findings, doctor.Go(ctx)...)
	}
	rooms := []doctor.Room{{For: "the cache", Dir: p.store.Cache.Dir, Bytes: roomForProbe}}
	if p.kept == nil && (p.options.NodeImage != "" || !p.store.HasNode(p.release)) {
		tools, room := p.examineNodeImage(ctx)
		findings, rooms[0].Bytes = append(findings, tools...), room
	}
	if p.kept == nil && p.engine != nil {
		rooms = append(rooms, doctor.Room{
			For:   "the nodes",
			Dir:   p.engine.StorageDir,
			Bytes: roomForImage + roomForNode*uint64(p.shape.NodeCount()),
		})
	}
	return append(findings, doctor.Disk(append(rooms, reportRoom(reportDir)...)...)...)
}

// reportRoom is empty for a command that writes no report.
func reportRoom(dir string) []doctor.Room {
	absolute, err := filepath.Abs(dir)
	if err != nil || dir == "" {
		return nil
	}
	return []doctor.Room{{For: "the report", Dir: absolute, Bytes: roomForReport}}
}

// NodeCount is the number of nodes that a cluster of Haruspex's has, or will have.
func (p *Plan) NodeCount() int {
	if p.kept != nil {
		return len(p.kept.Nodes)
	}
	return p.shape.NodeCount()
}

func (p *Plan) examineNodeImage(ctx context.Context) (findings doctor.Findings, room uint64) {
	switch {
	case p.options.NodeImage != "" || p.store.Mode == images.Pull || p.release.Built == "":
		return nil, roomToPull
	case p.store.Mode == images.Build || p.release.Stock == "":
		return doctor.BuildTools(ctx), roomToBuild
	}
	findings = doctor.BuildTools(ctx)
	for i := range findings {
		if findings[i].Status == doctor.Missing {
			findings[i].Status = doctor.Warning
			findings[i].Detail = "if it cannot be pulled, " + findings[i].Detail
		}
	}
	return findings, roomToPull
}
