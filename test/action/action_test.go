// Package action tests hack/action.sh, with a script in place of make, of setup.sh and, mostly, of haruspex.
package action

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/framework/cli"
)

const (
	script    = "../../hack/action.sh"
	fakeMake  = "#!/bin/sh\necho \"make $3\" >>\"$CALLS\"\n"
	fakeSetup = "#!/bin/sh\nshift\necho \"setup $*\" >>\"$CALLS\"\n"
	// fakeHaruspex writes no report for status 2, like the real one. With REAL_HARUSPEX, it runs that instead.
	fakeHaruspex = `#!/bin/sh
[ -z "$REAL_HARUSPEX" ] || exec "$REAL_HARUSPEX" "$@"
printf '<%s>' "$@" >>"$CALLS"
[ "$1" != check ] || echo '{"version": "2.1.0"}'
while [ "$1" != --out ]; do shift; done
[ "$STATUS" = 2 ] || { mkdir "$2" && echo '| [a/b](evidence/a/b.json) | proven |' >"$2/summary.md"; }
exit "$STATUS"
`
)

func TestMain(m *testing.M) {
	if os.Getenv("REAL_HARUSPEX") != "" {
		cli.Main()
	}
	m.Run()
}

// step is what came of one use of the action.
type step struct {
	status                       int
	log, calls, outputs, summary string
}

