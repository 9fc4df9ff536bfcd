package doctor

import (
	"context"
	"os"
	"strings"

	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/host/engine"
)

const systemDocker = "unix:///var/run/docker.sock"

// noEngine says how to start the engine that the user has. It offers to install one only if there is none.
func noEngine(ctx context.Context, name, system string, err error) Finding {
	var fix string
	if name != engine.Podman && installed(engine.Docker) {
		fix = startDocker(ctx, system)
	}
	if fix == "" && name != engine.Docker && installed(engine.Podman) {
		fix = startPodman(system)
	}
	switch {
	case fix != "":
	case system != "linux":
		fix = "install Docker Desktop"
	case name == engine.Docker:
		return needsPackages("engine", err.Error(), "docker.io")
	default:
		return needsPackages("engine", err.Error(), "podman", "netavark", "runc", "iptables")
	}
	return Finding{Check: "engine", Status: Missing, Detail: err.Error(), Fix: fix}
}

// startDocker is empty for a client that has never had a daemon, as in many CI images.
func startDocker(ctx context.Context, system string) string {
	endpoint := engine.DockerEndpoint(ctx)
	switch {
	case endpoint != "" && !strings.HasPrefix(endpoint, "unix:"):
		return "start the Docker daemon that DOCKER_HOST or `docker context ls` names, and check that it can be reached"
	case system != "linux" || endpoint != systemDocker: // in WSL, the client itself needs Docker Desktop
		return "start Docker Desktop, or the daemon that `docker context ls` names"
	case installed("dockerd") && host.Inspect().Systemd:
		fix := asRoot("systemctl start docker")
		if os.Geteuid() != 0 {
			fix += ` && sudo usermod -aG docker "$USER"  # then log in again`
		}
		return fix
	case installed("dockerd") || host.Exists(strings.TrimPrefix(systemDocker, "unix://"), "/snap/docker"):
		return "start the Docker daemon, and check that you may use its socket"
	}
	return ""
}

// startPodman is empty for a local Podman, which has no daemon, and fails for want of a package.
func startPodman(system string) string {
	switch {
	case system != "linux":
		return "podman machine start"
	case engine.PodmanIsRemote():
		return "start the Podman service that CONTAINER_HOST or CONTAINER_CONNECTION names"
	}
	return ""
}
