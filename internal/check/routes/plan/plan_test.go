package plan

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/manifest"
)

// ingressOf takes annotations as "name: value, ...", and rules as "HOST TYPE PATH SERVICE".
func ingressOf(name, annotations, more string, rules ...string) string {
	var texts []string
	for _, rule := range rules {
		f := strings.Split(rule, " ")
		texts = append(texts, fmt.Sprintf(
			"{host: %q, http: {paths: [{pathType: %s, path: %q, backend: {service: {name: %s, port: {number: 80}}}}]}}",
			f[0], f[1], f[2], f[3]))
	}
	annotations = regexp.MustCompile(`(^|, )([a-z-]+):`).ReplaceAllString(annotations, "${1}"+nginxPrefix+"$2:")
	return fmt.Sprintf("apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: %s, annotations: {%s}}\n"+
		"spec: {rules: [%s], %s}", name, annotations, strings.Join(texts, ", "), more)
}

func objectOf(kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: %s/v1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}", Group, kind, name, spec)
}

func gatewayOf(class, listeners string) string {
	return objectOf("Gateway", "g", "gatewayClassName: "+class+", listeners: ["+listeners+"]")
}

func routeOf(name, hosts, rules string) string {
	return objectOf("HTTPRoute", name, "parentRefs: [{name: g}], hostnames: ["+hosts+"], rules: ["+rules+"]")
}

func ruleOf(match, service string) string {
	return "{matches: [{" + match + "}], backendRefs: [{name: " + service + ", port: 80}]}"
}

const (
	plain = "{name: http, protocol: HTTP, port: 80}"
	tlsOn = "tls: [{hosts: [a.test], secretName: one}]"
)

func planOf(t *testing.T, options Options, documents ...string) *Plan {
	t.Helper()
	reader := manifest.Reader{Stdin: strings.NewReader(strings.Join(documents, "\n---\n"))}
	objects, err := reader.Read([]string{manifest.Stdin})
	NewWithT(t).Expect(err).To(Succeed())
	for _, object := range objects {
		object.SetNamespace("n")
	}
	p, err := New(objects, options)
	NewWithT(t).Expect(err).To(Succeed())
	return p
}

// answers has, for each request, a side's backends or else its status.
func answers(p *Plan, side func(Case) Expected) map[string]string {
	all := map[string]string{}
	for _, c := range p.Cases {
		var names []string
		for _, share := range side(c).Shares {
			names = append(names, strings.TrimSuffix(strings.TrimPrefix(share.Name, "n/"), " port 80"))
		}
		request := strings.TrimPrefix(c.Request.String(), "GET http://")
		all[request] = cmp.Or(strings.Join(names, "+"), fmt.Sprint(side(c).Status))
	}
	return all
}

func expectAnswers(t *testing.T, got, wanted map[string]string) {
	t.Helper()
	for request, answer := range wanted {
		if got[request] != answer {
			t.Errorf("%s gets %q, not %q", request, got[request], answer)
		}
	}
}

