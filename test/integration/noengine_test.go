//go:build integration

package integration

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

var (
	checkPolicyExample = []string{
		"check", "policy", "-f", "../../examples/policy/policies.yaml", "--input", "../../examples/policy/inputs.yaml",
	}
	checkUsernsExample = []string{"check", "userns", "-f", "../../examples/userns/workloads.yaml"}
)

// bareMachine has a warm cache and nothing on its PATH. When the test ends, no server may be left, nor its files.
type bareMachine struct {
	*machine
	state string
}

func newBareMachine(t *testing.T) *bareMachine {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("off Linux, checks get a kind cluster")
	}
	m := &bareMachine{machine: &machine{WithT: NewWithT(t), t: t, keyDir: t.TempDir()}, state: t.TempDir()}
	m.warmCache()
	t.Setenv("HARUSPEX_CONFIG_DIR", m.keyDir)
	t.Setenv("HARUSPEX_STATE_DIR", m.state)
	t.Setenv("PATH", t.TempDir())
	t.Cleanup(func() {
		m.Expect(m.servers()).To(BeEmpty())
		m.Expect(m.serverFolders()).To(BeEmpty())
	})
	return m
}

func (m *bareMachine) warmCache() {
	store, err := target.Options{}.Store()
	m.Expect(err).To(Succeed())
	store.Arch, store.Display = runtime.GOARCH, progress.New(io.Discard)
	defer store.Display.Close()
	release, err := images.FindRelease(images.DefaultVersion, store.Mode)
	m.Expect(err).To(Succeed())
	m.Expect(store.Servers(m.t.Context(), release)).Error().To(Succeed())
}

// serverProcess is an etcd or a kube-apiserver.
type serverProcess struct {
	Name string
	PID  int
}

// servers are the processes that work in this machine's state folder.
func (m *bareMachine) servers() (found []serverProcess) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if dir, _ := os.Readlink(process + "/cwd"); strings.HasPrefix(dir, m.state) {
			program, _ := os.Readlink(process + "/exe")
			pid, _ := strconv.Atoi(filepath.Base(process))
			found = append(found, serverProcess{filepath.Base(program), pid})
		}
	}
	return found
}

func (m *bareMachine) serverFolders() []string {
	folders, _ := filepath.Glob(filepath.Join(m.state, "runs", "*", "apiserver"))
	return folders
}

func (m *bareMachine) killServer(name string) {
	for _, server := range m.servers() {
		if server.Name == name {
			m.Expect(syscall.Kill(server.PID, syscall.SIGKILL)).To(Succeed())
		}
	}
}

// startUntilReady returns a policy check whose server has just started. Loading the policies takes seconds more.
func (m *bareMachine) startUntilReady() *process {
	p := m.start(checkPolicyExample...)
	m.Eventually(p.printed, timescale.Stretch(time.Minute)).Should(MatchRegexp(`done +start etcd and kube-apiserver`))
	m.Expect(m.servers()).To(ConsistOf(HaveField("Name", "etcd"), HaveField("Name", "kube-apiserver")))
	return p
}

// countingServer listens on loopback, and counts the connections that it gets.
func countingServer(t *testing.T) (address string, connections *atomic.Int32) {
	t.Helper()
	connections = new(atomic.Int32)
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), connections
}

