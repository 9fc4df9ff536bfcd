package action

import (
	"go/version"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	_ "github.com/haruspex/haruspex/suites/pods" // doctor wants a profile that has claims
)

// installs returns what hack/setup.sh installs on a host that has Docker and no build tools.
func installs(t *testing.T, flags ...string) string {
	t.Helper()
	g, dir := NewWithT(t), t.TempDir()
	for name, script := range map[string]string{
		"docker":  `echo '{"ServerVersion": "28.2.2", "Architecture": "x86_64", "CgroupVersion": "2"}'`,
		"apt-get": `echo "$@" >>"$CALLS"`,
		"sudo":    `exec "$@"`,
		"id":      "echo 0",
		"bash":    `exec /bin/bash "$@"`,
	} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o755)).To(Succeed())
	}
	self, err := os.Executable()
	g.Expect(err).To(Succeed())
	cmd := exec.CommandContext(t.Context(), "bash", append([]string{"../../hack/setup.sh", self}, flags...)...)
	cmd.Env = []string{"PATH=" + dir, "HOME=" + dir, "REAL_HARUSPEX=1", "CALLS=" + filepath.Join(dir, "calls")}
	log, err := cmd.CombinedOutput()
	g.Expect(err).To(Succeed(), string(log))
	return read(filepath.Join(dir, "calls"))
}

func TestBuildToolsAreInstalledOnlyForARunThatMustBuild(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can build the node image")
	}
	g := NewWithT(t)
	g.Expect(installs(t, "--only-missing")).To(BeEmpty())
	g.Expect(installs(t, "--only-missing", "--images=build")).To(ContainSubstring("mmdebstrap"))
	g.Expect(installs(t)).To(ContainSubstring("mmdebstrap"), "make setup also prepares for a host with no registry")
}

// setup-go installs exactly the version in go.mod, and sets GOTOOLCHAIN=local.
func TestTheActionsGoCanBuildEveryPin(t *testing.T) {
	g := NewWithT(t)
	g.Expect(read("../../action.yml")).To(ContainSubstring("go-version-file: ${{ github.action_path }}/go.mod"))
	goOf := func(path string) string {
		return "go" + regexp.MustCompile(`(?m)^go (\S+)`).FindStringSubmatch(read(path))[1]
	}
	installed, pins := goOf("../../go.mod"), 0
	g.Expect(filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "go.mod.pin") {
			pins++
			g.Expect(version.Compare(goOf(path), installed)).To(BeNumerically("<=", 0), "raise go.mod's Go for %s", path)
		}
		return err
	})).To(Succeed())
	g.Expect(pins).NotTo(BeZero())
}
