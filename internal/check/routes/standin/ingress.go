package standin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/internal/testbed/routes"
)

// This file is the Ingress side: Traefik's provider for ingress-nginx's annotations, with an Ingress for each location.

const ingressClass = "haruspex-stand-in"

// startIngressController starts a Traefik for this run alone. The add-on's has the gateway's certificates.
func startIngressController(ctx context.Context, l *lab.Lab, locations []*plan.Location) *lab.Pod {
	const traefik = "traefik"
	addOn, err := l.Client.AppsV1().Deployments(traefik).Get(ctx, traefik, metav1.GetOptions{})
	lab.Check(err, "finding Traefik's image")
	lab.Create(ctx, l, l.Client.CoreV1().ServiceAccounts(l.Namespace),
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: traefik}})
	lab.Create(ctx, l, l.Client.RbacV1().ClusterRoleBindings(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: lab.Unique("haruspex-traefik")},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "haruspex-traefik"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: l.Namespace, Name: traefik}},
	})
	const provider = "--providers.kubernetesIngressNGINX."
	args := []string{
		"--global.checkNewVersion=false", "--providers.providersThrottleDuration=100ms",
		"--entryPoints.plain.address=:80", "--entryPoints.tls.address=:443",
		provider + "httpEntryPoint=plain", provider + "httpsEntryPoint=tls", provider + "throttleDuration=300ms",
		provider + "watchNamespace=" + l.Namespace, provider + "ingressClass=" + ingressClass,
	}
	headers := map[string]string{}
	for _, location := range locations {
		maps.Copy(headers, location.ResponseHeaders)
	}
	if len(headers) > 0 {
		args = append(args, provider+"globalAllowedResponseHeaders="+strings.Join(slices.Sorted(maps.Keys(headers)), ","))
	}
	return l.Pod(ctx, pod.Restricted, pod.ReadyWhenListening(80), func(p *corev1.Pod) {
		p.Spec.ServiceAccountName, p.Spec.AutomountServiceAccountToken = traefik, new(true)
		container := &p.Spec.Containers[0]
		container.Image, container.Args = addOn.Spec.Template.Spec.Containers[0].Image, args
		container.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m")}
	})
}

func (s Setup) installIngresses(ctx context.Context, l *lab.Lab, yard *routes.Yard) {
	b, ingresses := newBatch(l, yard), l.Client.NetworkingV1().Ingresses(l.Namespace)
	services := map[string]string{"": traffic.Nobody, planted: planted}
	for i, backend := range s.Backends {
		services[backend] = fmt.Sprint("backend-", i)
		b.service(ctx, l.Namespace, services[backend], routes.Port{Number: 80, Backend: backend})
	}
	for _, name := range []string{traffic.Nobody, planted} {
		b.service(ctx, l.Namespace, name, routes.Port{Number: 80, Backend: name})
	}
	var certificates []networkingv1.IngressTLS
	for secret, hosts := range s.hostsBySecret(func(c plan.Case) plan.Expected { return c.Ingress }) {
		name := fmt.Sprint("certificate-", len(certificates))
		create(ctx, b, l.Client.CoreV1().Secrets(l.Namespace), newSecret(name, secret, hosts))
		certificates = append(certificates, networkingv1.IngressTLS{SecretName: name})
	}

	control := &plan.Location{Host: controlHost, Path: regexp.MustCompile("^(" + kept + "|" + dropped + ")$")}
	control.Backend.Name = planted
	locations := append([]*plan.Location{control}, s.Locations...)
	paths := paddedPaths(locations)
	for i, location := range slices.Backward(locations) {
		name := fmt.Sprint("location-", i)
		annotations := annotationsOf(location)
		if location.ResponseHeaders != nil {
			create(ctx, b, l.Client.CoreV1().ConfigMaps(l.Namespace),
				&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: location.ResponseHeaders})
			annotations["custom-headers"] = l.Namespace + "/" + name
		}
		ingress := newIngress(name, location.Host, paths[i], services[location.Backend.Name], annotations)
		if location == control {
			b.wait()
			ingress.Spec.TLS = certificates
		}
		create(ctx, b, ingresses, ingress)
		if canary := location.Canary; canary != nil {
			create(ctx, b, ingresses,
				newIngress(name+"-canary", location.Host, paths[i], services[canary.Backend.Name], canary.Annotations))
		}
	}
	b.wait()
}

var backendProtocols = map[string]string{traffic.HTTPS: "HTTPS", traffic.H2C: "GRPC"}

func annotationsOf(location *plan.Location) map[string]string {
	annotations := map[string]string{
		"use-regex": "true", "backend-protocol": cmp.Or(backendProtocols[location.Backend.Protocol], "HTTP"),
		"ssl-redirect": "false", "force-ssl-redirect": strconv.FormatBool(location.ToHTTPS),
	}
	maps.Copy(annotations, location.Annotations)
	return annotations
}

func newIngress(name, host, path, service string, annotations map[string]string) *networkingv1.Ingress {
	ingress := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{
		Name: name, Annotations: map[string]string{"kubernetes.io/ingress.class": ingressClass},
	}}
	for key, value := range annotations {
		ingress.Annotations["nginx.ingress.kubernetes.io/"+key] = value
	}
	backend := &networkingv1.IngressServiceBackend{Name: service, Port: networkingv1.ServiceBackendPort{Number: 80}}
	rule := networkingv1.IngressRule{Host: host}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{
		Path: path, PathType: new(networkingv1.PathTypeImplementationSpecific),
		Backend: networkingv1.IngressBackend{Service: backend},
	}}}
	ingress.Spec.Rules = []networkingv1.IngressRule{rule}
	return ingress
}

// paddedPaths returns a regular expression for each location, which are in order of precedence.
//
// Traefik prefers the router with the longest rule, so each is padded until it is longer than all that it must beat.
// Each matches the whole path, because nginx rewrites all of it and Traefik only the part that matches.
func paddedPaths(locations []*plan.Location) []string {
	const padding = "/{0}" // matches nothing, and lets the path start with a slash
	paths, lengths := make([]string, len(locations)), make([]int, len(locations))
	for i, location := range slices.Backward(locations) {
		toBeat := 0
		for j := i + 1; j < len(locations); j++ {
			if mayOverlap(location.Host, locations[j].Host) {
				toBeat = max(toBeat, lengths[j])
			}
		}
		path := ".*?(?-i:" + location.Path.String() + ").*"
		pads := 1 + max(0, toBeat-ruleLength(location.Host, path))/len(padding)
		paths[i] = strings.Repeat(padding, pads) + path
		lengths[i] = ruleLength(location.Host, paths[i])
		if location.Canary != nil { // its routers have the same rule, and then their conditions
			const mostBesideTheValues = 120
			lengths[i] += mostBesideTheValues + 2*len(fmt.Sprintf("%q", location.Canary.Annotations))
		}
	}
	return paths
}

func mayOverlap(a, b string) bool {
	return a == b || a == "" || b == "" || strings.HasPrefix(a, "*") || strings.HasPrefix(b, "*")
}

// ruleLength leaves out the text that every rule has.
func ruleLength(host, path string) int {
	if host == "" {
		return len(strconv.Quote(path))
	}
	return len(fmt.Sprintf("Host(%q) && %q", host, path))
}
