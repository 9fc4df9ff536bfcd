//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/check/routes/standin"
	"github.com/haruspex/haruspex/internal/host/userdirs"
)

// routesCluster makes one, unless HARUSPEX_TEST_CLUSTER names a kept one.
func routesCluster(t *testing.T) (m *machine, name string) {
	t.Helper()
	if name = os.Getenv("HARUSPEX_TEST_CLUSTER"); name == "" {
		m = newMachine(t)
		return m, m.keepCluster("--kind-config", "../../kind-configs/single-node.yaml")
	}
	keyDir, err := userdirs.Config()
	NewWithT(t).Expect(err).To(Succeed())
	return &machine{WithT: NewWithT(t), t: t, keyDir: keyDir}, name
}

func (m *machine) checkRoutes(cluster, ingress, gateway string, flags ...string) *process {
	return m.start(append([]string{
		"check", "routes", "--cluster", cluster, "--ingress", m.file(ingress), "--gateway", m.file(gateway),
	}, flags...)...)
}

func TestRoutes(t *testing.T) {
	outer, name := routesCluster(t)
	ingress, gateway := outer.read("testdata/routes/ingress.yaml"), outer.read("testdata/routes/gateway.yaml")
	excuses := []string{"--excuse=kind=BackendTLSPolicy", "--excuse=default=redirect-query"}
	t.Run("the path examples of the Ingress documentation", func(t *testing.T) { testPathExamples(outer.in(t), name) })
	t.Run("a right translation passes", func(t *testing.T) {
		m := outer.in(t)
		m.report(m.checkRoutes(name, ingress, gateway, excuses...), 0)
	})
	for _, b := range breaksOfRoutes(rand.New(rand.NewPCG(23, 0))) {
		t.Run(b.name, func(t *testing.T) {
			m := outer.in(t)
			own := objectsOf(b.app, gateway)
			m.Expect(own).To(ContainSubstring(b.old))
			p := m.checkRoutes(name, objectsOf(b.app, ingress), strings.Replace(own, b.old, b.new, 1), excuses...)
			m.Expect(p.status()).To(Equal(b.status), p.printed)
			m.Expect(p.printed()).To(And(MatchRegexp(b.shows), Not(ContainSubstring("stand-in="))))
		})
	}
}

// objectsOf leaves out the routes of other applications, which makes a check quicker.
func objectsOf(app, text string) string {
	isRoute := regexp.MustCompile(`(?m)^kind: (Ingress|HTTPRoute)$`)
	return strings.Join(slices.DeleteFunc(strings.Split(text, "---\n"), func(document string) bool {
		return isRoute.MatchString(document) && !regexp.MustCompile(`metadata:[\s{]+name: `+app).MatchString(document)
	}), "---\n")
}

type routeBreak struct {
	name, app, old, new string
	status              int
	shows               string
}

func breaksOfRoutes(random *rand.Rand) []routeBreak {
	word := func() string { return fmt.Sprint("w", random.IntN(1000)) }
	const vault, prefix = "{path: {value: /vault}", "{set: [{name: X-Forwarded-Prefix, value: /files}]"
	const web = "- backendRefs: [{name: web, port: 80}]"
	return []routeBreak{
		{"another Service on port 443", "shop", "name: vault,", "name: " + word() + ",",
			1, `/vault: Ingress 200 default/vault`},
		{"another port", "shop", "{name: api, port: 8080}", "{name: api, port: 8081}", 1, `default/api port 8081`},
		{"Exact becomes a prefix", "shop", "type: Exact, value: /api/me", "value: /api/me", 1, `/api/me/below`},
		{"a prefix becomes Exact", "shop", vault, "{path: {type: Exact, value: /vault}", 1, `/vault/below`},
		{"80 to 20", "shop", "90}, {name: api-next, port: 80, weight: 10", "80}, {name: api-next, port: 80, weight: 20",
			1, `\(20%\)`},
		{"100 to 0", "docs", "weight: 1}", "weight: 0}", 1, `docs-next port 80 \(1%\); gateway 200 default/docs port 80`},
		{"another canary header", "docs", "value: blue", "value: " + word(), 1, `\[X-Team: \(hidden`},
		{"another cookie", "shop", "canary=always", word() + "=always", 1, `\[Cookie: \(hidden`},
		{"only one method", "shop", vault, vault + ", method: " + []string{"GET", "PUT"}[random.IntN(2)],
			1, `POST https://shop`},
		{"a query is required", "shop", vault, vault + ", queryParams: [{name: q, value: " + word() + "}]",
			1, `/vault: Ingress`},
		{"another rewrite", "files", "replaceFullPath: /index", "replaceFullPath: /" + word(), 1, `as files.internal/w\d`},
		{"a narrower expression", "files", "(?i)/v[0-9]+.*", fmt.Sprintf("(?i)/v[0-%d].*", random.IntN(9)),
			1, `/v9: Ingress 200`},
		{"a request header is removed", "files", prefix, prefix + ", remove: [X-" + word() + "]", 1, `sending \[X-W\d`},
		{"a response header is added, not set", "docs", "{set: [{name: X-Frame", "{add: [{name: X-Frame",
			1, `returning \[X-Frame`},
		{"another redirect", "safe", "{scheme: https, statusCode: 308}", "{scheme: https, statusCode: 301}",
			1, `308 .*gateway 301`},
		{"another certificate", "shop", "{name: shop-tls}", "{name: " + word() + "}", 3, `certificate=default/w\d`},
		{"an alias is lost", "docs", ", manual.example.com]", "]", 1, `manual.example.com/\S*: .*gateway 404`},
		{"a backend has no grant", "shop", "{name: me,", "{name: me, namespace: " + word() + ",", 1, `gateway 500`},
		{"a backend loses TLS", "safe", "kind: Service, name: safe", "kind: Service, name: " + word(),
			1, `8443 over HTTPS; gateway`},
		{"a timeout is added", "shop", web, web + "\n      timeouts: {request: 1s}", 3, `field=rules.timeouts`},
	}
}

