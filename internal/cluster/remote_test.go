package cluster

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/host/engine"
)

// withFakeDocker returns a cluster whose engine has no container, and prints each call to a file.
func withFakeDocker(t *testing.T) (c *Cluster, calls string) {
	t.Helper()
	dir := t.TempDir()
	calls = filepath.Join(dir, "calls")
	script := "#!/bin/sh\necho \"$DOCKER_CONFIG: $*\" >>" + command.Quote(calls) + "\n[ $1 != create ] || echo id"
	NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, engine.Docker), []byte(script), 0o755)).To(Succeed())
	t.Setenv("PATH", dir)
	return &Cluster{
		Name: "c", Nodes: []string{"c-control-plane"}, dir: filepath.Join(t.TempDir(), "it's here"),
		EngineName: engine.Docker, Engine: &engine.Engine{Name: engine.Docker},
	}, calls
}

func TestANodeGetsItsFilesBeforeItStartsAndNoProxy(t *testing.T) {
	g := NewWithT(t)
	c, calls := withFakeDocker(t)
	t.Setenv("DOCKER_CONFIG", "/mine")
	env, err := c.wrapEngine()
	g.Expect(err).To(Succeed())
	g.Expect(c.writeNodeFiles(map[string]string{})).To(Succeed())
	g.Expect(env).NotTo(ContainElement("DOCKER_CONFIG=/mine"), "kind would read its proxies")
	run := command.Command{Args: []string{c.wrapper(), "run", "--name", "n", "--detach", "--tty", "image"}, Env: env}
	g.Expect(run.Run(t.Context())).Error().To(Succeed())
	g.Expect(os.ReadFile(calls)).To(MatchRegexp(
		`^/mine: create --env=HTTP_PROXY= .* --env=all_proxy= .* --name n --tty image\n/mine: cp - id:/\n/mine: start id\n$`))
}

func TestKindIsNotRunPastAWrapperThatCannotBeExecuted(t *testing.T) {
	g := NewWithT(t)
	c, _ := withFakeDocker(t)
	g.Expect(c.wrapEngine()).Error().To(Succeed())
	t.Setenv("PATH", filepath.Dir(c.wrapper())+":"+os.Getenv("PATH"))
	g.Expect(c.checkWrapper()).To(Succeed())
	g.Expect(os.Chmod(c.wrapper(), 0o600)).To(Succeed())
	g.Expect(c.checkWrapper()).To(MatchError(ContainSubstring("noexec")))
}

func TestOnlyARemoteEngineOpensTheAPIServersPort(t *testing.T) {
	g := NewWithT(t)
	shape, err := LoadShape("")
	g.Expect(err).To(Succeed())
	local, err := (&Cluster{dir: t.TempDir()}).adjust(shape, nil)
	g.Expect(err).To(Succeed())
	g.Expect(local.Networking.APIServerAddress).To(BeEmpty())
	remote, err := (&Cluster{dir: t.TempDir(), EngineHost: "Docker"}).adjust(shape, nil)
	g.Expect(err).To(Succeed())
	g.Expect(remote.Networking.APIServerAddress).To(Equal("0.0.0.0"))
	g.Expect(remote.KubeadmConfigPatches).To(And(HaveLen(2), HaveEach(MatchRegexp(`token: "[a-z0-9]{6}\.[a-z0-9]{16}"`))))
	g.Expect(remote.KubeadmConfigPatchesJSON6902).
		To(ConsistOf(HaveField("Patch", ContainSubstring(`certSANs/-, value: "docker"`))))
}

func TestTheRecordOfAClusterInAnotherEngineIsKept(t *testing.T) {
	g := NewWithT(t)
	c, _ := withFakeDocker(t)
	g.Expect(os.Mkdir(c.dir, 0o700)).To(Succeed())
	c.EngineHost = "builder"
	g.Expect(c.Delete(t.Context())).To(MatchError(ContainSubstring("is in another engine, on builder")))
	g.Expect(c.dir).To(BeADirectory())
	c.Engine.Host, c.EngineID, c.Engine.ID = "builder", "one", "two"
	g.Expect(c.Delete(t.Context())).To(MatchError(ErrNotDeleted))
	c.Engine.ID = "one"
	g.Expect(c.Delete(t.Context())).To(Succeed())
	g.Expect(c.dir).NotTo(BeADirectory())
}
