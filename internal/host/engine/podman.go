package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/host/userdirs"
	"github.com/haruspex/haruspex/reports"
)

type podmanInfo struct {
	Host struct {
		Arch, Kernel, CgroupVersion string
		CPUs                        int
		MemTotal                    int64
		ServiceIsRemote             bool
		Security                    struct{ Rootless bool }
	}
	Store   struct{ GraphRoot string }
	Version struct{ Version string }
}

func (e *Engine) describePodman(ctx context.Context) error {
	if !PodmanIsRemote() && os.Getenv("CONTAINERS_CONF") == "" {
		if err := e.configurePodman(ctx, podmanSettings(host.Inspect())); err != nil {
			return err
		}
	}
	out, err := e.Run(ctx, "info", "--format", "json")
	if err != nil {
		return err
	}
	var info podmanInfo
	if err := json.Unmarshal([]byte(out), &info); err != nil {
		return err
	}
	e.Version, e.StorageDir = info.Version.Version, info.Store.GraphRoot
	e.Arch, e.Kernel, e.CgroupMode = info.Host.Arch, info.Host.Kernel, info.Host.CgroupVersion
	e.Rootless = info.Host.Security.Rootless
	e.CPUs, e.Memory, e.Elsewhere = info.Host.CPUs, info.Host.MemTotal, info.Host.ServiceIsRemote
	var endpoint string
	if e.Elsewhere {
		e.Env, e.Adjustments = nil, nil // the service has its own configuration
		endpoint, err = e.podmanEndpoint(ctx)
	}
	e.Host = hostOf(ctx, endpoint)
	return err
}

// PodmanIsRemote reports whether Podman is known, before it is asked, to be only a client here.
func PodmanIsRemote() bool {
	return runtime.GOOS != "linux" || os.Getenv("CONTAINER_HOST") != "" || os.Getenv("CONTAINER_CONNECTION") != ""
}

// podmanEndpoint chooses the service's address as the client does.
func (e *Engine) podmanEndpoint(ctx context.Context) (string, error) {
	named, endpoint := os.Getenv("CONTAINER_CONNECTION"), os.Getenv("CONTAINER_HOST")
	if named == "" && endpoint != "" {
		return endpoint, nil
	}
	out, err := e.Run(ctx, "system", "connection", "list", "--format", "json")
	if err != nil {
		return "", err
	}
	var connections []struct {
		Name, URI string
		Default   bool
	}
	if err := json.Unmarshal([]byte(out), &connections); err != nil {
		return "", err
	}
	for _, connection := range connections {
		if connection.Name == named || named == "" && connection.Default {
			return connection.URI, nil
		}
	}
	return "", nil
}

// podmanSetting is lines of containers.conf, and the reason for them.
type podmanSetting struct {
	name, reason string
	lines        []string
}

// podmanSettings returns nothing on a host where Podman's own configuration works.
func podmanSettings(facts host.Facts) []podmanSetting {
	var settings []podmanSetting
	add := func(applies bool, name, reason string, lines ...string) {
		if applies {
			settings = append(settings, podmanSetting{name, reason, lines})
		}
	}
	add(facts.CannotRaiseLimits, "podman-limits",
		"Without CAP_SYS_RESOURCE, Podman cannot raise the limits that it gives a container.",
		fmt.Sprintf(`containers.default_ulimits = ["nofile=%d:%[1]d", "nproc=%d:%[2]d"]`,
			facts.MaxOpenFiles, facts.MaxProcesses))
	add(!facts.Systemd, "podman-without-systemd", "systemd does not run on the host.",
		`engine.cgroup_manager = "cgroupfs"`, `engine.events_logger = "file"`, `containers.log_driver = "k8s-file"`)
	add(facts.HybridCgroups, "podman-runc", "crun refuses a host that mounts both cgroup versions.",
		`engine.runtime = "runc"`)
	add(facts.Netavark && !facts.CNIPlugins, "podman-netavark", "Podman may choose CNI, whose plugins are not installed.",
		`network.network_backend = "netavark"`)
	add(len(settings) > 0, "podman-pids", "Podman's default of 2048 tasks is too few for a node.",
		"containers.pids_limit = 0")
	return settings
}

// configurePodman gives Podman a configuration file of ours and leaves the user's as it is.
func (e *Engine) configurePodman(ctx context.Context, settings []podmanSetting) error {
	if len(settings) == 0 {
		return nil
	}
	var lines []string
	for _, setting := range settings {
		lines = append(lines, setting.lines...)
		e.Adjustments = append(e.Adjustments, reports.Adjustment{
			Name: setting.name, Reason: setting.reason,
			Change: "A private containers.conf sets " + strings.Join(setting.lines, ", ") + ".",
		})
	}
	state, err := userdirs.State()
	if err != nil {
		return err
	}
	const file = "containers.conf"
	dir, err := cache.Cache{Dir: state}.Ensure(ctx, cache.NewKey("podman", lines...), func(dir string) error {
		return os.WriteFile(filepath.Join(dir, file), []byte(podmanTOML(lines)), 0o644)
	})
	e.Env = []string{"CONTAINERS_CONF=" + filepath.Join(dir, file)}
	return err
}

// podmanTOML groups dotted keys into tables.
func podmanTOML(lines []string) string {
	var toml strings.Builder
	for _, table := range []string{"containers", "engine", "network"} {
		fmt.Fprintf(&toml, "[%s]\n", table)
		for _, line := range lines {
			if setting, found := strings.CutPrefix(line, table+"."); found {
				fmt.Fprintln(&toml, setting)
			}
		}
	}
	return toml.String()
}
