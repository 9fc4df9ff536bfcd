package need

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/setting"
)

// The add-ons of the serving path.
var (
	// ResourceMetrics is what a HorizontalPodAutoscaler reads pods' CPU from.
	ResourceMetrics = served("resource-metrics", "metrics-server", "metrics.k8s.io/v1beta1", "install metrics-server")
	KEDA            = served("keda", "keda", "keda.sh/v1alpha1", "install KEDA")
	Knative         = served("knative", "knative", "serving.knative.dev/v1", "install Knative Serving, with a networking layer")
	// Prometheus is its image, for lab.Running. A claim runs a server of its own, which it may stop.
	Prometheus = Need{Name: "prometheus", AddOn: "prometheus"}
)

// TraefikClass is the GatewayClass and the IngressClass that Haruspex installs.
const TraefikClass = "traefik"

var gatewayClass = setting.Text("gateway-class", TraefikClass, "gateway claims: the GatewayClass to try; only traefik is installed for you", isName)

var ingressClass = setting.Text("ingress-class", TraefikClass, "gateway claims: the IngressClass to compare the gateway with", isName)

// GatewayClass is the one that Gateway is about.
func GatewayClass() string { return *gatewayClass }

// IngressClass is the one that Ingress is about.
func IngressClass() string { return *ingressClass }

// Gateway is the GatewayClass that --gateway-class names.
var Gateway = class("gateway", "GatewayClass", "/apis/gateway.networking.k8s.io/v1/gatewayclasses", GatewayClass)

// Ingress is the IngressClass that --ingress-class names.
var Ingress = class("ingress", "IngressClass", "/apis/networking.k8s.io/v1/ingressclasses", IngressClass)

func class(name, kind, collection string, chosen func() string) Need {
	present := func(ctx context.Context, client kubernetes.Interface) (bool, error) {
		err := client.Discovery().RESTClient().Get().AbsPath(collection, chosen()).Do(ctx).Error()
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return err == nil, err
	}
	return Need{
		Name: name, AddOn: "gateway-api", Wanted: func() bool { return chosen() == TraefikClass }, Present: present,
		Check: lacking(present, func() Missing {
			return Missing{Finding: "there is no " + kind + " " + chosen(), Supply: "install its controller, or name another with --" + name + "-class"}
		}),
	}
}