// testPathExamples takes the tables "Examples" and "Hostname wildcards" of Kubernetes' page on Ingress.
func testPathExamples(m *machine, cluster string) {
	examples := []struct {
		rules string
		// served has the index of the rule that serves each path, or -1.
		served map[string]int
	}{
		{"Prefix /", map[string]int{"/": 0, "/foo": 0}},
		{"Exact /foo", map[string]int{"/foo": 0, "/bar": -1, "/foo/": -1}},
		{"Exact /foo/", map[string]int{"/foo": -1}},
		{"Prefix /foo", map[string]int{"/foo": 0, "/foo/": 0}},
		{"Prefix /foo/", map[string]int{"/foo": 0, "/foo/": 0}},
		{"Prefix /aaa/bb", map[string]int{"/aaa/bbb": -1}},
		{"Prefix /aaa/bbb/", map[string]int{"/aaa/bbb": 0}},
		{"Prefix /aaa/bbb", map[string]int{"/aaa/bbb": 0, "/aaa/bbb/": 0, "/aaa/bbb/ccc": 0, "/aaa/bbbxyz": -1}},
		{"Prefix /,Prefix /aaa", map[string]int{"/aaa/ccc": 1}},
		{"Prefix /,Prefix /aaa,Prefix /aaa/bbb", map[string]int{"/aaa/bbb": 2, "/ccc": 0}},
		{"Prefix /aaa", map[string]int{"/ccc": -1}},
		{"Prefix /foo,Exact /foo", map[string]int{"/foo": 1}},
	}
	const path = "{pathType: %s, path: %s, backend: {service: {name: rule-%d, port: {number: 80}}}}"
	rules := []string{`{host: "*.foo.test", http: {paths: [` + fmt.Sprintf(path, "Prefix", "/", 0) + "]}}"}
	wanted := map[string]int{"any.foo.test/": 0, "two.labels.foo.test/": -1, "foo.test/": -1}
	var flags []string
	for i, example := range examples {
		var paths []string
		for j, rule := range strings.Split(example.rules, ",") {
			pathType, value, _ := strings.Cut(rule, " ")
			paths = append(paths, fmt.Sprintf(path, pathType, value, j))
		}
		rules = append(rules, fmt.Sprintf("{host: h%d.test, http: {paths: [%s]}}", i, strings.Join(paths, ", ")))
		for asked, rule := range example.served {
			wanted[fmt.Sprint("h", i, ".test", asked)], flags = rule, append(flags, "--request-path", asked)
		}
	}
	const ingress = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: a}\nspec: {rules: [%s]}"
	p := m.checkRoutes(cluster, fmt.Sprintf(ingress, strings.Join(rules, ", ")),
		m.read("../../examples/routes/gateway.yaml"), flags...)
	report := m.report(p, 1)

	var evidence struct {
		Trial struct{ Pairs []standin.Pair }
	}
	m.Expect(json.Unmarshal([]byte(m.read(filepath.Join(p.out, report.Claims[0].Evidence))), &evidence)).To(Succeed())
	got := map[string]int{}
	for _, pair := range evidence.Trial.Pairs {
		rule, reply := -1, pair.Ingress.Replies[0]
		if reply.Status != 404 {
			m.Expect(fmt.Sscanf(reply.Backend, "default/rule-%d", &rule)).To(Equal(1))
		}
		got[pair.Request.Host+pair.Request.Path] = rule
	}
	for asked, rule := range wanted {
		m.Expect(got).To(HaveKeyWithValue(asked, rule))
	}
}
