package gotest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/reports"
)

var subject = claim.Describe(claim.Claim[bool]{
	ID:        "gotest/subject",
	Statement: "The trial is true.",
	Method:    claim.Method{Trial: "It returns true.", Control: "It returns false."},
	Level:     claim.Required,
	Observe:   func(context.Context, *lab.Lab) claim.Arms[bool] { return claim.Arms[bool]{Trial: true} },
	Control:   BeFalse(),
	Holds:     BeTrue(),
})

func TestMain(m *testing.M) {
	Init()
	if _, err := envconf.NewFromFlags(); err != nil { // it panics if a flag of its own is defined already
		panic(err)
	}
	m.Run()
}

// recorder is a test whose end is written down, and does not affect the real one.
type recorder struct {
	testing.TB
	ending string
	output strings.Builder
}

func record(t *testing.T, test func(*recorder)) *recorder {
	t.Helper()
	r, done := &recorder{TB: t, ending: "passed"}, make(chan struct{})
	go func() {
		defer close(done)
		test(r)
	}()
	<-done
	return r
}

func (r *recorder) end(ending string) {
	r.ending = ending
	runtime.Goexit()
}

func (r *recorder) Output() io.Writer                 { return &r.output }
func (r *recorder) Log(args ...any)                   { fmt.Fprintln(&r.output, args...) }
func (r *recorder) Fatal(args ...any)                 { r.end("failed: " + fmt.Sprint(args...)) }
func (r *recorder) Skip(args ...any)                  { r.end("skipped: " + fmt.Sprint(args...)) }
func (r *recorder) Fatalf(format string, args ...any) { r.Fatal(fmt.Sprintf(format, args...)) }
func (r *recorder) Skipf(format string, args ...any)  { r.Skip(fmt.Sprintf(format, args...)) }