func TestTheIngressSideFollowsItsController(t *testing.T) {
	for name, test := range map[string]struct {
		controller Controller
		ingresses  []string
		wanted     map[string]string
	}{
		"the longest path wins, then Exact": {Generic, []string{ingressOf("a", "", "",
			"a.test Prefix / root", "a.test Prefix /v1/ v1", "a.test Exact /v1/me me", "a.test Prefix /v1/me mine")},
			map[string]string{"a.test/v1": "v1", "a.test/v1x": "root", "a.test/v1/me": "me", "a.test/v1/me/": "mine"}},
		"a request falls through to other hosts' rules": {Generic, []string{ingressOf("a", "",
			"defaultBackend: {service: {name: last, port: {number: 80}}}", "a.test Prefix /a a", " Prefix /b b")},
			map[string]string{"a.test/b": "b", "a.test/": "last", "sub.a.test/a": "last"}},
		"Traefik prefers the longer rule": {Traefik, []string{
			ingressOf("a", "", "", "a.test Prefix / root", "a.test Exact /up up")},
			map[string]string{"a.test/up": "root"}},
		"nginx keeps each host to itself": {Nginx, []string{ingressOf("a", "", "",
			"a.x.test Prefix /a a", "*.x.test Prefix /w w", " Prefix /b b")},
			map[string]string{"a.x.test/w": "404", "a.x.test/b": "404", "any.x.test/w": "w", "two.labels.x.test/w": "404"}},
		"nginx adds a slash": {Nginx, []string{ingressOf("a", "", "", "a.test Exact /a/ a", "a.test Prefix /b/ b")},
			map[string]string{"a.test/a": "301", "a.test/b": "301", "a.test/b/below": "b", "a.test/a/below": "404"}},
		// From "Ingress Path Matching" in ingress-nginx's guide.
		"one Ingress makes every path an expression": {Nginx, []string{
			ingressOf("a", "", "", "a.test Prefix /foo/bar short", "a.test Prefix /foo/bar/ slash", "a.test Exact /e e"),
			ingressOf("b", "rewrite-target: /$1", "", "a.test ImplementationSpecific /foo/bar/(.+) long")},
			map[string]string{
				"a.test/foo/bar/x": "long", "a.test/foo/bar/": "slash", "a.test/foo/bar": "short",
				"a.test/FOO/BAR": "short", "a.test/ex": "e",
			}},
		"TLS redirects the whole host": {Nginx, []string{
			ingressOf("a", "", tlsOn, "a.test Prefix /a a", "a.test Prefix /.well-known/acme-challenge acme"),
			ingressOf("b", "", "", "a.test Prefix /b b"), ingressOf("c", `ssl-redirect: "false"`, "", "a.test Prefix /c c")},
			map[string]string{
				"a.test/b": "308", "a.test/ax": "308", "a.test/c": "c", "a.test/.well-known/acme-challenge": "acme",
				"GET https://a.test/b": "b",
			}},
		"a canary follows its backend to other paths": {Nginx, []string{
			ingressOf("a", "", "", "a.test Prefix /a main", "a.test Prefix /b main"),
			ingressOf("c", `canary: "true", canary-weight: "5", canary-by-header: h, canary-by-cookie: c`, "",
				"a.test Prefix /a next")},
			map[string]string{
				"a.test/b": "main+next", "a.test/a [H: always]": "next", "a.test/a [Cookie: c=always] [H: never]": "main",
				"a.test/a [Cookie: c=always] [H: haruspex]": "next", "a.test/a [Cookie: xc=always]": "main+next",
			}},
	} {
		t.Run(name, func(t *testing.T) {
			p := planOf(t, Options{Controller: test.controller}, test.ingresses...)
			expectAnswers(t, answers(p, func(c Case) Expected { return c.Ingress }), test.wanted)
		})
	}
}

func TestTheTranslationFollowsTheGatewayAPI(t *testing.T) {
	p := planOf(t, Options{}, ingressOf("a", "", "", "a.x.test Prefix / a"), gatewayOf("any", plain),
		routeOf("exact", "a.x.test", strings.Join([]string{
			ruleOf("path: {value: /a}, method: POST", "post"), ruleOf("path: {value: /a/b}", "long"),
			ruleOf("path: {value: /a}, queryParams: [{name: q, value: v}]", "query"), ruleOf("path: {value: /w}", "own"),
			"{matches: [{path: {value: /far}}], backendRefs: [{name: far, namespace: other, port: 80}]}",
		}, ", ")),
		routeOf("wild", `"*.x.test"`, ruleOf("path: {type: Exact, value: /w/x}", "wild")))
	expectAnswers(t, answers(p, func(c Case) Expected { return c.Gateway }), map[string]string{
		"POST http://a.x.test/a": "post", "POST http://a.x.test/a/b": "long", "PUT http://a.x.test/a": "404",
		"a.x.test/a?q=v": "query", "a.x.test/a?q=vx": "404", "a.x.test/far": "500",
		"a.x.test/w/x": "own", "two.labels.x.test/w/x": "wild", "x.test/w/x": "404",
	})
}