func runAction(t *testing.T, env ...string) step {
	t.Helper()
	g, root := NewWithT(t), t.TempDir()
	at := func(name string) string { return filepath.Join(root, name) }
	for name, content := range map[string]string{
		"hack/action.sh": read(script), "hack/setup.sh": fakeSetup, "tools/make": fakeMake, "bin/haruspex": fakeHaruspex,
	} {
		g.Expect(os.MkdirAll(filepath.Dir(at(name)), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(at(name), []byte(content), 0o755)).To(Succeed())
	}
	cmd := exec.CommandContext(t.Context(), "bash", at("hack/action.sh"))
	cmd.Dir = root
	cmd.Env = append([]string{
		"PATH=" + at("tools") + ":" + os.Getenv("PATH"), "RUNNER_TEMP=" + root, "STATUS=0", "CALLS=" + at("calls"),
		"GITHUB_OUTPUT=" + at("outputs"), "GITHUB_STEP_SUMMARY=" + at("summary"),
	}, env...)
	log, _ := cmd.CombinedOutput()
	return step{cmd.ProcessState.ExitCode(), string(log), read(at("calls")), read(at("outputs")), read(at("summary"))}
}

// read takes a missing file for an empty one.
func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func TestOnlyWhatNeedsNodesSetsUpTheHost(t *testing.T) {
	const setup = "setup --only-missing"
	for inputs, calls := range map[[2]string]string{
		{"", ""}:                              setup + "\n",
		{"", "--images build --focus a"}:      setup + " --images build\n",
		{"egress", "-f a --k8s-version=1.35"}: setup + " --k8s-version=1.35\n",
		{"routes", "--ingress a"}:             setup + "\n",
		{"userns", "-f a --run"}:              setup + "\n",
		{"policy", "--kind-config=k.yaml"}:    setup + "\n",
		{"policy", "-f a --input b"}:          "",
		{"userns", "-f runners --run=false"}:  "",
	} {
		s := runAction(t, "CHECK="+inputs[0], "FLAGS="+inputs[1])
		NewWithT(t).Expect(s.calls).To(HavePrefix("make build\n"+calls+"<"), "%q", inputs)
	}
}

func TestACheckThatFailsLeavesItsSARIFAndItsSummary(t *testing.T) {
	g := NewWithT(t)
	s := runAction(t, "CHECK=policy", "STATUS=1", "FLAGS=-f *\n--input $(date)")
	g.Expect(s.status).To(Equal(1))
	g.Expect(s.calls).To(And(
		ContainSubstring("<check><policy><--output><sarif><--annotate=true>"), HaveSuffix("<-f><*><--input><$(date)>")))
	g.Expect(s.outputs).To(MatchRegexp(`^sarif=.+\nreport=.+\n$`))
	g.Expect(read(strings.TrimPrefix(strings.Split(s.outputs, "\n")[0], "sarif="))).To(MatchJSON(`{"version": "2.1.0"}`))
	g.Expect(s.summary).To(Equal("| a/b | proven |\n"))
}

func TestBadInputLeavesSARIFAndNoReport(t *testing.T) {
	g := NewWithT(t)
	s := runAction(t, "CHECK=userns", "STATUS=2", "ANNOTATE=false")
	g.Expect(s.status).To(Equal(2))
	g.Expect(s.calls).To(ContainSubstring("<--annotate=false>"))
	g.Expect(s.outputs).To(MatchRegexp(`^sarif=.+\n$`))
}

func TestTheRealProgramAnnotatesAFileByItsPathInTheRepository(t *testing.T) {
	g, repository := NewWithT(t), t.TempDir()
	g.Expect(os.CopyFS(repository, fstest.MapFS{
		".git":            {},
		"deploy/pod.yaml": {Data: []byte("apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  hostUser: false\n")},
	})).To(Succeed())
	self, err := os.Executable()
	g.Expect(err).To(Succeed())
	env := []string{
		"REAL_HARUSPEX=" + self, "HARUSPEX_IMAGES=build", "CHECK=userns", "FLAGS=-f " + filepath.Join(repository, "deploy"),
	}
	s := runAction(t, env...)
	g.Expect(s.status).To(Equal(2))
	g.Expect(s.log).To(MatchRegexp(`(?m)^::error file=deploy/pod.yaml,line=5,title=haruspex/invalid-input::.*hostUser`))
	sarif := read(strings.TrimSpace(strings.TrimPrefix(s.outputs, "sarif=")))
	g.Expect(sarif).To(And(ContainSubstring(`"uri": "deploy/pod.yaml"`), ContainSubstring(`"startLine": 5`)))
	g.Expect(runAction(t, append(env, "ANNOTATE=false")...).log).NotTo(ContainSubstring("::error"))
}

func TestARunHasNoSARIF(t *testing.T) {
	g := NewWithT(t)
	s := runAction(t, "PROFILE=full", "STATUS=3")
	g.Expect(s.status).To(Equal(3))
	g.Expect(s.calls).To(ContainSubstring("<run><--profile><full><--out>"))
	g.Expect(s.outputs).To(MatchRegexp(`^report=.+\n$`))
}

func TestTheSigningInputsBecomeFlags(t *testing.T) {
	s := runAction(t, "SIGNER=Platform team", "TIMESTAMP_URL=http://t", "FULCIO_URL=http://f", "REKOR_URL=http://r")
	NewWithT(t).Expect(s.calls).To(ContainSubstring(
		"<run><--signer=Platform team><--timestamp-url=http://t><--fulcio-url=http://f><--rekor-url=http://r>"))
}

func TestWrongInputsAreRefusedBeforeAnyWork(t *testing.T) {
	g := NewWithT(t)
	for _, env := range [][]string{{"CHECK=x\n::error::y"}, {"ANNOTATE=yes"}, {"CHECK=policy", "PROFILE=full"}} {
		s := runAction(t, env...)
		g.Expect(s.status).To(Equal(2))
		g.Expect(s.log).To(MatchRegexp(`^haruspex: the input [^\n]+\n$`))
		g.Expect(s.calls).To(BeEmpty())
	}
}

func TestEveryInputIsUsedAndNoneIsInACommand(t *testing.T) {
	g, text := NewWithT(t), read("../../action.yml")
	var action struct {
		Inputs map[string]struct{}
		Runs   struct{ Steps []struct{ Run string } }
	}
	g.Expect(yaml.Unmarshal([]byte(text), &action)).To(Succeed())
	g.Expect(action.Inputs).To(HaveKey("check"))
	for name := range action.Inputs {
		g.Expect(text).To(ContainSubstring("${{ inputs." + name + " "))
	}
	for _, s := range action.Runs.Steps {
		g.Expect(s.Run).NotTo(ContainSubstring("${{"))
	}
	for _, variable := range regexp.MustCompile(`([A-Z_]+): \$\{\{ inputs`).FindAllStringSubmatch(text, -1) {
		g.Expect(read(script)).To(ContainSubstring("${" + variable[1]))
	}
}
