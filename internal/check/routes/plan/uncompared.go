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

// What an annotation or a setting may explain is guessed from its name. A wrong guess gives no pass.
var (
	choosesBackend = anyOf(`passthrough`, `canary`, `regex`, `/actions\.`, `/conditions\.`, `path-?(type|matcher)`)
	changesURL     = anyOf(`rewrite`, `redirect`, `strip`, `vhost`, `app-root`, `prefix`, `backend-protocol`,
		`entrypoints`, `router\.tls`, `allow-http`, `ssl-services`, `grpc-services`)
	doesAnything   = anyOf(`middlewares`, `plugins`)
	changesHeaders = anyOf(`snippet`, `cors`, `headers?$`, `hsts`)
	routesInNginx  = regexp.MustCompile(`\b(rewrite|return|location|proxy_pass|try_files|error_page)\b`)
)

// noteAnnotations makes a gap of each annotation that compared rejects. A value is never shown: it may be a secret.
func (p *Plan) noteAnnotations(object manifest.Object, compared func(key, value string) bool) (all doubts) {
	annotations := object.GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if !Bookkeeping.MatchString(key) && !compared(key, annotations[key]) {
			all = all.or(p.noteNamed(object, "annotation", key, annotations[key]))
		}
	}
	return all
}

func noAnnotation(string, string) bool { return false }

func (p *Plan) noteNamed(object manifest.Object, what, key, value string) doubts {
	gap := func(scope Scope) string {
		return p.gap(scope, check.ObjectOf(object), what+"="+key, "this "+what+" is not compared")
	}
	switch {
	case choosesBackend.MatchString(key):
		return doubts{anything: gap(StandIn)}
	case changesURL.MatchString(key):
		return doubts{handling: gap(StandIn)}
	case doesAnything.MatchString(key), strings.Contains(key, "snippet") && routesInNginx.MatchString(value):
		return doubts{handling: gap(Always)}
	case changesHeaders.MatchString(key):
		return doubts{headers: gap(Always)}
	default:
		gap(Always)
		return doubts{}
	}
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
	if p.Controller != Nginx || !slices.ContainsFunc(strings.Fields(name), nginxConfigMap.MatchString) {
		return
	}
	data := dataOf(object)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if harmlessSetting.MatchString(key) {
			continue
		}
		everywhere := p.noteNamed(object, "setting", key, data[key])
		for _, in := range p.ingresses {
			in.doubts = in.doubts.or(everywhere)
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
