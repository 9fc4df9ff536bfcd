package routes

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/cert"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
)

// nameLabel has the user's name for a namespace of the lab's,
// and takes the place of kubernetes.io/metadata.name in selectors.
const nameLabel = "haruspex.dev/namespace"

// The user's Pod Security labels are set and selected under another prefix, so that they act on no pod of ours.
const podSecurityPrefix, ownPodSecurityPrefix = "pod-security.kubernetes.io/", "pod-security.haruspex.dev/"

var namespaceField = regexp.MustCompile(`"namespace":"[^"]*"`)

// retarget returns an object of the translation with the chosen class, and with each namespace that it names renamed.
func retarget(
	object *unstructured.Unstructured, rename func(namespace string) string,
) (*unstructured.Unstructured, error) {
	encoded, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	encoded = bytes.ReplaceAll(encoded, []byte(`"`+podSecurityPrefix), []byte(`"`+ownPodSecurityPrefix))
	encoded = namespaceField.ReplaceAllFunc(
		bytes.ReplaceAll(encoded, []byte(`"`+corev1.LabelMetadataName+`"`), []byte(`"`+nameLabel+`"`)),
		func(field []byte) []byte {
			return fmt.Appendf(nil, `"namespace":%q`, rename(strings.Split(string(field), `"`)[3]))
		},
	)
	own := &unstructured.Unstructured{}
	if err := own.UnmarshalJSON(encoded); err != nil || own.GetKind() != "Gateway" {
		return own, err
	}
	return own, unstructured.SetNestedField(own.Object, need.GatewayClass(), "spec", "gatewayClassName")
}

// namespaceLabels are those of the namespace that takes the place of one of the user's.
func namespaceLabels(name string, given labels.Set) labels.Set {
	own := labels.Set{nameLabel: name}
	for key, value := range given {
		if mode, found := strings.CutPrefix(key, podSecurityPrefix); found {
			own[ownPodSecurityPrefix+mode] = value
		} else if key != corev1.LabelMetadataName && key != nameLabel {
			own[key] = value
		}
	}
	return own
}

func (p *Plan) install(ctx context.Context, l *lab.Lab, yard *Yard) {
	own := map[string]string{}
	for name, given := range p.Namespaces {
		own[name] = l.NewNamespace(ctx, namespaceLabels(name, given))
	}
	for key, ports := range p.Services {
		namespace, name, _ := strings.Cut(key, "/")
		yard.Service(ctx, own[namespace], name, ports...)
	}
	if len(p.Secrets) > 0 {
		certificate, private, err := cert.GenerateSelfSignedCertKey("haruspex.invalid", nil, nil)
		lab.Check(err, "making a certificate")
		for _, key := range p.Secrets {
			namespace, name, _ := strings.Cut(key, "/")
			lab.Create(ctx, l, l.Client.CoreV1().Secrets(own[namespace]), &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Name: name}, Type: corev1.SecretTypeTLS,
				Data: map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: private},
			})
		}
	}
	for _, ingress := range p.Ingresses {
		ingress := ingress.DeepCopy()
		ingress.Namespace, ingress.Spec.IngressClassName = own[ingress.Namespace], new(need.IngressClass())
		lab.Create(ctx, l, l.Client.NetworkingV1().Ingresses(ingress.Namespace), ingress)
	}
	for _, object := range p.Translation {
		// A namespace that holds nothing of the plan's must not be taken for a real one of the cluster's.
		retargeted, err := retarget(object, func(namespace string) string {
			return cmp.Or(own[namespace], "haruspex-absent")
		})
		lab.Check(err, "rewriting "+object.GetName())
		l.CreateObject(ctx, retargeted)
	}
}
