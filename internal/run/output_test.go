package run_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// printedByMany runs sixty claims that are proven, of which every fifth is a hazard, unless seen says otherwise.
func printedByMany(t *testing.T, options run.Options, seen map[string]worker.Observation) (string, error) {
	t.Helper()
	isolate(t)
	f := &fake{seen: seen}
	for i := range 60 {
		c := &catalog.Claim{
			ID: fmt.Sprint("many/c", i), Statement: "It holds.", Level: reports.Required, Fidelity: reports.Real,
			Judge: func([]byte) catalog.Judgement { return catalog.Judgement{Verdict: reports.Proven, Reason: "as seen"} },
		}
		if i%5 == 0 {
			c.Level, c.Hazard, c.Remedy = reports.Advisory, true, "shut the door"
		}
		f.claims = append(f.claims, c)
	}
	var out bytes.Buffer
	display := progress.New(&out)
	defer display.Close()
	options.Command = []string{"haruspex"}
	_, err := run.Run(t.Context(), f, f, options, display)
	return out.String(), err
}

func TestAPassFitsOneScreenUnlessItIsVerbose(t *testing.T) {
	g := NewWithT(t)
	out, err := printedByMany(t, run.Options{Out: t.TempDir()}, nil)
	g.Expect(err).To(Succeed())
	g.Expect(strings.Count(out, "\n")).To(BeNumerically("<=", 12), out)
	g.Expect(out).To(And(ContainSubstring("12 present"), Not(ContainSubstring("shut the door"))))
	g.Expect(printedByMany(t, run.Options{Out: t.TempDir(), Verbose: true}, nil)).
		To(And(ContainSubstring("many/c59"), ContainSubstring("shut the door")))
}

func TestAFailureExplainsItselfOnce(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	failure := worker.Observation{Failure: "no pod started", Cause: "no room", Debug: "sent Bearer abcdefgh123\n"}
	seen := map[string]worker.Observation{"many/c1": failure, "many/c2": failure}
	out, err := printedByMany(t, run.Options{Out: dir}, seen)
	g.Expect(err).To(Succeed())
	g.Expect(out).To(MatchRegexp(`inconclusive many/c1\n  expected +It holds.\n  got +no pod started\n  cause +no room\n` +
		`  debug +\S+/debug/many/c1.txt\n  rerun +haruspex run --focus '\^many/c1\$' --seed 0\n  likewise +many/c2\n`))
	g.Expect(reports.CheckOutside(dir)).NotTo(Succeed(), "it is still known for a report")
	g.Expect(strings.Count(out, "no room")).To(Equal(1))
	g.Expect(os.ReadFile(filepath.Join(dir, "debug/many/c2.txt"))).To(BeEquivalentTo("sent Bearer [hidden]\n"))
}

func TestATraceStaysOutOfTheReport(t *testing.T) {
	g, dir, trace := NewWithT(t), t.TempDir(), filepath.Join(t.TempDir(), "trace.json")
	g.Expect(printedByMany(t, run.Options{Out: dir, Trace: filepath.Join(dir, "trace.json")}, nil)).
		Error().To(MatchError(ContainSubstring("is in the report's folder")))
	g.Expect(printedByMany(t, run.Options{Out: dir, Trace: trace}, nil)).To(ContainSubstring(trace))
	g.Expect(os.ReadFile(trace)).To(ContainSubstring("traceEvents"))

	g.Expect(printedByMany(t, run.Options{Out: t.TempDir(), Trace: trace}, nil)).Error().To(Succeed())
	g.Expect(os.WriteFile(trace, []byte("a key"), 0o600)).To(Succeed())
	g.Expect(printedByMany(t, run.Options{Out: t.TempDir(), Trace: trace}, nil)).
		Error().To(MatchError(ContainSubstring("is not an earlier trace")))
}
