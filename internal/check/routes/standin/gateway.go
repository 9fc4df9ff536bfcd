package standin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/internal/testbed/routes"
)

// This file is the translation's side, on the add-on's Traefik.

// anyMatch, as the value of Setup.RuleHeader, rules out no match.
const anyMatch = "any"

func translationFor(p *plan.Plan, ruleHeader string) (objects []json.RawMessage) {
	for _, grant := range p.Grants {
		objects = append(objects, encoded("ReferenceGrant", grant))
	}
	for _, gateway := range p.Gateways {
		gateway.Spec.GatewayClassName = need.GatewayClass()
		gateway.Spec.Listeners = slices.Clone(gateway.Spec.Listeners)
		for i, listener := range gateway.Spec.Listeners {
			if listener.TakesHTTPRoutes() { // Traefik drops a listener that also allows a kind which it lacks
				gateway.Spec.Listeners[i].AllowedRoutes.Kinds = nil
			}
		}
		objects = append(objects, encoded("Gateway", gateway))
	}
	for _, route := range p.Routes {
		route.Spec.Rules = slices.Clone(route.Spec.Rules)
		for i, rule := range route.Spec.Rules {
			route.Spec.Rules[i] = forTraefik(rule, ruleHeader)
		}
		objects = append(objects, encoded("HTTPRoute", route))
	}
	return objects
}

func encoded[S any](kind string, named plan.Named[S]) json.RawMessage {
	return lab.JSON(struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     S                 `json:"spec"`
	}{
		metav1.TypeMeta{APIVersion: routes.APIVersion, Kind: kind},
		metav1.ObjectMeta{Namespace: named.Namespace, Name: named.Name}, named.Spec,
	})
}

func forTraefik(rule plan.Rule, ruleHeader string) plan.Rule {
	rule.Matches, rule.Filters = slices.Clone(rule.Matches), slices.Clone(rule.Filters)
	for i := range rule.Matches {
		match := &rule.Matches[i]
		match.Headers = append(slices.Clone(match.Headers), plan.Condition{
			Type: plan.RegularExpression, Name: ruleHeader, Value: fmt.Sprintf("^(%d|%s)$", match.ID, anyMatch),
		})
		if match.Path.Type == plan.PathPrefix { // Traefik replaces /a/ in /a/b, but not in /a
			match.Path.Value = cmp.Or(strings.TrimSuffix(match.Path.Value, "/"), "/")
		}
	}
	for i, filter := range rule.Filters {
		if filter.RequestRedirect != nil {
			redirect := *filter.RequestRedirect
			redirect.StatusCode = statusOnTraefik(redirect.StatusCode)
			rule.Filters[i].RequestRedirect = &redirect
		}
	}
	return rule
}

// statusOnTraefik is needed because Traefik drops a rule that redirects with 303, 307 or 308.
func statusOnTraefik(status int) int {
	if status == http.StatusMovedPermanently {
		return status
	}
	return http.StatusFound
}

// restoreStatus gives a redirect the status that its rule asks for.
func restoreStatus(side *Side) {
	for i, reply := range side.Replies {
		if side.Status/100 == 3 && reply.Status == statusOnTraefik(side.Status) {
			side.Replies[i].Status = side.Status
		}
	}
}

func (s Setup) installTranslation(ctx context.Context, l *lab.Lab, yard *routes.Yard, backendCertificate []byte) {
	b, own := newBatch(l, yard), map[string]string{}
	for name, given := range s.Namespaces {
		own[name] = l.NewNamespace(ctx, namespaceLabels(name, given))
	}
	for key, backends := range s.Ports {
		namespace, name, _ := strings.Cut(key, "/")
		var ports []routes.Port
		for number, backend := range backends {
			// Without an appProtocol, Traefik would guess that port 443 speaks TLS.
			port := routes.Port{Name: fmt.Sprint("port-", number), Number: number, Backend: backend.Name, AppProtocol: "http"}
			switch backend.Protocol {
			case traffic.H2C:
				port.AppProtocol = routes.H2C
			case traffic.HTTPS:
				requireTLS(ctx, l, own[namespace], name, port.Name, backendCertificate)
			}
			ports = append(ports, port)
		}
		b.service(ctx, own[namespace], name, ports...)
	}
	hosts := s.hostsBySecret(func(c plan.Case) plan.Expected { return c.Gateway })
	for _, secret := range s.Secrets {
		namespace, name, _ := strings.Cut(secret, "/")
		create(ctx, b, l.Client.CoreV1().Secrets(own[namespace]), newSecret(name, secret, hosts[secret]))
	}
	b.wait()
	for _, encoded := range s.Translation {
		// A namespace that holds nothing of the plan's must not be taken for a real one of the cluster's.
		object, err := retarget(encoded, func(namespace string) string { return cmp.Or(own[namespace], "haruspex-absent") })
		lab.Check(err, "rewriting the translation")
		l.CreateObject(ctx, object)
	}
}

// requireTLS makes a BackendTLSPolicy that trusts the echo servers.
func requireTLS(ctx context.Context, l *lab.Lab, namespace, service, port string, certificate []byte) {
	name := lab.Unique("backend")
	lab.Create(ctx, l, l.Client.CoreV1().ConfigMaps(namespace), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"ca.crt": string(certificate)},
	})
	l.CreateYAML(ctx, fmt.Sprintf(`{apiVersion: %s, kind: BackendTLSPolicy, metadata: {name: %s, namespace: %s}, spec: {
  targetRefs: [{group: "", kind: Service, name: %q, sectionName: %s}],
  validation: {hostname: %s, caCertificateRefs: [{group: "", kind: ConfigMap, name: %[2]s}]}}}`,
		routes.APIVersion, name, namespace, service, port, backendHost))
}
