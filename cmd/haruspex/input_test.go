package main

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestRepeatedSelectionsAddUp(t *testing.T) {
	g, u := NewWithT(t), newUser(t)
	both := u.claims("--focus", "^(escape|pods)/", "--skip", "suid|resize")
	g.Expect(u.claims("--focus", "^escape/", "--focus", "^pods/", "--skip", "suid", "--skip", "resize")).To(Equal(both))
	u.expect(2, "list", "--focus", "^escpae/", "--focus", "^pods/").To(ContainSubstring(`"^escpae/" matches no claim`))

	u.write("c.yaml", "version: 1\nfocus: [^escape/, '^pods/.{1,99}']\nskip: suid\n")
	u.expect(0, "manifests", "job", "--config", "c.yaml", "--skip", "one", "--skip", "two").To(And(
		ContainSubstring("- --focus=^escape/\n"), ContainSubstring("- --focus=^pods/.{1,99}\n"),
		ContainSubstring("- --skip=one\n"), ContainSubstring("- --skip=two\n"), Not(ContainSubstring("suid"))))
}

func TestAFlagWithTwoValuesIsRefused(t *testing.T) {
	u := newUser(t)
	for line, flag := range map[string]string{
		"run --dry-run --profile full --profile=core": "--profile",
		"run --dry-run --redact --redact=false":       "--redact",
		"run --dry-run --gpu hami --gpu auto":         "--gpu",
		"rbac -n a --namespace b":                     "--namespace",
		"doctor --config a --config b":                "--config",
		"list -o json -otext":                         "--output",
		"check policy --waivers a --waivers b":        "--waivers",
		"cluster down --name a --name b":              "--name",
		"keygen --out a --out b":                      "--out",
	} {
		u.expect(2, strings.Fields(line)...).To(ContainSubstring(flag+" is given twice"), line)
	}
	u.expect(0, "rbac", "-n", "a", "--namespace=a", "--allow", "intrusive", "--allow", "disruptive").
		To(ContainSubstring("namespace: a"))
}

const kindHeader = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"

func TestAliasesAreRefusedInEveryFile(t *testing.T) {
	u := newUser(t)
	list := "[&a " + strings.Repeat("x", 100<<10) + strings.Repeat(", *a", 200) + "]"
	for _, file := range []struct{ flag, text string }{
		{"--config", "version: 1\ntoleration: " + list},
		{"--waivers", "waivers: " + list},
		{"--kind-config", kindHeader + "containerdConfigPatches: " + list},
		{"--kind-config", kindHeader + "kubeadmConfigPatches: ['a: " + list + "']"},
		{"--kubeconfig", "apiVersion: v1\nkind: Config\nusers: [{name: a, user: {as-groups: " + list + "}}]"},
	} {
		u.write("file", file.text)
		u.expect(2, "run", "--dry-run", file.flag, "file").To(ContainSubstring("aliases expand to more than"), file.flag)
	}
}

func TestJSONEscapesAreReadInEveryFile(t *testing.T) {
	u := newUser(t)
	u.write("config", `{"version": 1, "focus": "^pods\/resize", "waivers": "waivers", "kind-config": "kind"}`)
	u.write("waivers", `{"waivers": [{"claim": "pods\/resize-in-place", "reason": "\ud83d\ude00",
		"owner": "me", "expires": "2999-01-01"}]}`)
	u.write("kind", `{"kind": "Cluster", "apiVersion": "kind.x-k8s.io\/v1alpha4"}`)
	u.expect(0, "run", "--dry-run", "--config", "config").To(MatchRegexp(`would try +pods/resize-in-place`))
	u.write("k", `{"apiVersion": "v1", "kind": "Config", "contexts": [{"name": "a\/b", "context": {}}]}`)
	u.expect(2, "run", "--kubeconfig", "k").To(ContainSubstring("its contexts are: a/b"))
}

func TestAWholeNumberInAConfigFileMayHaveAPoint(t *testing.T) {
	u := newUser(t)
	u.write("config", `{"version": 1.0, "parallel": 2.0, "cluster-name": 1.0}`)
	u.expect(0, "manifests", "job", "--config", "config").To(And(
		ContainSubstring("- --parallel=2\n"), ContainSubstring("- --cluster-name=1.0\n")))
}

func TestASignalEndsAReadFromAPipe(t *testing.T) {
	for _, line := range []string{
		"run --waivers pipe", "run --key pipe", "run --dry-run --kind-config pipe", "cluster up --kind-config pipe",
		"check userns -f pipe", "images push pipe --registry 127.0.0.1:1",
	} {
		for _, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
			t.Run(line+" "+signal.String(), func(t *testing.T) {
				g, u := NewWithT(t), newUser(t)
				pipe := filepath.Join(u.dir, "pipe")
				g.Expect(syscall.Mkfifo(pipe, 0o600)).To(Succeed())
				var output bytes.Buffer
				cmd := u.command(strings.Fields(line)...)
				cmd.Stderr = &output
				g.Expect(cmd.Start()).To(Succeed())
				ended := make(chan error, 1)
				go func() { ended <- cmd.Wait() }()
				var writer *os.File
				g.Eventually(func() (err error) { // this fails until the pipe has a reader
					writer, err = os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
					return err
				}, time.Minute).Should(Succeed())
				defer writer.Close()
				g.Expect(cmd.Process.Signal(signal)).To(Succeed())
				g.Eventually(ended, 10*time.Second).Should(Receive(MatchError("exit status 3")))
				g.Expect(output.String()).To(ContainSubstring("interrupted"))
			})
		}
	}
}

func TestAKubeconfigInAPipeIsRefused(t *testing.T) {
	u := newUser(t)
	cmd := u.command("run", "--kubeconfig", "/dev/stdin")
	cmd.Stdin = strings.NewReader(kubeconfig)
	output, _ := cmd.CombinedOutput()
	NewWithT(t).Expect(string(output)).To(ContainSubstring("is a pipe"))
}

func TestFreeSpaceIsCheckedForAForeignCluster(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it takes /proc as a file system with no room")
	}
	u := newUser(t)
	u.write("k", kubeconfig)
	for _, command := range []string{"run", "doctor"} {
		u.expect(3, command, "--kubeconfig", "k", "--out", "/proc/report").To(ContainSubstring("the disk is too full"))
	}
}

func TestADryRunRefusesTheFilesThatARunWould(t *testing.T) {
	g, u := NewWithT(t), newUser(t)
	u.write("junk", "not a key")
	for line, want := range map[string]string{
		"--waivers absent": "--waivers: open absent",
		"--waivers junk":   "--waivers: junk",
		"--key absent":     "bad signing key",
		"--key junk":       "bad signing key",
		"--out .":          "is not empty",
	} {
		u.expect(2, strings.Fields("run --dry-run "+line)...).To(ContainSubstring(want))
		u.expect(3, strings.Fields("doctor "+line)...).To(ContainSubstring(want))
	}
	u.expect(0, "run", "--dry-run").To(ContainSubstring("Nothing was created"))
	g.Expect(os.ReadDir(u.home)).To(BeEmpty(), "no key is made")

	u.write("haruspex.key", "not a key")
	u.env = []string{"HARUSPEX_CONFIG_DIR=" + u.dir}
	u.expect(2, "run", "--dry-run", "--out", filepath.Join(u.home, "report")).To(ContainSubstring("bad signing key"))
}
