package plan

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const (
	nginxTLS = "ingressClassName: nginx, " + tlsOn
	services = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {ports: [%s]}"
)

func httpsWith(secrets string) string {
	return "{name: s, protocol: HTTPS, port: 443, tls: {certificateRefs: [" + secrets + "]}}"
}

func excusesOf(p *Plan, scope Scope) (excuses []string) {
	for _, gap := range p.GapsOf(scope) {
		excuses = append(excuses, gap.Excuse)
	}
	return excuses
}

func caseFor(t *testing.T, p *Plan, request string) Case {
	t.Helper()
	for _, c := range p.Cases {
		if c.Request.String() == "GET "+request {
			return c
		}
	}
	t.Fatalf("%s is not requested", request)
	return Case{}
}

func TestAGapExplainsOnlyWhatItCouldCause(t *testing.T) {
	const snippet = `server-snippet: "location /metrics { deny all; }"`
	for _, test := range []struct {
		annotations, rule, request string
		explained                  []Aspect
	}{
		{snippet, "Prefix /", "http://a.test/api", []Aspect{InHeaders}},
		{snippet, "Prefix /", "http://a.test/metrics", anything},
		{"configuration-snippet: rewrite a b;", "Prefix /", "http://a.test/api", handling},
		{`use-regex: "true"`, "Prefix /metrics(?!x)", "http://a.test/api", nil},
		{`use-regex: "true"`, "Prefix /metrics(?!x)", "http://a.test/metrics", anything},
		{`server-alias: "*.a.test"`, "Prefix /", "http://a.test/api", nil},
		{`server-alias: "*.a.test"`, "Prefix /", "http://sub.a.test/", anything},
		{`from-to-www-redirect: "true", proxy-redirect-from: a`, "Prefix /", "http://a.test/api", nil},
		{`ssl-passthrough: "false", affinity-canary-behavior: a`, "Prefix /", "http://a.test/api", nil},
		{`use-forwarded-headers: "true"`, "Prefix /", "http://a.test/api", nil},
		{"", "ImplementationSpecific /api", "http://a.test/api", nil},
		{"", "ImplementationSpecific /api", "http://a.test/api/below", []Aspect{InBackend}},
	} {
		p := planOf(t, Options{Paths: []string{"/api", "/metrics"}},
			ingressOf("a", test.annotations, "", "a.test "+test.rule+" a"))
		var explained []Aspect
		for aspect := range caseFor(t, p, test.request).Doubts {
			explained = append(explained, aspect)
		}
		NewWithT(t).Expect(explained).To(ConsistOf(test.explained), "%v", test)
	}
}

func TestWhatNoRequestCoversIsAGapBetweenEndpointsToo(t *testing.T) {
	for excuse, ingress := range map[string]string{
		"match=not-RE2":        ingressOf("a", `use-regex: "true"`, "", "a.test Prefix /(?!x) a"),
		"from-to-www-redirect": ingressOf("a", `from-to-www-redirect: "true"`, "", "a.test Prefix / a"),
		"ssl-passthrough":      ingressOf("a", `ssl-passthrough: "true"`, "", "a.test Prefix / a"),
		"rule=a.test/":         ingressOf("a", `canary: "true"`, "", "a.test Prefix / a"),
		"conditions.a":         ingressOf("a", `alb.ingress.kubernetes.io/conditions.a: b`, "", "a.test Prefix / a"),
	} {
		p := planOf(t, Options{ForEndpoints: true}, ingress)
		NewWithT(t).Expect(excusesOf(p, Endpoints)).To(ConsistOf(HaveSuffix(excuse)))
	}
}

func TestACanarysHeaderIsTriedInPartAndOnEveryPath(t *testing.T) {
	const rule = "a.test Prefix /(cart|checkout) "
	p := planOf(t, Options{}, ingressOf("a", `use-regex: "true"`, "", rule+"main"),
		ingressOf("c", `canary: "true", canary-by-header: h, canary-by-header-pattern: "one|two"`, "", rule+"next"))
	expectAnswers(t, answers(p, func(c Case) Expected { return c.Ingress }), map[string]string{
		"a.test/cart [H: xtwo]": "next", "a.test/cart [H: twox]": "next", "a.test/checkout [H: one]": "next",
	})
}