// refusingCluster is the current kubeconfig, and the only cluster that the test knows of.
func refusingCluster(t *testing.T) (kubeconfig string, requests *atomic.Int32) {
	t.Helper()
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	NewWithT(t).Expect(os.WriteFile(kubeconfig, fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: test,
  contexts: [{name: test, context: {cluster: test}}], clusters: [{name: test, cluster: {server: %q}}]}`, server.URL),
		0o600)).To(Succeed())
	t.Setenv("KUBECONFIG", kubeconfig)
	for _, name := range []string{clusterVariable, kubeconfigVariable, flagsVariable} {
		t.Setenv(name, "")
	}
	for _, name := range []string{"HARUSPEX_CONFIG_DIR", "HARUSPEX_STATE_DIR", "HARUSPEX_CACHE_DIR"} {
		t.Setenv(name, t.TempDir())
	}
	return kubeconfig, requests
}

func TestTheCurrentKubeconfigIsNotUsed(t *testing.T) {
	g := NewWithT(t)
	_, requests := refusingCluster(t)
	t.Setenv(flagsVariable, "--allow intrusive --cluster-name mine")
	g.Expect(record(t, func(r *recorder) { Run(r, subject) }).ending).To(HavePrefix("skipped: no cluster is named"))
	g.Expect(record(t, func(r *recorder) { runStep(r, envconf.New(), subject, nil) }).ending).To(HavePrefix("skipped"))
	g.Expect(requests.Load()).To(BeZero())
}

func TestANamedClusterThatCannotBeUsedFailsTheTest(t *testing.T) {
	g := NewWithT(t)
	kubeconfig, requests := refusingCluster(t)

	t.Setenv(clusterVariable, "absent")
	kept := record(t, func(r *recorder) { Run(r, subject) })
	g.Expect(kept.ending).To(HavePrefix("failed: "))
	g.Expect(kept.output.String()).To(ContainSubstring("absent"))
	g.Expect(requests.Load()).To(BeZero())

	// The flag wins over the variable.
	own := record(t, func(r *recorder) { Run(r, subject, "--kubeconfig="+kubeconfig) })
	g.Expect(own.ending).To(HavePrefix("failed: "))
	g.Expect(requests.Load()).NotTo(BeZero(), own.output.String())
}

func TestAStepUsesTheClusterOfItsEnvironment(t *testing.T) {
	g := NewWithT(t)
	kubeconfig, requests := refusingCluster(t)
	t.Setenv(clusterVariable, "absent")
	stepIn := func(kubeContext string) *recorder {
		config := envconf.NewWithKubeConfig(kubeconfig).WithKubeContext(kubeContext)
		return record(t, func(r *recorder) { runStep(r, config, subject, nil) })
	}
	g.Expect(stepIn("other").output.String()).To(ContainSubstring(`context "other"`))
	g.Expect(requests.Load()).To(BeZero())
	g.Expect(stepIn("test").ending).To(HavePrefix("failed: "))
	g.Expect(requests.Load()).NotTo(BeZero())
}

func TestYourOwnClusterHasTheLimitsOfTheCommand(t *testing.T) {
	g := NewWithT(t)
	kubeconfig, requests := refusingCluster(t)
	t.Setenv(kubeconfigVariable, kubeconfig)
	t.Setenv(flagsVariable, "--under pod-kill")
	r := record(t, func(r *recorder) { Run(r, subject) })
	g.Expect(r.ending).To(HavePrefix("failed: "))
	g.Expect(r.output.String()).To(ContainSubstring("--allow disruptive"))
	g.Expect(requests.Load()).To(BeZero())
}

func TestRunFailsWithoutInit(t *testing.T) {
	initialized = false
	defer Init()
	NewWithT(t).Expect(record(t, func(r *recorder) { Run(r, subject) }).ending).To(ContainSubstring("gotest.Init"))
}

func TestEachVerdictEndsTheTest(t *testing.T) {
	exited := errors.New("exit status 3")
	skipped := func(kind reports.SkipKind) reports.Claim {
		return reports.Claim{Verdict: reports.Skipped, Skip: &reports.Skip{Kind: kind, Supply: "add a node"}}
	}
	waived := skipped(reports.NotChecked)
	waived.Waived = true
	for name, c := range map[string]struct {
		entry   reports.Claim
		failure error
		ending  string
	}{
		"proven":               {reports.Claim{Verdict: reports.Proven}, nil, "^passed"},
		"proven, then failed":  {reports.Claim{Verdict: reports.Proven}, exited, "(?s)^failed.*exit status 3"},
		"refuted":              {reports.Claim{Verdict: reports.Refuted}, exited, "^failed.*refuted.*the reason"},
		"refuted, but waived":  {reports.Claim{Verdict: reports.Refuted, Waived: true}, nil, "^failed.*waived"},
		"inconclusive":         {reports.Claim{Verdict: reports.Inconclusive}, nil, "^failed.*inconclusive.*the reason"},
		"no verdict":           {reports.Claim{}, nil, "^failed"},
		"hazard present":       {reports.Claim{Verdict: reports.Proven, Hazard: true}, nil, "^passed"},
		"hazard absent":        {reports.Claim{Verdict: reports.Refuted, Hazard: true}, nil, "^passed"},
		"not checked":          {skipped(reports.NotChecked), exited, "(?s)^failed.*the reason.*add a node"},
		"not checked, excused": {waived, exited, "(?s)^skipped.*the reason.*add a node"},
		"not applicable":       {skipped(reports.NotApplicable), exited, "^skipped"},
	} {
		c.entry.ID, c.entry.Reason = subject.ID, "the reason"
		report := &reports.Report{Claims: []reports.Claim{c.entry}}
		r := record(t, func(r *recorder) { conclude(r, subject.ID, report, c.failure) })
		NewWithT(t).Expect(r.ending).To(MatchRegexp(c.ending), name)
	}
}

func TestAnotherClaimsVerdictDoesNotPass(t *testing.T) {
	report := &reports.Report{Claims: []reports.Claim{{ID: "gotest/other", Verdict: reports.Proven}}}
	r := record(t, func(r *recorder) { conclude(r, subject.ID, report, nil) })
	NewWithT(t).Expect(r.ending).To(HavePrefix("failed: "))
}
