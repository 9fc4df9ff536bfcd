package routes

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/check/routes/endpoints"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// httptest's certificate is for example.com.
const liveIngress = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop}
spec:
  rules:
    - host: example.com
      http: {paths: [{path: /api, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}
`

// controller sends /api to a backend, and has a page of its own for the rest.
func controller(name string, backend http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.EqualFold(r.Host, "example.com") && strings.HasPrefix(r.URL.Path+"/", "/api/") {
			backend(w, r)
			return
		}
		http.Error(w, name, http.StatusNotFound)
	}
}

func answering(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func serve(t *testing.T, handler http.Handler) []string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return []string{server.URL}
}

// recordingRun keeps all that a check says. Its other methods panic.
type recordingRun struct {
	check.Run
	said      string
	judgement claim.Judgement
}

func (*recordingRun) Start(string) func()                         { return func() {} }
func (r *recordingRun) Labelled(_ progress.Color, _, text string) { r.said += text + "\n" }

func (r *recordingRun) Record(_ string, observation check.Observation) {
	r.judgement = claim.Judgement{Verdict: reports.Inconclusive, Reason: observation.Failure}
	if arms, ok := check.ArmsOf[liveEvidence](observation); ok {
		r.judgement = endpointsAnswerAlike.Judge(arms)
	}
	judged, _ := json.Marshal(r.judgement)
	r.said += string(observation.Evidence) + string(judged)
}

func compareLive(t *testing.T, c Check, text string) *recordingRun {
	t.Helper()
	c.Ingresses, c.Namespace, c.Rate = []string{"-"}, "default", endpoints.MaxRate
	loaded, err := c.Load(t.Context(), check.NewInput(strings.NewReader(text)))
	NewWithT(t).Expect(err).To(Succeed())
	run := &recordingRun{}
	NewWithT(t).Expect(loaded.Observe(t.Context(), run)).To(Succeed())
	return run
}

func TestTwoEndpoints(t *testing.T) {
	var counter atomic.Int32
	counting := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, counter.Add(1)) }
	withID := func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Took", fmt.Sprint(counter.Add(1))) }
	ok, lost := answering(200, "MARKBODY"), answering(404, "nothing")
	for name, test := range map[string]struct {
		old, new http.HandlerFunc
		verdict  reports.Verdict
		says     string
	}{
		"alike":                {ok, ok, reports.Proven, ""},
		"a header that varies": {withID, withID, reports.Proven, ""},
		"another backend":      {ok, answering(200, "other"), reports.Refuted, "differ in the body"},
		"a lost rule":          {ok, lost, reports.Refuted, "old 200; new 404"},
		"a new header":         {ok, answering(200, "MARKBODY", "X-Key", "MARK"), reports.Refuted, "differ in X-Key"},
		"another redirect": {answering(302, "", "Location", "/MARK1?a=MARK2"), answering(302, "", "Location", "/api?a=MARK3"),
			reports.Refuted, "differ in the redirect"},
		"a body that varies":     {counting, counting, reports.Inconclusive, "response=varies"},
		"two backends are down":  {answering(503, ""), answering(503, ""), reports.Inconclusive, "response=503"},
		"a backend's own 404s":   {lost, lost, reports.Inconclusive, "rule=example.com/api"},
		"a limit on the rate":    {ok, answering(429, ""), reports.Inconclusive, "response=429"},
		"a login on both routes": {answering(401, "a"), answering(401, "b"), reports.Inconclusive, "response=401"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := Check{OldEndpoint: serve(t, controller("old", test.old)), NewEndpoint: serve(t, controller("new", test.new))}
			run := compareLive(t, c, liveIngress)
			NewWithT(t).Expect(run.judgement.Verdict).To(Equal(test.verdict), run.judgement.Reason)
			NewWithT(t).Expect(run.said).To(And(ContainSubstring(test.says), Not(ContainSubstring("MARK"))))
		})
	}
}

func TestEndpointsThatShowNothingAreNoPass(t *testing.T) {
	g, ok := NewWithT(t), answering(200, "ok")
	stopped := httptest.NewServer(ok)
	for says, c := range map[string]Check{
		"endpoints=same":   {OldEndpoint: serve(t, controller("one", ok)), NewEndpoint: serve(t, controller("one", ok))},
		"response=404":     {OldEndpoint: serve(t, answering(404, "a")), NewEndpoint: serve(t, answering(404, "b"))},
		"the control":      {OldEndpoint: serve(t, ok), NewEndpoint: serve(t, ok), Excuses: []string{"endpoints=same"}},
		"the new endpoint": {OldEndpoint: serve(t, ok), NewEndpoint: []string{stopped.URL}},
	} {
		stopped.Close()
		run := compareLive(t, c, liveIngress)
		g.Expect(run.judgement.Verdict).To(Equal(reports.Inconclusive), says)
		g.Expect(run.said).To(ContainSubstring(says))
	}
}

func TestEndpointsGetOnlySafeRequestsAndNothingElseGetsAny(t *testing.T) {
	g := NewWithT(t)
	var strays atomic.Int32
	elsewhere := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))[0]
	t.Setenv("HTTP_PROXY", elsewhere)
	backend := func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodOptions {
			strays.Add(1)
		}
		http.Redirect(w, r, elsewhere, http.StatusFound)
	}
	c := Check{OldEndpoint: serve(t, controller("old", backend)), NewEndpoint: serve(t, controller("new", backend))}
	run := compareLive(t, c, liveIngress+`---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: a},
  spec: {hostnames: [example.com], rules: [{matches: [{path: {value: /api}, method: DELETE}]}]}}`)
	g.Expect(strays.Load()).To(BeZero())
	g.Expect(run.said).To(ContainSubstring("method=unsafe"))
}

func TestCertificatesAreVerifiedForTheHost(t *testing.T) {
	g, c := NewWithT(t), Check{}
	for name, endpoint := range map[string]*[]string{"old": &c.OldEndpoint, "new": &c.NewEndpoint} {
		server := httptest.NewTLSServer(controller(name, answering(200, "ok")))
		t.Cleanup(server.Close)
		*endpoint = append(serve(t, server.Config.Handler), server.URL)
		c.EndpointCA = fileOf(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	}
	secured := liveIngress + "  tls: [{hosts: [example.com], secretName: a}]"
	run := compareLive(t, c, secured)
	g.Expect(run.judgement.Verdict).To(Equal(reports.Proven), run.judgement.Reason)
	g.Expect(run.said).To(ContainSubstring("isTrusted"))

	lost := c
	lost.NewEndpoint = []string{c.NewEndpoint[0], strings.Replace(serve(t, answering(200, ""))[0], "http", "https", 1)}
	g.Expect(compareLive(t, lost, liveIngress).said).To(ContainSubstring("https://example.com/api: old 200; new a broken"),
		"HTTPS is compared although the Ingress has no tls")

	c.EndpointCA = ""
	g.Expect(compareLive(t, c, secured).said).NotTo(ContainSubstring("isTrusted"))
	c.NewEndpoint = c.NewEndpoint[:1]
	g.Expect(compareLive(t, c, secured).judgement.Reason).To(ContainSubstring("endpoints=https"))
}

func TestNginxsDefaultsHaveTheirExcusesBetweenEndpoints(t *testing.T) {
	g, c := NewWithT(t), Check{Controller: "ingress-nginx"}
	for name, endpoint := range map[string]*[]string{"old": &c.OldEndpoint, "new": &c.NewEndpoint} {
		routed := controller(name, answering(200, "ok"))
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if name == "old" {
				w.Header().Set("Strict-Transport-Security", "max-age=1")
			}
			routed(w, r)
		}))
		t.Cleanup(server.Close)
		*endpoint = append(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			target := "https://" + r.Host + r.RequestURI
			if name == "old" {
				target = strings.TrimSuffix(target, "/")
			}
			if strings.EqualFold(r.Host, "example.com") {
				http.Redirect(w, r, target, http.StatusPermanentRedirect)
			} else {
				routed(w, r)
			}
		})), server.URL)
	}
	secured := liveIngress + "  tls: [{hosts: [example.com], secretName: a}]"
	run := compareLive(t, c, secured)
	g.Expect(run.judgement.Verdict).To(Equal(reports.Inconclusive), run.judgement.Reason)
	g.Expect(run.said).To(And(ContainSubstring("default=hsts"), ContainSubstring("default=redirect-drops-slash")))
	c.Excuses = []string{"default=*"}
	g.Expect(compareLive(t, c, secured).judgement).To(HaveField("Verdict", reports.Proven))
}

func TestWrongEndpointsNameTheirCause(t *testing.T) {
	for want, endpoint := range map[string]string{
		"the same address": "http://127.0.0.1:1/", "no credentials": "http://me:MARK@127.0.0.1",
		"no path": "http://127.0.0.1/a", "which scheme": "127.0.0.1:8080", "a port is": "http://127.0.0.1:70000",
	} {
		c := Check{OldEndpoint: []string{"http://127.0.0.1:1"}, NewEndpoint: []string{endpoint}, Rate: 1}
		NewWithT(t).Expect(c.survey(context.Background())).Error().
			To(MatchError(And(ContainSubstring(want), Not(ContainSubstring("MARK")))))
	}
}
