//go:build integration

// Package integration tests the runner itself on real clusters, one cluster at a time.
// The test binary is the program under test: it has this package's claims and no others.
package integration

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/cli"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/run/keystore"
	"github.com/haruspex/haruspex/reports"
)

const (
	asProgram      = "HARUSPEX_TEST_AS_PROGRAM"
	maxLinesLogged = 60
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		cli.Main()
	}
	m.Run()
}

// machine is a user's machine. When the test ends, it must be as it was found.
type machine struct {
	*WithT
	t      *testing.T
	engine *engine.Engine
	keyDir string
	// program, if set, is run in place of the test binary.
	program string
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	m := &machine{WithT: NewWithT(t), t: t, keyDir: t.TempDir()}
	kubeconfig := filepath.Join(t.TempDir(), "config")
	m.Expect(os.WriteFile(kubeconfig, []byte("neither read nor written"), 0o600)).To(Succeed())
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("HARUSPEX_CONFIG_DIR", m.keyDir)
	t.Setenv("HARUSPEX_STATE_DIR", t.TempDir())
	name, err := engine.Preferred()
	m.Expect(err).To(Succeed())
	m.engine, err = engine.Detect(t.Context(), name)
	m.Expect(err).To(Succeed())
	before := m.inventory()
	t.Cleanup(func() {
		m.Expect(m.inventory()).To(ConsistOf(before))
		m.Expect(cluster.Names()).To(BeEmpty())
		m.Expect(os.ReadFile(kubeconfig)).To(BeEquivalentTo("neither read nor written"))
	})
	return m
}

// in is the same machine, failing a subtest.
func (m machine) in(t *testing.T) *machine {
	t.Helper()
	m.WithT, m.t = NewWithT(t), t
	return &m
}

func (m *machine) list(args ...string) []string {
	m.t.Helper()
	names, err := m.engine.List(context.Background(), args...)
	m.Expect(err).To(Succeed())
	return names
}

func (m *machine) containers() []string { return m.list("ps", "--all", "--quiet") }

// inventory lists the engine's containers, volumes and networks, and the kernel settings that nodes would change.
func (m *machine) inventory() []string {
	items := slices.Concat(m.containers(), m.list("volume", "ls", "--quiet"), m.list("network", "ls", "--quiet"))
	for _, setting := range cluster.MaskedSettings {
		value, _ := os.ReadFile("/proc/sys/" + setting)
		items = append(items, setting+"="+string(value))
	}
	return items
}

// process is the program, running in a process group of its own as a terminal's foreground job does.
type process struct {
	*exec.Cmd
	output command.Tail
	out    string
	mu     sync.Mutex
	lines  []string
}

func (p *process) printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Join(p.lines, "\n")
}

func (m *machine) start(args ...string) *process {
	m.t.Helper()
	p := &process{}
	p.output.OnLine = func(line string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.lines = append(p.lines, line); len(p.lines) <= maxLinesLogged {
			fmt.Fprintln(m.t.Output(), line)
		}
	}
	if (args[0] == "run" || args[0] == "check") && !slices.Contains(args, "--out") {
		p.out = filepath.Join(m.t.TempDir(), "report")
		args = append(slices.Clone(args), "--out", p.out)
	}
	self, _ := os.Executable()
	p.Cmd = exec.CommandContext(context.Background(), cmp.Or(m.program, self), args...)
	p.Env, p.Stdout, p.Stderr = append(os.Environ(), asProgram+"=1"), &p.output, &p.output
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	m.Expect(p.Start()).To(Succeed())
	return p
}

func (p *process) status() int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

func (p *process) pressCtrlC() error { return syscall.Kill(-p.Process.Pid, syscall.SIGINT) }

// report waits for a run to exit with status, and returns its report, which must verify with the same status.
func (m *machine) report(p *process, status int) *reports.Report {
	m.t.Helper()
	m.Expect(p.status()).To(Equal(status), p.printed) // the log has only the first lines
	_, public := keystore.Paths(m.keyDir)
	m.Expect(m.start("verify", p.out, "--key", public).status()).To(Equal(status))
	content, err := os.ReadFile(filepath.Join(p.out, reports.ReportFile))
	m.Expect(err).To(Succeed())
	var report reports.Report
	m.Expect(json.Unmarshal(content, &report)).To(Succeed())
	return &report
}

func verdict(id string, verdict reports.Verdict, reason string) types.GomegaMatcher {
	return And(HaveField("ID", id), HaveField("Verdict", verdict), HaveField("Reason", ContainSubstring(reason)))
}
