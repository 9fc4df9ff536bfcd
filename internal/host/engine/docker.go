package engine

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

type dockerInfo struct {
	ServerVersion   string
	ServerErrors    []string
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
	return nil
}
