package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/host/engine"
)

// onPath makes the PATH hold only these programs, each a shell script.
func onPath(t *testing.T, scripts map[string]string) {
	t.Helper()
	dir := t.TempDir()
	for name, script := range scripts {
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o755)).To(Succeed())
	}
	t.Setenv("PATH", dir)
}

func TestAStoppedEngineIsStartedAndNotReplaced(t *testing.T) {
	const usual, desktop = "echo " + systemDocker, "echo unix:///home/me/.docker/desktop/docker.sock"
	for _, c := range []struct {
		system   string
		programs map[string]string
		fix      string
	}{
		{"darwin", map[string]string{"docker": usual}, "start Docker Desktop"},
		{"darwin", map[string]string{"podman": ""}, "podman machine start"},
		{"darwin", nil, "install Docker Desktop"},
		{"linux", map[string]string{"docker": desktop, "podman": ""}, "start Docker Desktop"},
		{"linux", map[string]string{"docker": "exit 1"}, "start Docker Desktop"},
		{"linux", map[string]string{"docker": "echo tcp://docker:2376"}, "DOCKER_HOST"},
		{"linux", map[string]string{"docker": usual, "dockerd": ""}, "start (the Docker daemon|docker)"},
	} {
		onPath(t, c.programs)
		NewWithT(t).Expect(noEngine(t.Context(), "", c.system, errors.New("none"))).
			To(And(HaveField("Fix", MatchRegexp(c.fix)), HaveField("SetsUp", false)), "%v", c)
	}
}

func TestAHostWithNoEngineGetsPodman(t *testing.T) {
	onPath(t, map[string]string{"apt-get": ""})
	NewWithT(t).Expect(noEngine(t.Context(), "", "linux", errors.New("none"))).
		To(And(HaveField("Fix", ContainSubstring("podman netavark")), HaveField("SetsUp", true)))
}

func TestTheSizeIsThatOfTheEnginesMachine(t *testing.T) {
	g := NewWithT(t)
	g.Expect(machine(&engine.Engine{Elsewhere: true, CPUs: 4, Memory: 2 << 30})).To(ConsistOf(And(
		HaveField("Status", Warning),
		HaveField("Detail", HavePrefix("the engine's machine has 4 CPUs and 2.0 GiB")),
		HaveField("Fix", ContainSubstring("Docker Desktop")))))
	g.Expect(machine(&engine.Engine{CPUs: 1, Memory: 8 << 30})).To(ConsistOf(HaveField("Status", Warning)))
	g.Expect(machine(&engine.Engine{CPUs: 2, Memory: 3900 << 20})).To(ConsistOf(HaveField("Status", OK)))
}

func TestAnOldGoIsEnoughOnlyIfItMayFetchANewerOne(t *testing.T) {
	for answer, status := range map[string]Status{
		`go1.26.0\nlocal`: Missing, `go1.26.0\nauto`: OK, `go1.99.0\nlocal`: OK,
	} {
		onPath(t, map[string]string{"go": "printf '" + answer + "'"})
		NewWithT(t).Expect(Go(t.Context())).To(ConsistOf(HaveField("Status", status)), answer)
	}
}
