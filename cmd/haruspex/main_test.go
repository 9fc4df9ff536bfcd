package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const asProgram = "HARUSPEX_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	m.Run()
}

// user runs the program in an empty folder, with an empty home and no other program on the PATH.
type user struct {
	t         *testing.T
	dir, home string
	env       []string
}

func newUser(t *testing.T) *user {
	t.Helper()
	return &user{t: t, dir: t.TempDir(), home: t.TempDir()}
}

func (u *user) command(args ...string) *exec.Cmd {
	self, _ := os.Executable()
	cmd := exec.CommandContext(u.t.Context(), self, args...)
	cmd.Dir, cmd.Env = u.dir, append([]string{asProgram + "=1", "HOME=" + u.home, "PATH=" + u.home}, u.env...)
	return cmd
}

func (u *user) run(args ...string) (output string, status int) {
	cmd := u.command(args...)
	combined, _ := cmd.CombinedOutput()
	return string(combined), cmd.ProcessState.ExitCode()
}

func (u *user) expect(status int, args ...string) Assertion {
	u.t.Helper()
	output, got := u.run(args...)
	if got != status {
		u.t.Errorf("%q exited %d, want %d:\n%s", args, got, status, output)
	}
	return NewWithT(u.t).Expect(output)
}

func (u *user) write(name, content string) {
	u.t.Helper()
	NewWithT(u.t).Expect(os.WriteFile(filepath.Join(u.dir, name), []byte(content), 0o755)).To(Succeed())
}

// There is no engine here, so each of these is refused before the host is looked at.
func TestWrongInputGetsOneLineAndStatus2(t *testing.T) {
	u := newUser(t)
	u.write("junk", "not a key")
	for line, want := range map[string]string{
		"run --focus nothing-at-all":      `--focus "nothing-at-all" matches no claim`,
		"run --focus (":                   "--focus: error parsing regexp",
		"run --skip .":                    "leaves no claim",
		"run --profile quick":             "core, full, chaos or ai",
		"run --under bad-luck":            `no fault "bad-luck"`,
		"run --injector gremlins":         "one of auto, native",
		"run --gpu amd":                   "one of auto, hami",
		"run --gateway-class A":           "not the name of a Kubernetes object",
		"check routes":                    "--ingress is required",
		"check routes --ingress junk":     "junk:1 (document 1): is not a Kubernetes object",
		"run --k8s-version 1.12":          `no Kubernetes version "1.12"`,
		"run --network calico":            "it must be default or cilium",
		"run --images borrow":             "auto, pull or build",
		"run --key junk":                  "bad signing key: junk must hold one key",
		"run --key absent":                "bad signing key: open absent",
		"run --kind-config junk":          "--kind-config: junk: not a kind configuration",
		"run --node-image UPPER":          "--node-image",
		"run --registry http://localhost": "HOST[:PORT]",
		"run --out .":                     "is not empty",
		"run --out junk":                  "not a directory",
		"run --list-clients 1":            "from 2 to 50",
		"run --buffered-by luck":          "one of auto, format",
		"run --list-objects 100000 --list-object-kib 250 --list-clients 50": "MiB available; lower --list-objects",
		"run --parallel 0":                  "at least 1",
		"run --cluster absent":              `Haruspex did not create "absent"`,
		"run --cluster a --node-image b":    "--node-image describes a new cluster",
		"run --frobnicate":                  "unknown flag",
		"run core":                          "unknown command",
		"cluster down ../..":                "lower-case letters",
		"cluster down":                      `Haruspex did not create "haruspex"`,
		"cluster":                           "up or down",
		"explain userns":                    `no claim "userns"`,
		"list -o xml":                       "text or json",
		"selftest nothing":                  `no sabotage "nothing"`,
		"check policy":                      "-f and --input are both required",
		"check policy -f junk --input junk": "junk:1 (document 1): is not a Kubernetes object",
		"check egress":                      "-f is required",
		"check egress -f junk -n A":         "not the name of a namespace",
		"serve-canary":                      "--listen: it must be an IP address",
		"run --canary example.com:80":       "IP address",
		"run --shard 0/2":                   "I from 1 to N",
		"run --shard 2/999":                 "leave a shard empty",
		"run --waivers junk":                "--waivers: junk: line 1",
		"diff . .":                          "holds no report",
		"publish . --out site":              "--key is required",
		"verify .":                          "--key is required",
		"verify . --key junk":               "bad public key",
	} {
		u.expect(2, strings.Fields(line)...).To(And(MatchRegexp(`^haruspex: [^\n]+\n$`), ContainSubstring(want)), line)
	}
	NewWithT(t).Expect(os.ReadDir(u.dir)).To(HaveLen(1), "nothing is written")
}

