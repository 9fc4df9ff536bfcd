package routes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
)

const examples = "../../../examples/routes/"

func load(t *testing.T, edit func(ingress, gateway string) (string, string)) (*standInExperiment, error) {
	t.Helper()
	read := func(name string) string {
		content, err := os.ReadFile(examples + name)
		NewWithT(t).Expect(err).To(Succeed())
		return string(content)
	}
	ingress, gateway := edit(read("ingress.yaml"), read("gateway.yaml"))
	c := &Check{Ingresses: []string{manifest.Stdin}, Translation: []string{fileOf(t, gateway)}, Namespace: "default"}
	loaded, err := c.Load(t.Context(), check.NewInput(strings.NewReader(ingress)))
	if err != nil {
		return nil, err
	}
	return loaded.(*standInExperiment), nil
}

func replacing(old, replacement string) func(ingress, gateway string) (string, string) {
	return func(ingress, gateway string) (string, string) {
		return strings.Replace(ingress, old, replacement, 1), strings.Replace(gateway, old, replacement, 1)
	}
}

func fileOf(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "gateway.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func TestAPortNameThatCannotBeLookedUpIsNotCompared(t *testing.T) {
	g := NewWithT(t)
	e, err := load(t, replacing("[{name: http, port: 8080}]", "[]"))
	g.Expect(err).To(Succeed())
	g.Expect(e.plan.Backends()).To(ContainElement("shop/api"))
	g.Expect(e.scope.Gaps).To(ContainElement(HaveField("Excuse", "service=shop/api")))
}

func TestRoutesInAFileThatWasPassedOverAreNotCompared(t *testing.T) {
	g, dir := NewWithT(t), filepath.Dir(fileOf(t, "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"))
	for name, kind := range map[string]string{".routes.yaml": "HTTPRoute", ".pods.yaml": "Deployment"} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte("apiVersion: v1\nkind: "+kind+"\n"), 0o600)).To(Succeed())
	}
	c := &Check{Ingresses: []string{examples}, Translation: []string{dir}, Namespace: "default"}
	loaded, err := c.Load(t.Context(), check.NewInput(nil))
	g.Expect(err).To(Succeed())
	g.Expect(loaded.(*standInExperiment).scope.Gaps[1:]).To(ConsistOf(HaveField("File", HaveSuffix(".routes.yaml"))))
}

func TestWrongInputNamesItsCause(t *testing.T) {
	var many strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&many,
			"\n          - {path: /p%d, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}", i)
	}
	for want, edit := range map[string][2]string{
		"must be networking.k8s.io/v1": {"networking.k8s.io/v1\nkind: Ingress",
			"networking.k8s.io/v1beta9\nkind: Ingress"},
		"Gateway infra/other, which is not":     {"[{name: edge,", "[{name: other,"},
		"HTTPRoute shop/shop: spec.hostnames":   {"[shop.example.com]", "shop.example.com"},
		"has no HTTPRoute":                      {"kind: HTTPRoute", "kind: TCPRoute"},
		`"Web" is not the name of a Service`:    {"name: web", "name: Web"},
		"more than the limit of 10000 requests": {"paths:", "paths:" + many.String()},
		"it is also at standard input": {"---",
			"---\n{apiVersion: v1, kind: Service, metadata: {name: api, namespace: shop}}\n---"},
	} {
		NewWithT(t).Expect(load(t, replacing(edit[0], edit[1]))).Error().To(MatchError(ContainSubstring(want)))
	}
}

func TestWithNoTranslationIngress2gatewayIsRun(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	c := &Check{Ingresses: []string{examples + "ingress.yaml"}, Namespace: "default"}
	in := check.NewInput(nil)
	t.Setenv("PATH", dir)
	g.Expect(c.Load(t.Context(), in)).Error().To(MatchError(ContainSubstring("--gateway is required")))

	script := func(body string) {
		g.Expect(os.WriteFile(filepath.Join(dir, translator), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+body), 0o755)).
			To(Succeed())
	}
	script(`[ "$KUBECONFIG" = /dev/null ] && grep -q "number: 8080" "${4#--input-file=}" && cat ` +
		examples + `gateway.yaml
printf '\033[90m┌─ WARN ──\n│  Invalid nginx.ingress.kubernetes.io/proxy-body-size "8m": no 8M\n' >&2
printf '│  source: NGINX\n│  object: Ingress: shop/shop\n└─\n┌─ INFO\n│  A hint\n└─\n' >&2`)
	g.Expect(c.Load(t.Context(), in)).Error().To(Succeed())
	g.Expect(in.Notes).To(HaveExactElements(
		ContainSubstring("ingress2gateway --providers=ingress-nginx"),
		"ingress2gateway: Ingress shop/shop: Invalid nginx.ingress.kubernetes.io/proxy-body-size (hidden) no (hidden)",
		ContainSubstring("as ingress-nginx reads them"),
	))
	for class, provider := range map[string]string{"": "nginx", "ingressClassName: traefik-2": "traefik"} {
		script(`grep -q "ingressClassName: ` + provider + `$" "${4#--input-file=}" && [ "${3%` + provider +
			`}" != "$3" ] && cat ` + examples + "gateway.yaml")
		own := &Check{Ingresses: []string{fileOf(t, liveIngress+"  "+class)}, Namespace: "default"}
		loaded, err := own.Load(t.Context(), check.NewInput(nil))
		g.Expect(err).To(Succeed())
		g.Expect(string(loaded.(*standInExperiment).plan.Controller)).To(HaveSuffix(provider))
	}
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

func TestAGRPCRouteAloneIsNotCompared(t *testing.T) {
	e, err := load(t, replacing("kind: HTTPRoute", "kind: GRPCRoute"))
	NewWithT(t).Expect(err).To(Succeed())
	NewWithT(t).Expect(e.scope.Gaps).To(ContainElement(HaveField("Excuse", "kind=GRPCRoute")))
}

func TestTheTranslationsCopyOfAServiceMayAddAnAppProtocol(t *testing.T) {
	e, err := load(t, func(ingress, gateway string) (string, string) {
		return ingress, gateway + "\n---\n{apiVersion: v1, kind: Service, metadata: {name: api, namespace: shop}, " +
			"spec: {ports: [{name: http, port: 8080, appProtocol: kubernetes.io/h2c}]}}"
	})
	NewWithT(t).Expect(err).To(Succeed())
	NewWithT(t).Expect(e.plan.Ports["shop/api"][8080].Protocol).NotTo(BeEmpty())
}

func TestARequestPathIsEscapedOnce(t *testing.T) {
	g := NewWithT(t)
	g.Expect((&Check{Paths: []string{"/a%20b", "/c d"}}).requestPaths()).To(HaveExactElements("/a b", "/c d"))
	for _, path := range []string{"a", "/a?b", "/100%", "/a%2Fb"} {
		g.Expect((&Check{Paths: []string{path}}).requestPaths()).Error().To(HaveOccurred(), path)
	}
}
