package engine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/host"
)

// onPath makes the PATH hold only these programs, each a shell script.
func onPath(t *testing.T, scripts map[string]string) {
	t.Helper()
	dir := t.TempDir()
	for name, script := range scripts {
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o755)).To(Succeed())
	}
	t.Setenv("PATH", dir)
	for _, name := range []string{HostVariable, "CONTAINER_HOST", "CONTAINER_CONNECTION", "CONTAINERS_CONF"} {
		t.Setenv(name, "")
	}
	t.Setenv("HARUSPEX_ENGINE", "")
	t.Setenv("HARUSPEX_STATE_DIR", t.TempDir())
}

const (
	workingDocker = `echo '{"ServerVersion":"28.2.2","Architecture":"aarch64","KernelVersion":"6.8.0",` +
		`"CgroupVersion":"2","SecurityOptions":["name=rootless"]}'`
	stoppedDocker = `echo '{"ServerErrors":["Cannot connect to the Docker daemon"]}'`
	workingPodman = `echo '{"host":{"arch":"amd64","cgroupVersion":"v1"},"version":{"Version":"4.3.1"}}'`
)

func TestDockerComesFirst(t *testing.T) {
	onPath(t, map[string]string{Docker: workingDocker, Podman: workingPodman})
	g := NewWithT(t)
	g.Expect(Detect(t.Context(), "")).To(Equal(&Engine{
		Name:       Docker,
		Version:    "28.2.2",
		Arch:       "arm64",
		Kernel:     "6.8.0",
		CgroupMode: "v2",
		Rootless:   true,
		Elsewhere:  true,
	}))
	g.Expect(Detect(t.Context(), Podman)).To(HaveField("Version", "4.3.1"))
}

func TestAClientWithNoDaemonIsPassedOver(t *testing.T) {
	for _, docker := range []string{stoppedDocker, workingPodman, "exit 1"} {
		onPath(t, map[string]string{Docker: docker, Podman: workingPodman})
		NewWithT(t).Expect(Detect(t.Context(), "")).To(And(HaveField("Name", Podman), HaveField("CgroupMode", "v1")))
	}
}

func TestNoEngineSaysWhatWasTried(t *testing.T) {
	onPath(t, map[string]string{Docker: stoppedDocker})
	NewWithT(t).Expect(Detect(t.Context(), "")).Error().To(
		MatchError(
			"no container engine: docker does not answer (Cannot connect to the Docker daemon); podman is not installed",
		))
}

func TestPodmanIsConfiguredOnlyWhereItMustBe(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("HARUSPEX_STATE_DIR", t.TempDir())
	g.Expect(podmanSettings(host.Facts{Systemd: true, Netavark: true, CNIPlugins: true})).To(BeEmpty())

	e := &Engine{}
	facts := host.Facts{Systemd: true, HybridCgroups: true, CannotRaiseLimits: true, MaxOpenFiles: 100, MaxProcesses: 50}
	g.Expect(e.configurePodman(t.Context(), podmanSettings(facts))).To(Succeed())
	g.Expect(e.Adjustments).To(HaveLen(3))
	g.Expect(os.ReadFile(strings.TrimPrefix(e.Env[0], "CONTAINERS_CONF="))).To(BeEquivalentTo(`[containers]
default_ulimits = ["nofile=100:100", "nproc=50:50"]
pids_limit = 0
[engine]
runtime = "runc"
[network]
`))
}
