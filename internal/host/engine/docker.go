package engine

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/host/command"
)

type dockerInfo struct {
	ServerVersion   string
	ServerErrors    []string
	ID, Name        string
	NCPU            int
	MemTotal        int64
	Architecture    string
	KernelVersion   string
	CgroupVersion   string
	DockerRootDir   string
	SecurityOptions []string
}

func (e *Engine) describeDocker(ctx context.Context) error {
	out, err := e.Run(ctx, "info", "--format", "{{json .}}")
	if err != nil {
		return err
	}
	var info dockerInfo
	if err := json.Unmarshal([]byte(out), &info); err != nil {
		return err
	}
	// Some versions exit 0 when the daemon is down, and Podman may be installed under Docker's name.
	if len(info.ServerErrors) > 0 {
		return errors.New(strings.Join(info.ServerErrors, " "))
	}
	if info.ServerVersion == "" {
		return errors.New("what answers is not a Docker daemon")
	}
	e.Version, e.Kernel, e.StorageDir = info.ServerVersion, info.KernelVersion, info.DockerRootDir
	e.Arch = strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(info.Architecture)
	e.CgroupMode = "v" + info.CgroupVersion
	e.Rootless = slices.Contains(info.SecurityOptions, "name=rootless")
	e.ID, e.CPUs, e.Memory = info.ID, info.NCPU, info.MemTotal
	endpoint := DockerEndpoint(ctx)
	ownName, _ := os.Hostname()
	// Docker Desktop, and a socket that is mounted into our container, look local but have another host name.
	e.Elsewhere = runtime.GOOS != "linux" || info.Name != ownName || !strings.HasPrefix(endpoint, "unix:")
	e.Host = hostOf(ctx, endpoint)
	return nil
}

// DockerEndpoint is the daemon's address, from DOCKER_HOST or the current context. It is empty if the client fails.
func DockerEndpoint(ctx context.Context) string {
	endpoint, _ := command.New(Docker, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}").Run(ctx)
	return endpoint
}