func TestAnExpressionMatchesTheWholePathExceptOnTraefik(t *testing.T) {
	for class, wanted := range map[string]string{"any": "404", "traefik": "v"} {
		p := planOf(t, Options{}, ingressOf("a", "", "", "a.test Prefix /v v"), gatewayOf(class, plain),
			routeOf("r", "a.test", ruleOf("path: {type: RegularExpression, value: /v}", "v")))
		expectAnswers(t, answers(p, func(c Case) Expected { return c.Gateway }), map[string]string{"a.test/v/below": wanted})
	}
}

func TestTheControllerComesFromTheIngresses(t *testing.T) {
	const class = "apiVersion: networking.k8s.io/v1\nkind: IngressClass\nmetadata: {name: %s}\nspec: {controller: %s}"
	of := func(annotations, more string, others ...string) Controller {
		return planOf(t, Options{}, append(others, ingressOf("a", annotations, more, "a.test Prefix / a"))...).Controller
	}
	NewWithT(t).Expect([]Controller{
		of("", ""), of("", "ingressClassName: nginx-inside"), of("app-root: /a", ""), of("", "ingressClassName: traefik"),
		of("", "ingressClassName: public", fmt.Sprintf(class, "public", "k8s.io/ingress-nginx")),
		of("", "ingressClassName: nginx", fmt.Sprintf(class, "nginx", "nginx.org/ingress-controller")),
	}).To(HaveExactElements(Generic, Nginx, Nginx, Traefik, Nginx, Generic))
}

