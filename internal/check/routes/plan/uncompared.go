package plan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
)

// This file finds the annotations, fields, settings and kinds that are not compared.

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

// Bookkeeping matches the annotations that change no answer.
var Bookkeeping = anyOf(
	`^kubernetes\.io/(ingress\.class|tls-acme|description|change-cause)$`,
	`^([a-z0-9.-]+\.)?(kubectl\.kubernetes\.io|config\.kubernetes\.io|app\.kubernetes\.io|helm\.sh|argoproj\.io|`+
		`fluxcd\.io|cert-manager\.io|cattle\.io|prometheus\.io|external-dns\.alpha\.kubernetes\.io)/`,
	`^gateway\.networking\.k8s\.io/generator$`,
	`^nginx\.ingress\.kubernetes\.io/(enable-(access-log|rewrite-log|opentelemetry|opentracing)|open(telemetry|tracing)-)`,
)

func wholeName(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(^|/)(` + strings.Join(patterns, "|") + `)$`)
}

// effects has what the annotations and settings that are not compared may change. Others explain no difference.
var effects = []struct {
	names *regexp.Regexp
	doubt
}{
	{wholeName(`ssl-passthrough`), doubt{aspects: anything}},
	{wholeName(`(actions|conditions)\..*`), doubt{aspects: []Aspect{InBackend, InRedirect}}},
	{wholeName(`canary(-.*)?`, `use-regex`, `path-type`, `router\.pathmatcher`), doubt{aspects: []Aspect{InBackend}}},
	{wholeName(`router\.entrypoints`, `(ingress\.)?allow-http`),
		doubt{aspects: []Aspect{InBackend, InRedirect}, appliesTo: func(r incoming) bool { return !r.tls }}},
	{wholeName(`router\.middlewares`, `plugins`), doubt{aspects: handling}},
	{wholeName(`rewrite-target`, `(path-)?rewrites?`, `strip-path`, `upstream-vhost`, `preserve-host`),
		doubt{aspects: []Aspect{InURL}}},
	{wholeName(`(force-)?ssl-redirect`, `(permanent|temporal|http)-redirect(-code)?`, `app-root`, `redirect-to-https`,
		`no-tls-redirect-locations`), doubt{aspects: []Aspect{InRedirect}}},
	{wholeName(`backend-protocol`, `(ssl|grpc)-services`), doubt{aspects: []Aspect{InProtocol}}},
	{wholeName(`router\.tls(\..*)?`), doubt{aspects: []Aspect{InCertificate}}},
	{wholeName(`.*-snippets?`, `enable-cors`, `hsts(-.*)?`, `x-forwarded-prefix`, `(custom|add|hide|.*-set)-headers?`),
		doubt{aspects: []Aspect{InHeaders}}},
}

var (
	locationBlock = regexp.MustCompile(`\blocation\s+(?:=|\^~)?\s*"?(/[^\s"{]*)"?\s*\{[^{}]*\}`)
	routesInNginx = regexp.MustCompile(`\b(rewrite|return|location|proxy_pass|try_files|error_page)\b`)
)

func routesOutsideLocations(snippet string) bool {
	return routesInNginx.MatchString(locationBlock.ReplaceAllString(snippet, ""))
}

// noteAnnotations makes a gap of each annotation that compared rejects. A value is never shown: it may be a secret.
func (p *Plan) noteAnnotations(object manifest.Object, compared func(key, value string) bool) (all doubts) {
	annotations := object.GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if !Bookkeeping.MatchString(key) && !compared(key, annotations[key]) {
			all = all.and(p.noteNamed(object, "annotation", key, annotations[key])...)
		}
	}
	return all
}

func noAnnotation(string, string) bool { return false }

func (p *Plan) noteNamed(object manifest.Object, what, key, value string) doubts {
	gap := p.gap(Always, check.ObjectOf(object), what+"="+key, "this "+what+" is not compared")
	switch {
	case strings.HasSuffix(key, "ssl-passthrough") && value == "false":
		return nil
	case strings.Contains(key, "snippet") && routesOutsideLocations(value),
		strings.HasSuffix(key, "rewrite-target") && strings.HasPrefix(value, "http"):
		return doubts{mayChange(gap, handling...)}
	}
	for _, effect := range effects {
		if effect.names.MatchString(key) {
			return doubts{mayChange(gap, effect.aspects...).where(effect.appliesTo)}
		}
	}
	return nil
}

var (
	index = regexp.MustCompile(`\[\d+\]`)
	// A Gateway's addresses are the user's own network. A filter that is not compared is named by its type.
	notAGap = regexp.MustCompile(`^addresses$|\.filters\.`)
)

