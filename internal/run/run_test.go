package run_test

import (
	"context"
	"errors"
	"io"
	"iter"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/redact"
	"github.com/haruspex/haruspex/reports"
)

// fake is a provider, its target and an experiment. It notes the steps that it is taken through.
type fake struct {
	target.Target
	steps []string
	// failures has the error of each step that fails.
	failures map[string]error
	claims   []*catalog.Claim
	// seen has, by claim, an observation other than the usual one.
	seen map[string]worker.Observation
}

func (f *fake) step(name string) error {
	f.steps = append(f.steps, name)
	return f.failures[name]
}

func (*fake) Requested() string                                   { return "" }
func (*fake) Reader() (session.Session, bool)                     { return session.Session{}, false }
func (*fake) AddSecrets(*redact.Redactor)                         {}
func (*fake) ExamineHost(context.Context, string) doctor.Findings { return nil }
func (*fake) Record(string) ledger.Record                         { return ledger.Record{} }
func (*fake) NewSession(int64) session.Session                    { return session.Session{RunID: "one"} }
func (*fake) Nodes() []corev1.Node                                { return nil }
func (*fake) RerunFlags() []string                                { return nil }
func (f *fake) Sweep(context.Context, session.Session) error      { return f.step("sweep") }
func (f *fake) Close(context.Context) error                       { return f.step("close") }
func (f *fake) Select() ([]*catalog.Claim, error)                 { return f.claims, f.step("select") }

func (f *fake) Get(context.Context, string, *progress.Display, *target.Timeline) (target.Target, error) {
	return f, f.step("get")
}

func (f *fake) Prepare(_ context.Context, _ []need.Need, s session.Session) (session.Session, error) {
	return s, f.step("prepare")
}

func (*fake) Describe([]string) (reports.Target, reports.Environment) {
	return reports.Target{Cluster: "fake"}, reports.Environment{}
}

func (f *fake) Observe(context.Context, run.Setup) iter.Seq2[run.Observed, error] {
	return func(yield func(run.Observed, error) bool) {
		for _, c := range f.claims {
			observation, isUnusual := f.seen[c.ID]
			if !isUnusual {
				observation = worker.Observed(1, 2)
			}
			if !yield(run.Observed{Claim: c, Observation: observation}, f.step(c.ID)) {
				return
			}
		}
	}
}

// try returns no report if none was written.
func try(t *testing.T, failures map[string]error) (*fake, *reports.Report, error) {
	t.Helper()
	isolate(t)
	f := &fake{failures: failures}
	proven := func([]byte) catalog.Judgement { return catalog.Judgement{Verdict: reports.Proven, Reason: "as seen"} }
	for _, id := range []string{"a/first", "a/second"} {
		f.claims = append(f.claims, &catalog.Claim{ID: id, Level: reports.Required, Fidelity: reports.Real, Judge: proven})
	}
	var signed *reports.Report
	options := run.Options{Out: t.TempDir(), Invocation: run.Invocation{Command: []string{"haruspex"}}}
	options.Deliver = func(_ string, report *reports.Report) error {
		signed = report
		return nil
	}
	display := progress.New(io.Discard)
	defer display.Close()
	_, err := run.Run(t.Context(), f, f, options, display)
	return f, signed, err
}

func TestARunTakesItsStepsInOrder(t *testing.T) {
	g := NewWithT(t)
	f, report, err := try(t, nil)
	g.Expect(err).To(Succeed())
	g.Expect(f.steps).To(Equal([]string{"select", "get", "prepare", "a/first", "a/second", "sweep", "close"}))
	g.Expect(report).To(And(HaveField("Result", reports.Passed), HaveField("Target.Cluster", "fake")))
	g.Expect(ledger.Dead()).To(BeEmpty())
}

func TestAStepThatFailsGivesAnIncompleteReportAndLeavesNothing(t *testing.T) {
	for failing, steps := range map[string][]string{
		"get":      {"select", "get"},
		"prepare":  {"select", "get", "prepare", "sweep", "close"},
		"a/second": {"select", "get", "prepare", "a/first", "a/second", "sweep", "close"},
	} {
		g := NewWithT(t)
		f, report, err := try(t, map[string]error{failing: errors.New("it broke")})
		g.Expect(err).To(Succeed(), failing)
		g.Expect(f.steps).To(Equal(steps))
		g.Expect(report).To(And(HaveField("Result", reports.Incomplete), HaveField("SetupError", "it broke")), failing)
		g.Expect(report.Claims[1].Verdict).To(Equal(reports.Inconclusive), failing)
	}
}

func TestWrongInputThatTheClusterFindsLeavesNoReport(t *testing.T) {
	g := NewWithT(t)
	f, report, err := try(t, map[string]error{"a/first": exit.With(exit.Usage, errors.New("no such field"))})
	g.Expect(err).To(MatchError("no such field"))
	g.Expect(report).To(BeNil())
	g.Expect(f.steps).To(ContainElements("sweep", "close"))
}

func TestWhatCannotBeRemovedIsReportedAndKeptForCleanup(t *testing.T) {
	g := NewWithT(t)
	f, report, err := try(t, map[string]error{"sweep": errors.New("a pod is left")})
	g.Expect(err).To(Succeed())
	g.Expect(report.CleanupError).To(Equal("a pod is left"))
	g.Expect(f.steps).To(ContainElement("close"))
	g.Expect(ledger.Dead()).To(ConsistOf(HaveField("Sessions", ConsistOf("one"))))
}
