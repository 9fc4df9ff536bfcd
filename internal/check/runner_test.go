package check

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/run/keystore"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

const token = "s3cret-token-of-the-user"

// user has a home folder, and a mock API server as their own cluster.
type user struct {
	*WithT
	t       *testing.T
	home    string
	options run.Options
	output  bytes.Buffer
}

func newUser(t *testing.T) *user {
	t.Helper()
	u := &user{WithT: NewWithT(t), t: t, home: t.TempDir()}
	for _, name := range []string{"CACHE", "CONFIG", "STATE"} {
		t.Setenv("HARUSPEX_"+name+"_DIR", filepath.Join(u.home, name))
	}
	// client-go reads a token only for a server that has TLS.
	api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, "{}")
	}))
	t.Cleanup(api.Close)
	u.options = run.Options{Parallel: 1, Out: filepath.Join(u.home, "report")}
	u.options.Command = []string{"haruspex"}
	u.options.Cluster.Existing.Kubeconfig = u.write("kubeconfig", fmt.Sprintf(
		`{apiVersion: v1, kind: Config, current-context: prod, users: [{name: u, user: {token: %s}}],
  contexts: [{name: prod, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]}`, token, api.URL))
	return u
}

func (u *user) write(name, content string) (path string) {
	path = filepath.Join(u.home, name)
	u.Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func (u *user) execute(f *fakeCheck, stdin string) error {
	f.files = []string{"-"}
	display := progress.New(&u.output)
	defer display.Close()
	return Execute(u.t.Context(), f, u.options, NewInput(strings.NewReader(stdin)), display)
}

// verifiedReport fails the test unless the report has the user's signature, and its verdicts follow from its evidence.
func (u *user) verifiedReport() *reports.Report {
	key, err := keystore.Default(u.t.Context())
	u.Expect(err).To(Succeed())
	u.Expect(reports.Verify(u.options.Out, &key.Private.PublicKey, catalog.JudgeAgain)).Error().To(Succeed())
	report, _, err := reports.Read(u.options.Out)
	u.Expect(err).To(Succeed())
	return report
}

func TestTheVerdictIsSignedAndDecidesTheStatus(t *testing.T) {
	u := newUser(t)
	u.Expect(u.execute(&fakeCheck{}, oneObject)).To(Succeed())
	u.Expect(u.verifiedReport().Claims).To(HaveExactElements(HaveField("Verdict", reports.Proven)))

	u = newUser(t)
	u.Expect(u.execute(&fakeCheck{}, oneObject+oneObject)).To(HaveField("Status", exit.Refuted))
	u.Expect(u.verifiedReport().Claims).To(HaveExactElements(HaveField("Verdict", reports.Refuted)))
}

func TestAWaivedRefutationIsNeitherAFailureNorAProof(t *testing.T) {
	u := newUser(t)
	u.options.Waivers = u.write("waivers.yaml",
		"waivers: [{claim: "+hasOneObject.ID+", reason: known, owner: platform, expires: 2999-01-01}]")
	u.Expect(u.execute(&fakeCheck{}, oneObject+oneObject)).To(HaveField("Status", exit.Incomplete))
	u.Expect(u.verifiedReport().Claims).To(HaveExactElements(HaveField("Verdict", reports.Refuted)))
}

func TestAnExperimentThatFailsIsNeverAPass(t *testing.T) {
	u := newUser(t)
	failing := &fakeCheck{onObserve: func(Run) error { return errors.New("the server went away") }}
	u.Expect(u.execute(failing, oneObject)).To(HaveField("Status", exit.Incomplete))
	u.Expect(u.verifiedReport().Claims).To(HaveExactElements(HaveField("Verdict", reports.Inconclusive)))
}

func TestInputThatTheClusterRejectsLeavesNoReport(t *testing.T) {
	u := newUser(t)
	rejected := &fakeCheck{onObserve: func(Run) error { return Invalid(errors.New("no such field")) }}
	err := u.execute(rejected, oneObject)
	u.Expect(err).To(MatchError("no such field"))
	failure, _ := errors.AsType[*exit.Error](err)
	u.Expect(failure).To(HaveField("Status", exit.Usage))
	u.Expect(u.options.Out).NotTo(BeADirectory())
}

func TestWhatACheckPrintsIsRedacted(t *testing.T) {
	u := newUser(t)
	u.options.Redact = true
	u.Expect(u.execute(&fakeCheck{onObserve: func(r Run) error {
		r.Printf("reached 192.0.2.7 with %s", token)
		return nil
	}}, oneObject)).To(Succeed())
	u.Expect(u.output.String()).To(And(ContainSubstring("reached"), Not(MatchRegexp(`192\.0\.2\.7|`+token))))
}

func TestTheUsersClusterGetsOnlyReadsAndDryRuns(t *testing.T) {
	u := newUser(t)
	ctx, pod := t.Context(), &corev1.Pod{}
	expectReadOnly := func(cluster *Cluster, err error) {
		u.Expect(err).To(Succeed())
		u.Expect(cluster.UsersOwn).To(BeTrue())
		pods := cluster.Typed.CoreV1().Pods("shop")
		u.Expect(pods.Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})).Error().To(Succeed())
		_, err = pods.Create(ctx, pod, metav1.CreateOptions{})
		u.Expect(err).To(MatchError(ContainSubstring("dry runs only")))
	}
	u.Expect(u.execute(&fakeCheck{
		onLoad: func(in *Input) error {
			expectReadOnly(in.Clusters.Target())
			return nil
		},
		onObserve: func(r Run) error {
			expectReadOnly(r.Cluster())
			u.Expect(r.Lock(ctx)).Error().To(MatchError(errUsersCluster))
			u.Expect(r.LoadImage(ctx, "web")).Error().To(MatchError(errUsersCluster))
			return nil
		},
	}, oneObject)).To(Succeed())
}

