package cluster

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/timescale"
)

//go:embed wrapper.sh
var wrapperScript string

func (c *Cluster) wrapper() string { return filepath.Join(c.dir, "bin", c.EngineName) }

// wrapEngine returns environment for kind in which the engine's name runs wrapper.sh.
func (c *Cluster) wrapEngine() ([]string, error) {
	program, err := exec.LookPath(c.EngineName)
	if err != nil {
		return nil, err
	}
	waits := 0
	if timescale.Factor() > 1 {
		waits = int(timescale.Count(15))
	}
	settings := fmt.Sprintf("#!/bin/sh\nengine=%s flags=%s files=%s booted=%s waits=%d\nexport DOCKER_CONFIG=%s\n",
		command.Quote(program), command.Quote(strings.Join(engine.WithoutProxies(), " ")), command.Quote(c.nodeFiles()),
		command.Quote(booted.String()), waits, command.Quote(os.Getenv("DOCKER_CONFIG")))
	dir := filepath.Dir(c.wrapper())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	env := []string{
		"PATH=" + dir + ":" + os.Getenv("PATH"),
		// kind would hand the proxies in these to the nodes, which cannot reach one.
		"DOCKER_CONFIG=" + dir, "HTTP_PROXY=", "HTTPS_PROXY=", "http_proxy=", "https_proxy=",
	}
	return env, os.WriteFile(c.wrapper(), []byte(settings+wrapperScript), 0o700)
}

// checkWrapper keeps kind from calling the engine itself. Its nodes would have no firewall and no masks.
func (c *Cluster) checkWrapper() error {
	if found, _ := exec.LookPath(c.EngineName); found != c.wrapper() {
		return fmt.Errorf("%s cannot be run; point HARUSPEX_STATE_DIR at a folder that is not mounted noexec, "+
			"and has no colon in its path", c.wrapper())
	}
	return nil
}
