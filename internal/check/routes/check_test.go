package routes

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	testbed "github.com/haruspex/haruspex/internal/testbed/routes"
)

const examples = "../../../examples/routes/"

func load(t *testing.T, edit func(ingress, gateway string) (string, string)) (*experiment, error) {
	t.Helper()
	read := func(name string) string {
		content, err := os.ReadFile(examples + name)
		NewWithT(t).Expect(err).To(Succeed())
		return string(content)
	}
	ingress, gateway := edit(read("ingress.yaml"), read("gateway.yaml"))
	path := filepath.Join(t.TempDir(), "gateway.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(gateway), 0o600)).To(Succeed())
	c := &Check{Ingresses: []string{manifest.Stdin}, Translation: []string{path}, Namespace: "default"}
	loaded, err := c.Load(t.Context(), check.NewInput(strings.NewReader(ingress)))
	if err != nil {
		return nil, err
	}
	return loaded.(*experiment), nil
}

func replacing(old, replacement string) func(ingress, gateway string) (string, string) {
	return func(ingress, gateway string) (string, string) {
		return strings.Replace(ingress, old, replacement, 1), strings.Replace(gateway, old, replacement, 1)
	}
}

func addresses(c *experiment) (all []string) {
	for _, request := range c.plan.Requests {
		all = append(all, request.Host+request.Path)
	}
	return all
}

func TestRequestsComeFromRulesAndTheirNearMisses(t *testing.T) {
	g := NewWithT(t)
	c, err := load(t, replacing("", ""))
	g.Expect(err).To(Succeed())
	g.Expect(addresses(c)).To(ContainElements(
		"shop.example.com/api",
		"shop.example.com/api/",
		"shop.example.com/apix",
		"shop.example.com/API",
		"shop.example.com/status/below",
		"sub.shop.example.com/api",
		"unlisted.haruspex.invalid/",
	))
	g.Expect(c.plan.Services["shop/api"]).To(ConsistOf(testbed.Port{Name: "http", Number: 8080, Backend: "shop/api:8080"}))
	g.Expect(c.plan.NotCompared).
		To(ConsistOf("Ingress shop/shop: the annotation nginx.ingress.kubernetes.io/proxy-body-size"))
	g.Expect(c.plan.Ingresses[0].Annotations).To(BeEmpty())

	c, err = load(t, replacing("host: shop.example.com", `host: "*.example.com"`))
	g.Expect(err).To(Succeed())
	g.Expect(addresses(c)).To(ContainElements("any.example.com/api", "two.labels.example.com/api", "example.com/api"))

	c, err = load(t, replacing("{path: {value: /api}}",
		`{path: {type: RegularExpression, value: "(?i)/only here(/|$).*"}, `+
			`method: PUT, headers: [{name: x-canary, value: "yes"}]}`))
	g.Expect(err).To(Succeed())
	g.Expect(c.plan.Requests).To(ContainElement(traffic.Request{
		Method: http.MethodPut,
		Host:   "shop.example.com",
		Path:   "/only%20here",
		Header: http.Header{"X-Canary": {"yes"}},
	}))
}

func TestAPortNameThatCannotBeLookedUpIsNotCompared(t *testing.T) {
	g := NewWithT(t)
	c, err := load(t, replacing("[{name: http, port: 8080}]", "[]"))
	g.Expect(err).To(Succeed())
	g.Expect(c.plan.Services["shop/api"]).To(And(HaveLen(2), HaveEach(HaveField("Backend", "shop/api"))))
	g.Expect(c.plan.NotCompared).To(ContainElement(HavePrefix("Service shop/api: which of its ports")))
}

func TestWrongInputNamesItsCause(t *testing.T) {
	var many strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&many,
			"\n          - {path: /p%d, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}", i)
	}
	for want, edit := range map[string][2]string{
		"must be networking.k8s.io/v1": {"networking.k8s.io/v1\nkind: Ingress",
			"networking.k8s.io/v1beta9\nkind: Ingress"},
		"Gateway infra/other, which is not":    {"[{name: edge,", "[{name: other,"},
		"HTTPRoute shop/shop: spec.hostnames":  {"[shop.example.com]", "shop.example.com"},
		"has no HTTPRoute":                     {"kind: HTTPRoute", "kind: GRPCRoute"},
		`"Web" is not the name of a Service`:   {"name: web", "name: Web"},
		"more than the limit of 5000 requests": {"paths:", "paths:" + many.String()},
		"it is also at standard input": {"---",
			"---\n{apiVersion: v1, kind: Service, metadata: {name: api, namespace: shop}}\n---"},
	} {
		NewWithT(t).Expect(load(t, replacing(edit[0], edit[1]))).Error().To(MatchError(ContainSubstring(want)))
	}
}

func TestWithNoTranslationIngress2gatewayIsRun(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	c := &Check{Ingresses: []string{examples + "ingress.yaml"}, Namespace: "default", Providers: "ingress-nginx"}
	in := check.NewInput(nil)
	t.Setenv("PATH", dir)
	g.Expect(c.Load(t.Context(), in)).Error().To(MatchError(ContainSubstring("--gateway is required")))

	script := func(body string) {
		g.Expect(os.WriteFile(filepath.Join(dir, translator), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+body), 0o755)).
			To(Succeed())
	}
	script(`[ "$KUBECONFIG" = /dev/null ] && grep -q shop.example.com "${4#--input-file=}" && cat ` +
		examples + "gateway.yaml")
	g.Expect(c.Load(t.Context(), in)).Error().To(Succeed())
	g.Expect(in.Notes).To(ConsistOf(ContainSubstring("ingress2gateway --providers=ingress-nginx")))
	script("echo No resources found")
	g.Expect(c.Load(t.Context(), in)).Error().To(MatchError(ContainSubstring("made no HTTPRoute")))
	script("echo no such provider >&2; exit 1")
	g.Expect(c.Load(t.Context(), in)).Error().To(MatchError(ContainSubstring("no such provider")))
}

func TestObjectsThatDoNotRouteMayShareAName(t *testing.T) {
	const others = "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: %s}}" +
		"\n---\n{apiVersion: %s, kind: Service, metadata: {name: a}}"
	_, err := load(t, func(ingress, gateway string) (string, string) {
		return ingress + fmt.Sprintf(others, "one", "v1"), gateway + fmt.Sprintf(others, "two", "serving.knative.dev/v1")
	})
	NewWithT(t).Expect(err).To(Succeed())
}