func TestNoEngineRunsBothChecksAtOnceWhateverTheProxy(t *testing.T) {
	m := newBareMachine(t)
	proxy, connections := countingServer(t)
	for _, variable := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy"} {
		t.Setenv(variable, "http://"+proxy)
	}
	t.Setenv("NO_PROXY", "")
	t.Setenv("no_proxy", "")

	policy, userns := m.start(checkPolicyExample...), m.start(checkUsernsExample...)
	passed, refuted := m.report(policy, 0), m.report(userns, exit.Refuted)
	m.Expect(refuted.Claims).To(ContainElement(verdict("check-userns/workloads-are-admitted", reports.Refuted, "")))
	m.Expect(passed.Target.KubeSystemUID).NotTo(Equal(refuted.Target.KubeSystemUID))
	for _, report := range []*reports.Report{passed, refuted} {
		m.Expect(report.Target).To(And(HaveField("Cluster", "local-api-server"), HaveField("Identity", "kubernetes-admin")))
		m.Expect(report.Environment).To(And(
			HaveField("Kubernetes", HavePrefix("v"+images.DefaultVersion)),
			HaveField("Engine", BeEmpty()),
			HaveField("Nodes", BeEmpty()),
			HaveField("Images", HaveEach(HaveField("Digest", HavePrefix("sha256:")))),
			HaveField("Adjustments", ContainElement(HaveField("Name", "api-server-only")))))
		m.Expect(report.CleanupError).To(BeEmpty())
	}
	m.Expect(connections.Load()).To(BeZero())
	m.Expect(m.cleanup()).To(ContainSubstring("No dead run"))
}

func TestNoEngineIsNotEnoughForAFlagThatAsksForKind(t *testing.T) {
	m := newBareMachine(t)
	for _, flag := range []string{"--keep", "--run", "--kind-config=../../kind-configs/single-node.yaml"} {
		p := m.start(append([]string{"check", "userns", flag}, checkUsernsExample[2:]...)...)
		m.Expect(p.status()).To(Equal(exit.Incomplete))
		m.Expect(p.printed()).To(ContainSubstring("podman"), flag)
	}
}

func TestNoEngineCtrlCLeavesNothing(t *testing.T) {
	m := newBareMachine(t)
	starting := m.start(checkPolicyExample...)
	m.Eventually(m.servers, timescale.Stretch(time.Minute)).Should(HaveLen(2))
	m.Expect(starting.pressCtrlC()).To(Succeed())
	m.Expect(m.report(starting, exit.Incomplete).Interrupted).To(BeTrue())
	m.Expect(m.servers()).To(BeEmpty())

	checking := m.startUntilReady()
	m.Expect(checking.pressCtrlC()).To(Succeed())
	m.Expect(m.report(checking, exit.Incomplete).Interrupted).To(BeTrue())
	m.Expect(m.cleanup()).To(ContainSubstring("No dead run"))
}

func TestNoEngineServersDieWithAKilledRunner(t *testing.T) {
	m := newBareMachine(t)
	p := m.startUntilReady()
	m.Expect(p.Process.Kill()).To(Succeed())
	m.Expect(p.status()).To(Equal(-1))
	m.Eventually(m.servers, timescale.Stretch(5*time.Second)).Should(BeEmpty())
	m.Expect(m.serverFolders()).To(HaveLen(1))
	m.Expect(m.cleanup()).To(ContainSubstring("the files of its API server"))
}

func TestNoEngineCheckIsIncompleteIfEtcdDies(t *testing.T) {
	m := newBareMachine(t)
	p := m.startUntilReady()
	m.killServer("etcd")
	m.Expect(m.report(p, exit.Incomplete).SetupError).To(Equal("during the check, etcd ended (signal: killed)"))
}

// listeners returns the local address of each TCP socket on which a process listens, as /proc writes it.
func (m *bareMachine) listeners(server serverProcess) (addresses []string) {
	const localAddress, state, inode, listening = 1, 3, 9, "0A"
	process := fmt.Sprint("/proc/", server.PID)
	descriptors, _ := filepath.Glob(process + "/fd/*")
	own := map[string]bool{}
	for _, descriptor := range descriptors {
		link, _ := os.Readlink(descriptor)
		own[link] = true
	}
	tables, _ := filepath.Glob(process + "/net/tcp*")
	for _, table := range tables {
		for line := range strings.Lines(m.read(table)) {
			if fields := strings.Fields(line); fields[state] == listening && own["socket:["+fields[inode]+"]"] {
				addresses = append(addresses, fields[localAddress])
			}
		}
	}
	return addresses
}