func TestWhatIsNotComparedIsNamed(t *testing.T) {
	ingress, gateway := ingressOf("a", "", "", "a.test Prefix / a"), gatewayOf("any", plain)
	root := ruleOf("", "a")
	route := routeOf("r", "a.test", root)
	annotated := func(annotations string) []string {
		return []string{ingressOf("a", annotations, "", "a.test Prefix / a"), gateway, route}
	}
	ruled := func(rules string) []string { return []string{ingress, gateway, routeOf("r", "a.test", rules)} }
	beside := func(other string) []string { return []string{ingress, gateway, route, other} }
	listening := func(listeners string) []string { return []string{ingress, gatewayOf("any", listeners), route} }
	const core = "apiVersion: v1\nkind: %s\nmetadata: {name: %s}\n%s"
	const expression = "path: {type: RegularExpression, value: %q}"
	secured := gatewayOf("any", plain+", {name: s, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: one}]}}")
	for excuse, documents := range map[string][]string{
		"":                                       beside(fmt.Sprintf(core, "ConfigMap", "other", "data: {a: b}")),
		"annotation=" + nginxPrefix + "auth-url": annotated("auth-url: http://auth"),
		"annotation=" + nginxPrefix + "rewrite-target": annotated("rewrite-target: /$host"),
		"annotation=" + nginxPrefix + "custom-headers": annotated("custom-headers: n/absent"),
		"setting=ssl-redirect": append(annotated(`use-regex: "false"`),
			fmt.Sprintf(core, "ConfigMap", "ingress-nginx-controller", "data: {ssl-redirect: x, log-format-upstream: x}")),
		"setting=global-auth-url": append(annotated(`use-regex: "false"`),
			fmt.Sprintf(core, "ConfigMap", "any-name", `data: {global-auth-url: x, hsts: "false"}`)),
		"response=redirect-headers": {ingressOf("a", "custom-headers: n/h, permanent-redirect: http://b.test", "",
			"a.test Prefix / a"), fmt.Sprintf(core, "ConfigMap", "h", "data: {A: b}")},
		"default=redirect-query": {ingressOf("a", "permanent-redirect: http://a.test/b", "", "a.test Prefix / a"), gateway,
			routeOf("r", "a.test", "{filters: [{type: RequestRedirect, requestRedirect: {path: {replaceFullPath: /b}}}]}")},
		"default=strict-prefix-matching": {
			ingressOf("a", "", "ingressClassName: traefik", "a.test Prefix /api a", "a.test Exact /api/longer/name b")},
		"class=none":           {ingressOf("a", "", tlsOn, "a.test Prefix / a"), secured, route},
		"default=hsts":         {ingressOf("a", `ssl-redirect: "false"`, tlsOn, "a.test Prefix / a"), secured, route},
		"default=certificate":  annotated(`force-ssl-redirect: "true"`)[:1],
		"filter=CORS":          ruled("{filters: [{type: CORS, cors: {}}], backendRefs: [{name: a, port: 80}]}"),
		"field=rules.timeouts": ruled("{timeouts: {request: 1s}, backendRefs: [{name: a, port: 80}]}"),
		"backend=Bucket":       ruled("{backendRefs: [{name: a, kind: Bucket, group: x}]}"),
		"rule=n/r[1]":          ruled(root + ", " + ruleOf("", "hidden")),
		"match=unanchored":     ruled(root + ", " + ruleOf(fmt.Sprintf(expression, "^/v[0-9]"), "v")),
		"match=order": ruled(ruleOf("path: {value: /abcdef}", "a") + ", " +
			ruleOf(fmt.Sprintf(expression, "^/a.*"), "b")),
		"tie=any-host":  {ingressOf("a", "", "", " Prefix / a"), ingressOf("b", "", "", " Prefix / b")},
		"match=not-RE2": ruled(root + ", " + ruleOf(fmt.Sprintf(expression, "/(?!a)"), "b")),
		"tie=a.test":    beside(ingressOf("b", "", "", "a.test Prefix / b")),
		"kind=TCPRoute": beside(objectOf("TCPRoute", "t", "")),
		"listener=tcp":  listening(plain + ", {name: tcp, protocol: TCP, port: 22}"),
		"listener=http": listening("{name: http, protocol: HTTP, port: 8000}"),
		"service=n/a":   beside(fmt.Sprintf(core, "Service", "a", "spec: {type: ExternalName, externalName: b.test}")),
		"class=two": {
			ingressOf("a", "", "ingressClassName: one", "a.test Prefix / a"),
			ingressOf("b", "", "ingressClassName: two", "b.test Prefix / a"),
		},
	} {
		var got []string
		for _, gap := range planOf(t, Options{}, documents...).GapsOf(StandIn) {
			kind, _, _ := strings.Cut(gap.Excuse, "=")
			NewWithT(t).Expect(GapTypes).To(ContainElement(kind))
			got = append(got, gap.Excuse)
		}
		if strings.Join(got, " ") != excuse {
			t.Errorf("the gaps are %q, not %q", got, excuse)
		}
	}
}

func TestEveryExpressionGetsPathsThatMatchIt(t *testing.T) {
	g := NewWithT(t)
	g.Expect(pathSamples(regexp.MustCompile(`^/(api|rpc)/v[1-4]{1,2}(/.*)?$`))).
		To(ContainElements(HavePrefix("/api/v1"), HavePrefix("/rpc/"), ContainSubstring("v4"), HaveSuffix("/x/x")))
	g.Expect(pathSamples(regexp.MustCompile(`^/u/[a-zA-Z0-9_-]+$`))).To(ContainElements("/u/Z", "/u/-", "/u/_"))
	var names []string
	for i := range 100 {
		names = append(names, fmt.Sprint("n", i*i, "z"))
	}
	g.Expect(valueSamples(regexp.MustCompile("^(" + strings.Join(names, "|") + ")$"))).To(ContainElements(names))
	pieces := []string{`/a`, `/(b|cd)`, `/[0-9]+`, `/[^/]+`, `/\w{2,3}`, `(/e)?`,
		`/f.*g`, `\.(js|css)`, `/(?i:H)`, `/(i|j)+`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		pattern := "^/z"
		for range 1 + random.IntN(5) {
			pattern += pieces[random.IntN(len(pieces))]
		}
		expression := regexp.MustCompile(pattern + []string{"", "$", "(/|$)(.*)"}[random.IntN(3)])
		g.Expect(pathSamples(expression)).To(HaveEach(MatchRegexp(expression.String())), pattern)
	}
}
