//go:build linux

package apiserver

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/target"
)

// host has shell scripts in place of the two programs. Each first notes its process id and its environment.
type host struct {
	*WithT
	bin, dir string
	programs images.Servers
}

const (
	waits   = "exec sleep 600"
	listens = ": >" + etcdSocket + "\n" + waits
)

func newHost(t *testing.T, etcd, apiServer string) *host {
	t.Helper()
	h := &host{WithT: NewWithT(t), bin: t.TempDir(), dir: filepath.Join(t.TempDir(), "apiserver")}
	h.programs = images.Servers{Etcd: h.script("etcd", etcd), APIServer: h.script("kube-apiserver", apiServer)}
	return h
}

func (h *host) script(name, body string) images.Executable {
	path := filepath.Join(h.bin, name)
	text := "#!/bin/sh\nenv >\"$0.env\"\necho $$ >\"$0.new\"\nmv \"$0.new\" \"$0.pid\"\n" + body + "\n"
	h.Expect(os.WriteFile(path, []byte(text), 0o755)).To(Succeed())
	return images.Executable{Path: path}
}

func (h *host) expectNothingLeft(started ...string) {
	h.Expect(h.dir).NotTo(BeADirectory())
	for _, name := range started {
		noted, err := os.ReadFile(filepath.Join(h.bin, name+".pid"))
		h.Expect(err).To(Succeed())
		pid, err := strconv.Atoi(strings.TrimSpace(string(noted)))
		h.Expect(err).To(Succeed())
		h.Expect(syscall.Kill(pid, 0)).To(MatchError(syscall.ESRCH), name)
	}
}

func TestAProgramThatExitsIsNamedWithItsLog(t *testing.T) {
	h := newHost(t, "echo 'cannot write the log' >&2; exit 2", waits)
	_, err := start(t.Context(), h.programs, h.dir)
	h.Expect(err).To(MatchError("etcd ended (exit status 2)\nthe last lines of etcd's log:\ncannot write the log"))
	h.expectNothingLeft("etcd")

	h = newHost(t, listens, "echo 'Error: unknown flag'; for i in $(seq 50); do echo I0101 closing; done; exit 1")
	_, err = start(t.Context(), h.programs, h.dir)
	h.Expect(err).To(MatchError(And(HavePrefix("kube-apiserver ended (exit status 1)"), HaveSuffix("unknown flag"))))
	h.expectNothingLeft("etcd", "kube-apiserver")
}

func TestAProgramThatCannotBeRunIsNamed(t *testing.T) {
	h := newHost(t, listens, waits)
	h.Expect(os.Chmod(h.programs.APIServer.Path, 0o644)).To(Succeed())
	_, err := start(t.Context(), h.programs, h.dir)
	h.Expect(err).To(MatchError(And(HavePrefix("kube-apiserver cannot be run"), ContainSubstring("permission denied"))))
	h.expectNothingLeft("etcd")
}

func TestAnInterruptedStartLeavesNothingAndTheProgramsGetNoSettingOfTheUsers(t *testing.T) {
	t.Setenv("ETCD_DATA_DIR", "of-the-user")
	t.Setenv("https_proxy", "of-the-user")
	h := newHost(t, listens, waits)
	interrupted := errors.New("interrupted")
	ctx, interrupt := context.WithCancelCause(t.Context())
	defer interrupt(nil)
	failure := make(chan error, 1)
	go func() {
		_, err := start(ctx, h.programs, h.dir)
		failure <- err
	}()
	h.Eventually(h.programs.APIServer.Path+".pid", time.Minute).Should(BeARegularFile())
	h.Expect(os.Stat(h.dir)).To(HaveField("Mode()", os.ModeDir|0o700))
	interrupt(interrupted)
	h.Expect(<-failure).To(MatchError(interrupted))
	h.expectNothingLeft("etcd", "kube-apiserver")
	for _, program := range []images.Executable{h.programs.Etcd, h.programs.APIServer} {
		h.Expect(os.ReadFile(program.Path + ".env")).NotTo(ContainSubstring("of-the-user"))
	}
}

func TestAReservedPortIsGivenToNobodyElse(t *testing.T) {
	g := NewWithT(t)
	taken := map[int]bool{}
	for range 500 { // among this many free choices, two would nearly always be the same
		port, release, err := reservePort()
		g.Expect(err).To(Succeed())
		t.Cleanup(release)
		g.Expect(taken).NotTo(HaveKey(port))
		taken[port] = true
		_, err = new(net.ListenConfig).Listen(t.Context(), "tcp", fmt.Sprint(loopback, ":", port))
		g.Expect(err).To(MatchError(syscall.EADDRINUSE))
	}
}

func TestChecksAreKubeadmsAdministratorAndNoOtherUserCanReadTheKeys(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(writeCredentials(dir, 1)).Error().To(Succeed())
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(dir, kubeconfigFile))
	g.Expect(err).To(Succeed())
	pair, err := tls.X509KeyPair(config.CertData, config.KeyData)
	g.Expect(err).To(Succeed())
	g.Expect(pair.Leaf.Subject.String()).To(Equal("CN=kubernetes-admin,O=kubeadm:cluster-admins"))
	roots := x509.NewCertPool()
	g.Expect(roots.AppendCertsFromPEM(config.CAData)).To(BeTrue())
	asClient := x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	g.Expect(pair.Leaf.Verify(asClient)).Error().To(Succeed())

	files, err := os.ReadDir(dir)
	g.Expect(err).To(Succeed())
	for _, file := range files {
		g.Expect(file.Info()).To(HaveField("Mode()", os.FileMode(0o600)), file.Name())
	}
}

func TestFlagsThatAreOnlyForKindGetAKindCluster(t *testing.T) {
	g := NewWithT(t)
	pulled := target.Options{Size: target.APIServerOnly, Version: "1.35", Images: "pull", Registry: "r"}
	g.Expect(Suits(pulled)).To(BeTrue())
	g.Expect(Suits(target.Options{})).To(BeFalse())
	for _, options := range []target.Options{{Kept: "kept"}, {Keep: true}, {KindConfig: "file"}, {NodeImage: "image"}} {
		options.Size = target.APIServerOnly
		g.Expect(Suits(options)).To(BeFalse(), "%+v", options)
	}
}

func TestOnlyABuildNeedsAToolAndThatIsGo(t *testing.T) {
	g := NewWithT(t)
	for _, variable := range []string{"PATH", "HARUSPEX_CACHE_DIR", "HARUSPEX_STATE_DIR"} {
		t.Setenv(variable, t.TempDir())
	}
	toolsOf := func(mode string) (tools []string) {
		provider, err := NewProvider(target.Options{Images: mode})
		g.Expect(err).To(Succeed())
		for _, finding := range provider.ExamineHost(t.Context(), "") {
			if finding.Check != "disk" {
				tools = append(tools, finding.Check)
			}
		}
		return tools
	}
	g.Expect(toolsOf("pull")).To(BeEmpty())
	g.Expect(toolsOf("auto")).To(BeEmpty())
	g.Expect(toolsOf("build")).To(ConsistOf("go"))
}