func (p *Plan) noteFields(object manifest.Object, unknown []string) {
	for _, field := range unknown {
		if field = index.ReplaceAllString(field, ""); !notAGap.MatchString(field) {
			p.gap(Always, check.ObjectOf(object), "field="+field, "this field is not compared")
		}
	}
}

var (
	routingGroup = anyOf(`^gateway\.`, `traefik`, `^networking\.(istio\.io|gke\.io)$`, `^cloud\.google\.com$`,
		`projectcontour\.io$`, `konghq\.com$`, `nginx\.org$`, `getambassador\.io$`, `^route\.openshift\.io$`,
		`^apisix\.apache\.org$`, `^elbv2\.k8s\.aws$`, `haproxy\.org$`)
	nginxConfigMap = regexp.MustCompile(`ingress-nginx|nginx-ingress|^nginx-configuration$|^(tcp|udp)-services$`)
	// A ConfigMap with one of these keys is ingress-nginx's, whatever its name.
	nginxSetting = wholeName(`global-auth-.*`, `use-(forwarded-headers|proxy-protocol|gzip|http2)`, `hsts(-.*)?`,
		`(main|http|server|location)-snippet`, `proxy-(body-size|real-ip-cidr|buffer.*|.*-timeout)`,
		`(force-)?ssl-(redirect|protocols|ciphers)`, `(add|hide|proxy-set)-headers`, `(white|deny)list-source-range`,
		`block-(cidrs|user-agents|referers)`, `enable-(real-ip|modsecurity|underscores-in-headers)`,
		`allow-snippet-annotations`, `custom-http-errors`, `http-redirect-code`, `no-tls-redirect-locations`)
	// These settings only permit what annotations ask for, or concern logs and metrics.
	harmlessSetting = anyOf(`^allow-(snippet-annotations|cross-namespace-resources)$`, `^annotations-risk-level$`,
		`^global-allowed-response-headers$`, `^strict-validate-path-type$`, `(^|-)(log|syslog)(-|$)`,
		`opentelemetry|opentracing|^(otel|otlp|jaeger|zipkin|datadog)-`)
)

func canChangeAnswers(object manifest.Object) bool {
	if object.GetKind() == "GatewayClass" {
		return true
	}
	targets, _, _ := unstructured.NestedSlice(object.Object, "spec", "targetRefs")
	target := textAt(object, "spec", "targetRef", "kind")
	return routingGroup.MatchString(object.GroupVersionKind().Group) || len(targets) > 0 ||
		target == "Gateway" || target == "HTTPRoute" || target == "Service"
}

func (p *Plan) noteOtherKind(object manifest.Object) {
	switch kind := object.GetKind(); {
	case kind == "ConfigMap":
		p.noteSettings(object)
	case kind == "GatewayClass" || kind == "IngressClass":
		for _, field := range []string{"parametersRef", "parameters"} {
			if textAt(object, "spec", field, "name") != "" {
				p.noteFields(object, []string{field})
			}
		}
	case !IsRouting(object) && canChangeAnswers(object):
		gap := p.gap(Always, check.ObjectOf(object), "kind="+kind, "objects of this kind are not compared")
		if kind == "GRPCRoute" {
			p.grpcRoute = gap
		}
	}
}

// noteSettings is for ingress-nginx's own ConfigMap. The plan follows the controller's defaults.
func (p *Plan) noteSettings(object manifest.Object) {
	name := object.GetName() + " " + object.GetLabels()["app.kubernetes.io/name"]
	data := dataOf(object)
	keys := slices.Sorted(maps.Keys(data))
	isOwn := slices.ContainsFunc(strings.Fields(name), nginxConfigMap.MatchString) ||
		slices.ContainsFunc(keys, nginxSetting.MatchString)
	if p.Controller != Nginx || !isOwn {
		return
	}
	p.usedConfigMaps[keyOf(object)] = true
	for _, key := range keys {
		if key == "hsts" && data[key] == "false" {
			p.hstsIsOff = true
			continue
		}
		if harmlessSetting.MatchString(key) {
			continue
		}
		everywhere := p.noteNamed(object, "setting", key, data[key])
		for _, in := range p.ingresses {
			in.doubts = in.doubts.and(everywhere...)
		}
	}
}

func textAt(object manifest.Object, path ...string) string {
	text, _, _ := unstructured.NestedString(object.Object, path...)
	return text
}

func dataOf(configMap manifest.Object) map[string]string {
	data, _, _ := unstructured.NestedNullCoercingStringMap(configMap.Object, "data")
	return data
}