func TestListenersAndCertificates(t *testing.T) {
	g, route := NewWithT(t), routeOf("r", "a.test", ruleOf("", "a"))
	ingresses := ingressOf("a", "", nginxTLS, "a.test Prefix / a") + "\n---\n" +
		ingressOf("b", "", "tls: [{hosts: [b.test], secretName: two}]", "b.test Prefix / b")
	listening := func(listeners string, more ...string) *Plan {
		return planOf(t, Options{}, append(more, ingresses, gatewayOf("any", listeners), route)...)
	}
	const request = "https://a.test/"

	shared := listening(httpsWith("{name: wildcard}"))
	g.Expect(excusesOf(shared, StandIn)).To(ContainElement("certificate=n/wildcard"))
	g.Expect(caseFor(t, shared, request).SameCertificate).To(BeTrue())
	g.Expect(caseFor(t, listening(httpsWith("{name: two}")), request).SameCertificate).To(BeFalse(), "it is b.test's")
	g.Expect(excusesOf(listening(httpsWith("{name: two}, {name: one}")), StandIn)).To(ContainElement("listener=s"))
	g.Expect(listening("{name: s, protocol: HTTPS, port: 8443}").Gaps).
		To(ContainElement(HaveField("Why", MatchRegexp("port 8443 .*; its certificate"))))
	g.Expect(caseFor(t, listening(plain+", {name: s, protocol: HTTP, port: 443}"), request).Doubts).
		To(HaveKeyWithValue(InCertificate, "listener=s"))

	split := listening(plain, objectOf("Gateway", "h", "gatewayClassName: any, listeners: ["+httpsWith("{name: one}")+"]"),
		strings.Replace(routeOf("s", "a.test", ruleOf("", "a")), "name: g}", "name: h}", 1))
	g.Expect(excusesOf(split, StandIn)).To(ContainElement("host=a.test"))

	off := listening(httpsWith("{name: one}"),
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {hsts: 'false'}")
	g.Expect(excusesOf(off, StandIn)).NotTo(ContainElement(ContainSubstring("hsts")))
}

func TestPortsAreFoundAsEachSideFindsThem(t *testing.T) {
	ingress := ingressOf("a", "", "ingressClassName: nginx", "a.test Prefix / a")
	p := planOf(t, Options{}, ingress, gatewayOf("any", plain), routeOf("r", "a.test", ruleOf("", "a")),
		fmt.Sprintf(services, "{port: 81, targetPort: 80}"))
	c := caseFor(t, p, "http://a.test/")
	NewWithT(t).Expect(c.Ingress.Shares).To(ConsistOf(HaveField("Name", "n/a port 81")))
	NewWithT(t).Expect(c.Gateway.Status).To(Equal(500))
}

func TestAnExpressionIsNoGapWhereItsMeaningIsKnown(t *testing.T) {
	route := routeOf("r", "a.test", ruleOf("path: {type: RegularExpression, value: /v.}", "a"))
	for class, gaps := range map[string][]string{"any": {"match=unanchored"}, "istio": nil} {
		p := planOf(t, Options{}, ingressOf("a", "", "", "a.test Prefix / a"), gatewayOf(class, plain), route)
		NewWithT(t).Expect(excusesOf(p, StandIn)).To(Equal(gaps))
	}
}

func TestAFilterThatSetsHostIsStillCompared(t *testing.T) {
	const set = "requestHeaderModifier: {set: [{name: host, value: b.test}, {name: A, value: b}]}"
	p := planOf(t, Options{}, ingressOf("a", "", "", "a.test Prefix / a"), gatewayOf("any", plain),
		routeOf("r", "a.test", "{filters: [{type: RequestHeaderModifier, "+set+"}], backendRefs: [{name: a, port: 80}]}"))
	NewWithT(t).Expect(p.Routes[0].Spec.Rules[0].Filters).To(HaveExactElements(
		HaveField("RequestHeaderModifier.Set", ConsistOf(HaveField("Name", "A"))), HaveField("URLRewrite.Hostname", "b.test"),
	))
	NewWithT(t).Expect(caseFor(t, p, "http://a.test/").Doubts).To(BeEmpty())
}

func TestTheValuesOfAnHTTPSRouteStayOffPlainHTTP(t *testing.T) {
	g, ingress := NewWithT(t), ingressOf("a", "", nginxTLS, "a.test Prefix / a")
	route := routeOf("r", "a.test", ruleOf("headers: [{name: Authorization, value: MARK}]", "a"))
	for _, documents := range [][]string{{ingress, route, gatewayOf("any", httpsWith("{name: one}"))}, {ingress, route}} {
		p := planOf(t, Options{ForEndpoints: true}, documents...)
		caseFor(t, p, "https://a.test/ [Authorization: MARK]")
		g.Expect(answers(p, func(c Case) Expected { return c.Ingress })).NotTo(HaveKey(MatchRegexp("^[^G].*MARK")))
		g.Expect(excusesOf(p, Endpoints)).To(BeEmpty())
	}
}
