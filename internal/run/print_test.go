package run

import (
	"bytes"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"

	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

func printed(verdict reports.Verdict, hazard bool) string { return printedFor("a/b", verdict, hazard) }

func printedFor(id string, verdict reports.Verdict, hazard bool) string {
	var out bytes.Buffer
	options := Options{Verbose: true, Invocation: Invocation{Command: []string{"haruspex"}}}
	r := &Runner{Options: options, Display: progress.New(&out)}
	defer r.Display.Close()
	c := reports.Claim{
		ID: id, Level: reports.Advisory, Fidelity: reports.Real, Verdict: verdict, Hazard: hazard, Remedy: "shut the door",
	}
	draft := &Draft{runner: r, Report: &reports.Report{
		Result: reports.Passed, Claims: []reports.Claim{c}, Target: reports.Target{NotSelected: []string{"a/c"}},
	}}
	draft.printVerdict(c)
	draft.printSummary()
	return out.String()
}

func TestOnlyAHazardThatIsPresentPrintsItsRemedy(t *testing.T) {
	g, noVerdict, remedy := NewWithT(t), Not(MatchRegexp("proven|refuted")), ContainSubstring("shut the door")
	g.Expect(printed(reports.Proven, true)).To(And(HavePrefix("hazard present a/b"), remedy, noVerdict))
	g.Expect(printed(reports.Refuted, true)).To(And(HavePrefix("hazard absent a/b"), Not(remedy), noVerdict))
	g.Expect(printed(reports.Proven, false)).To(And(HavePrefix("proven"), Not(remedy)))
}

func TestTheResultLineSaysWhatWasLeftOut(t *testing.T) {
	NewWithT(t).Expect(printed(reports.Proven, false)).To(MatchRegexp(`passed +1 proven; 1 of 2 claims selected`))
}

func TestTheSetUpIsTheFlagsThatChangeWhatIsTested(t *testing.T) {
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	for _, name := range []string{"gpu", "injector", "out", "shard"} {
		flags.String(name, "auto", "")
	}
	flags.StringArray("toleration", nil, "")
	g := NewWithT(t)
	g.Expect(flags.Parse(strings.Fields("--gpu=hami --injector=auto --out=a --shard=1/2 --toleration=b"))).To(Succeed())
	g.Expect(Invocation{Flags: flags}.setUp()).To(Equal([]string{"--gpu=hami", "--toleration=b"}))
}

func TestTheTerminalAnswersFirstAndEndsWithTheResult(t *testing.T) {
	NewWithT(t).Expect(printedFor("escape/suid-on-hostpath-is-real-root", reports.Proven, true)).To(MatchRegexp(
		`(?s)\nnot tried +Containers cannot reach the node[^\n]*1 hazard present.*shut the door.*\npassed `))
}