func TestACheckDoesNotRunOnItsSource(t *testing.T) {
	u := newUser(t)
	err := u.execute(&fakeCheck{onLoad: func(in *Input) error {
		u.Expect(in.Clusters.Source()).To(HaveField("UsersOwn", true))
		return errors.New("the source rejected " + token)
	}}, oneObject)
	u.Expect(err).To(MatchError(And(HavePrefix("the source rejected"), Not(ContainSubstring(token)))))

	err = u.execute(&fakeCheck{onLoad: func(in *Input) error {
		u.Expect(in.Clusters.Source()).NotTo(BeNil())
		u.Expect(in.Clusters.Target()).To(BeNil(), "it is yet to be created")
		return errors.New("stop before that")
	}}, oneObject)
	u.Expect(err).To(MatchError("stop before that"))
}

func TestRedactCoversAnErrorThatLeavesNoReport(t *testing.T) {
	u := newUser(t)
	u.options.Redact = true
	failure := errors.New("192.0.2.7 did not answer")
	for _, f := range []*fakeCheck{
		{onLoad: func(*Input) error { return failure }},
		{onObserve: func(Run) error { return Invalid(failure) }},
	} {
		u.Expect(u.execute(f, oneObject)).To(And(HaveField("Status", exit.Usage), MatchError("198.18.0.1 did not answer")))
	}
}

func TestRedactCoversTheSecondCluster(t *testing.T) {
	failure := errors.New("old.example.com did not answer")
	for _, f := range []*fakeCheck{
		{onLoad: func(*Input) error { return failure }},
		{onObserve: func(Run) error { return failure }},
	} {
		u := newUser(t)
		u.options.Redact, u.options.Flags = true, pflag.NewFlagSet("fake", pflag.ContinueOnError)
		u.options.Flags.String("against-kubeconfig", u.write("old", `{apiVersion: v1, kind: Config, current-context: a,
  contexts: [{name: a, context: {cluster: c}}],
  clusters: [{name: c, cluster: {server: "https://old.example.com"}}]}`), "")
		err := u.execute(f, oneObject)
		u.Expect(fmt.Sprint(err, u.output.String())).
			To(And(ContainSubstring("server-1 did not answer"), Not(ContainSubstring("example.com"))))
	}
}

func TestTheNextCheckRemovesWhatAKilledAPIServerLeft(t *testing.T) {
	u := newUser(t)
	killed := func(id string, record ledger.Record) (dir string) {
		entry, err := ledger.Open(id, record)
		u.Expect(err).To(Succeed())
		entry.Leave()
		return entry.Dir
	}
	u.Expect(os.MkdirAll(filepath.Join(u.options.Out, "evidence"), 0o755)).To(Succeed())
	server := killed("a", ledger.Record{APIServer: true, Out: u.options.Out})
	cluster := killed("b", ledger.Record{Cluster: "b"})
	u.Expect(u.execute(&fakeCheck{}, oneObject)).To(Succeed())
	u.Expect(server).NotTo(BeADirectory())
	u.Expect(cluster).To(BeADirectory())
	u.Expect(u.output.String()).To(ContainSubstring("did not end cleanly (1)"))
}