func TestNoEngineGetsItsFixAndStatus3(t *testing.T) {
	u := newUser(t)
	for _, line := range []string{"run", "selftest", "cluster up", "doctor"} {
		u.expect(3, strings.Fields(line)...).
			To(And(ContainSubstring("no container engine"), MatchRegexp(`fix: .*podman`)), line)
	}
	NewWithT(t).Expect(os.ReadDir(u.dir)).To(BeEmpty())
}

// The engine and the toolchain are scripts: the first answers, and the second finds the disk full.
func TestAFailedSetUpIsSignedAsIncomplete(t *testing.T) {
	u := newUser(t)
	u.write("docker", "#!/bin/sh\necho '{\"ServerVersion\":\"28\",\"Architecture\":\"x86_64\",\"CgroupVersion\":\"2\"}'")
	u.write("go", "#!/bin/sh\n[ $1 = env ] && exit\necho 'link: write: no space left on device' >&2; exit 1")
	u.env = []string{
		"PATH=" + u.dir,
		"HARUSPEX_IMAGES=pull",
		"XDG_CONFIG_HOME=" + u.home,
		"HARUSPEX_CONFIG_DIR=" + filepath.Join(u.home, "keys"),
	}
	u.expect(3, "run", "--out", "first").To(And(
		ContainSubstring("the disk is full"),
		ContainSubstring("made on the spot"),
	))
	u.expect(3, "run", "--out", "second").NotTo(ContainSubstring("made on the spot"))

	key := filepath.Join(u.home, "keys", "haruspex")
	NewWithT(t).Expect(os.Stat(key + ".key")).To(HaveField("Mode()", fs.FileMode(0o600)))
	u.expect(3, "verify", "first", "--key", key+".pub").To(And(
		HavePrefix("genuine"),
		MatchRegexp(`incomplete +\d+ inconclusive`),
	))
}

func TestListAndExplain(t *testing.T) {
	g := NewWithT(t)
	u := newUser(t)
	var claims []struct{ ID, Level, Profile string }
	output, _ := u.run("list", "-o", "json", "--focus", "^escape/.*(file|process|pod|inside)", "--skip", "suid")
	g.Expect(json.Unmarshal([]byte(output), &claims)).To(Succeed())
	g.Expect(claims).To(And(HaveLen(4), HaveEach(And(HaveField("Level", "required"), HaveField("Profile", "core")))))
	u.expect(0, "explain", "userns/hostpath-is-not-protected").
		To(MatchRegexp(`(?s)advisory.*Statement.*Trial.*Control.*Remedy.*host-users-removed`))
	u.expect(0, "__complete", "explain", "").To(ContainSubstring("escape/node-file-denied\n"))
	u.expect(0, "completion", "bash").To(ContainSubstring("__start_haruspex"))
	u.expect(0, "list", "faults").To(MatchRegexp(`delay +second-node, netem in the kernel +native, chaos-mesh`))
	u.expect(0, "cleanup").To(ContainSubstring("No dead run"))
	u.expect(0, "version").To(HavePrefix("haruspex "))
}

// docs/claims.md says why no sabotage can reach these.
var beyondSabotage = []string{
	"admission/operation-list-is-rejected", "apiserver/alpn-selects-http2",
	"release/add-ons-are-not-built-in", "selinux/shared-volume-labels-conflict",
	"gpu/compute-share-holds", "gpu/preload-limit-is-not-a-boundary",
}

func TestEveryClaimHasASabotage(t *testing.T) {
	g := NewWithT(t)
	u := newUser(t)
	u.expect(0, "selftest", "--list").To(ContainSubstring("host-users-removed"))
	var claims []struct {
		ID, Level string
		Sabotages []string
	}
	output, _ := u.run("list", "-o", "json")
	g.Expect(json.Unmarshal([]byte(output), &claims)).To(Succeed())
	g.Expect(claims).NotTo(BeEmpty())
	for _, c := range claims {
		g.Expect(len(c.Sabotages) == 0).To(Equal(slices.Contains(beyondSabotage, c.ID)), c.ID)
	}
}

func TestKeygenNeverReplacesAKey(t *testing.T) {
	u := newUser(t)
	u.expect(0, "keygen").To(ContainSubstring("haruspex.pub"))
	u.expect(2, "keygen").To(ContainSubstring("never replaced"))
}

func TestShardsShareOutEveryClaimOnce(t *testing.T) {
	ids := func(args ...string) (ids []string) {
		for _, c := range newUser(t).claims(args...) {
			ids = append(ids, c.ID)
		}
		return ids
	}
	first := ids("--shard", "1/3")
	NewWithT(t).Expect(slices.Concat(first, ids("--shard", "2/3"), ids("--shard", "3/3"))).
		To(And(ConsistOf(ids()), HaveLen(len(ids()))))
	NewWithT(t).Expect(len(first)).To(BeNumerically("~", len(ids())/3, 1))
}
