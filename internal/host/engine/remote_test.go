package engine

import (
	"fmt"
	"os"
	"runtime"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/host"
)

func dockerAt(endpoint, name string) map[string]string {
	return map[string]string{Docker: fmt.Sprintf(`[ "$1" = info ] || { echo %s; exit; }
		echo '{"ServerVersion": "28.2.2", "Name": %q, "NCPU": 3, "MemTotal": 4711}'`, endpoint, name)}
}

func TestDockersMachineIsToldFromOurs(t *testing.T) {
	ours, _ := os.Hostname()
	for _, c := range []struct {
		endpoint, name string
		elsewhere      bool
		host           string
	}{
		{"unix:///var/run/docker.sock", ours, runtime.GOOS != "linux", ""},
		{"unix:///home/me/.docker/desktop/docker.sock", "docker-desktop", true, ""},
		{"tcp://127.0.0.1:2376", ours, true, ""}, // another container of our pod
		{"tcp://0.0.0.0:2375", ours, true, ""},
		{"tcp://192.0.2.7:2376", "dind", true, "192.0.2.7"},
		{"ssh://me@192.0.2.8:2222", "builder", true, "192.0.2.8"},
	} {
		onPath(t, dockerAt(c.endpoint, c.name))
		NewWithT(t).Expect(Detect(t.Context(), "")).To(And(
			HaveField("Elsewhere", c.elsewhere), HaveField("Host", c.host), HaveField("CPUs", 3)), c.endpoint)
	}
}

func TestTheVariableNamesTheMachineBehindASocket(t *testing.T) {
	onPath(t, dockerAt("unix:///var/run/docker.sock", "runner"))
	t.Setenv(HostVariable, "192.0.2.1")
	NewWithT(t).Expect(Detect(t.Context(), "")).To(HaveField("Host", "192.0.2.1"))
}

func TestMemoryIsThatOfTheEnginesMachine(t *testing.T) {
	onPath(t, dockerAt("unix:///var/run/docker.sock", "docker-desktop"))
	available, _ := AvailableMemory(t.Context())
	NewWithT(t).Expect(available).To(BeEquivalentTo(4711))

	onPath(t, map[string]string{Docker: `echo '{"ServerVersion": "28.2.2"}'`})
	available, known := AvailableMemory(t.Context())
	NewWithT(t).Expect(known && available == 0).To(BeFalse(), "an engine that gives no figure does not have 0 bytes")

	if total, _ := host.Memory(); total > 0 { // Docker-in-Docker has our kernel, and so what is in use is known
		onPath(t, map[string]string{Docker: fmt.Sprintf(`echo '{"ServerVersion": "28.2.2", "MemTotal": %d}'`, total)})
		available, _ = AvailableMemory(t.Context())
		NewWithT(t).Expect(available).To(And(BeNumerically(">", 0), BeNumerically("<", total)))
	}
}

func TestARemotePodmanIsFoundAsItsClientFindsIt(t *testing.T) {
	const podman = `[ "$1" != info ] || { echo '{"host": {"serviceIsRemote": true, "memTotal": 4711}}'; exit; }
		echo '[{"Name": "far", "URI": "ssh://root@192.0.2.9/run/podman/podman.sock"},
			{"Name": "machine", "URI": "ssh://root@127.0.0.1:50123/run/podman/podman.sock", "Default": true}]'`
	for variables, host := range map[[2]string]string{
		{"", ""}:                        "",
		{"tcp://192.0.2.7:8080", ""}:    "192.0.2.7",
		{"tcp://192.0.2.7:8080", "far"}: "192.0.2.9",
	} {
		onPath(t, map[string]string{Podman: podman})
		t.Setenv("CONTAINER_HOST", variables[0])
		t.Setenv("CONTAINER_CONNECTION", variables[1])
		NewWithT(t).Expect(Detect(t.Context(), "")).
			To(Equal(&Engine{Name: Podman, Memory: 4711, Elsewhere: true, Host: host}), "%q", variables)
	}
}
