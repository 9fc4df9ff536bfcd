package reports

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// pageOf returns a report that has hostile text wherever text goes, and evidence that real runs recorded.
func pageOf(t *testing.T, recorded ...string) string {
	t.Helper()
	return written(t, newKey(t), func(r *Report, files Files) {
		text := hostile + "\"><img src=/fetched> \u202e"
		r.Target.Cluster = text
		r.Environment.Kubernetes = text
		r.Command = []string{text}
		r.Claims[0].Method = &Method{text, text}
		r.Waivers = []Waiver{{Claim: "demo/limit", Reason: text, Owner: text, Expires: "2030-01-01"}}
		quoted, _ := json.Marshal(text)
		files[r.Claims[0].Evidence] = fmt.Appendf(nil,
			`{"trial": {%[1]s: {"name": %[1]s, "unit": %[1]s, "samples": [1]}, "same": 1}, "control": {"same": 1}}`, quoted)
		for _, id := range recorded {
			c := r.Claims[0]
			c.ID, c.Evidence = id, EvidencePath(id)
			suite, name, _ := strings.Cut(id, "/")
			r.Claims = append(r.Claims, c)
			files[c.Evidence] = readFile(t, filepath.Join("..", "suites", suite, "testdata"), name+".json")
		}
	})
}

var plotted = map[string]string{
	"streaming/memory-stays-flat":      "list size in MiB",
	"admission/faster-than-webhook":    "trial: webhook, median ",
	"autoscale/keda-follows-load":      "Ready replicas",
	"chaos/egress-holds-without-agent": "fault: policy-agent-kill",
}

func TestMeasuredClaimsArePlotted(t *testing.T) {
	for id, want := range plotted {
		NewWithT(t).Expect(string(readFile(t, pageOf(t, id), HTMLFile))).
			To(And(ContainSubstring(want), Not(MatchRegexp(`NaN|[+-]Inf|ZgotmplZ`))), id)
	}
}

func TestTextStaysTextInHTML(t *testing.T) {
	page := string(readFile(t, pageOf(t), HTMLFile))
	NewWithT(t).Expect(page).To(And(
		ContainSubstring("&lt;script&gt;alert(1)"),
		Not(MatchRegexp("<script>alert|<img|\x1b|\x00|\u202e")),
		ContainSubstring(`<tr><th scope="row">same<td>1<td>1`),
	))
}

// driver uses the page in a frame as narrow as a phone, and writes down what it then shows.
const driver = `<!doctype html><iframe src="report.html#demo/holds" width="360"></iframe><pre></pre><script>
onerror = (message) => (document.querySelector("pre").textContent = message);
onload = () => {
  const w = frames[0], d = w.document, seen = [];
  const shown = () =>
    [...d.querySelectorAll("details.claim")].filter((c) => c.checkVisibility()).map((c) => c.id).join();
  const set = (selector, value, event) =>
    Object.assign(d.querySelector(selector), {value}).dispatchEvent(new w.Event(event, {bubbles: true}));
  seen.push("linked=" + d.getElementById("demo/holds").open);
  d.body.dispatchEvent(new w.KeyboardEvent("keydown", {key: "/", bubbles: true}));
  seen.push("focus=" + d.activeElement.id);
  set("[name=verdict]", "not-proven", "input");
  seen.push("not-proven=" + shown());
  set("#search", "WAIVED demo", "input");
  seen.push("searched=" + shown());
  d.querySelector("a[href='#demo/absent']").click();
  seen.push("revealed=" + shown().includes("demo/absent"));
  for (const theme of ["dark", "light"]) {
    set("#theme", theme, "change");
    seen.push(theme + "=" + w.getComputedStyle(d.body).backgroundColor);
  }
  w.dispatchEvent(new w.Event("beforeprint"));
  seen.push("closed=" + d.querySelectorAll("details.claim:not([open])").length,
    "overflows=" + (d.documentElement.scrollWidth > d.documentElement.clientWidth));
  document.querySelector("pre").textContent = seen.join(" ");
};
</script>`

func TestThePageWorksInChromium(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on the PATH")
	}
	g, dir := NewWithT(t), pageOf(t, "streaming/memory-stays-flat")
	g.Expect(writeFile(dir, "index.html", []byte(driver))).To(Succeed())
	var asked sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.URL.Path, true)
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	defer server.Close()
	profile, err := os.MkdirTemp("", "chromium-")
	g.Expect(err).To(Succeed())
	defer os.RemoveAll(profile) // not t.TempDir, which fails the test if a helper of Chromium's is still writing
	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking " +
		"--disable-component-update --disable-sync --dump-dom")
	args = append(args, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+profile, server.URL)
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium, args...).Output()
	_, seen, _ := strings.Cut(string(dom), "<pre>")
	g.Expect(seen, err).To(HavePrefix("linked=true focus=search not-proven=demo/limit,demo/absent searched=demo/limit " +
		"revealed=true dark=rgb(20, 23, 28) light=rgb(255, 255, 255) closed=0 overflows=false</pre>"))
	for path := range asked.Range {
		g.Expect(path).To(BeElementOf("/", "/report.html", "/favicon.ico")) // the icon is the driver's
	}
}
