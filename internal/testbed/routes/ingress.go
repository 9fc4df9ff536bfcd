package routes

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var (
	// Of Traefik's annotations, these need no object of its own. It knows no other controller's.
	implemented = []string{
		"traefik.ingress.kubernetes.io/router.pathmatcher",
		"traefik.ingress.kubernetes.io/router.priority",
	}
	// bookkeeping annotations change no route.
	bookkeeping = regexp.MustCompile(
		`^(kubernetes\.io/ingress\.class$|kubectl\.kubernetes\.io/|meta\.helm\.sh/|argocd\.argoproj\.io/)`,
	)
)

func (p *Plan) addIngress(object *unstructured.Unstructured) error {
	spec, err := specOf[networkingv1.IngressSpec](object)
	ingress := networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Name: object.GetName(), Namespace: object.GetNamespace()},
		Spec:       spec,
	}
	p.use(ingress.Namespace, "")
	annotations := object.GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if slices.Contains(implemented, key) {
			metav1.SetMetaDataAnnotation(&ingress.ObjectMeta, key, annotations[key])
		} else if !bookkeeping.MatchString(key) {
			p.note(object, "Ingress", "the annotation %s", key) // its value may be a secret
		}
	}
	var secured []string
	for _, tls := range spec.TLS {
		secured = append(secured, orAnyHost(tls.Hosts)...)
		if tls.SecretName != "" {
			p.Secrets = append(p.Secrets, p.use(ingress.Namespace, tls.SecretName))
		}
	}
	add := func(host, path string, backend networkingv1.IngressBackend) {
		if service := backend.Service; service != nil {
			p.addPort(p.use(ingress.Namespace, service.Name), Port{Name: service.Port.Name, Number: service.Port.Number})
		} else {
			p.note(object, "Ingress", "the backend of %s%s, which is no Service", host, path)
		}
		tls := slices.ContainsFunc(secured, func(pattern string) bool { return covers(pattern, host) })
		match := routeMatch{Path: namedValue{Value: path}}
		p.rules = append(p.rules, rule{owner: titleOf(object), host: host, tls: tls, routeMatch: match})
	}
	if spec.DefaultBackend != nil {
		add("", "/", *spec.DefaultBackend)
	}
	for _, r := range spec.Rules {
		for _, path := range cmp.Or(r.HTTP, &networkingv1.HTTPIngressRuleValue{}).Paths {
			add(r.Host, path.Path, path.Backend)
		}
	}
	p.Ingresses = append(p.Ingresses, ingress)
	return err
}
