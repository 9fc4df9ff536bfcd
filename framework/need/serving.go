package need

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/setting"
)

// The add-ons of the serving path.
var (
	// ResourceMetrics is what a HorizontalPodAutoscaler reads pods' CPU from.
	ResourceMetrics = served("resource-metrics", "metrics-server", "metrics.k8s.io/v1beta1", "install metrics-server",
		ToMake("horizontalpodautoscalers.autoscaling"))
	KEDA = served("keda", "keda", "keda.sh/v1alpha1", "install KEDA",
		To("create get list delete", "scaledobjects.keda.sh"))
	Knative = served("knative", "knative", "serving.knative.dev/v1",
		"install Knative Serving, with a networking layer", To("create get list delete", "services.serving.knative.dev"))
	// Prometheus is its image, for lab.Running. A claim runs a server of its own, which it may stop.
	Prometheus = Need{
		Name:   "prometheus",
		AddOn:  "prometheus",
		Rights: []Right{ToMake("configmaps"), To("create list patch delete", "services")},
	}
)

// traefikClass is the GatewayClass and the IngressClass that Haruspex installs.
const traefikClass = "traefik"

var gatewayClass = setting.Text("gateway-class", traefikClass,
	"gateway claims: the GatewayClass to try; only traefik is installed for you", isName)

var ingressClass = setting.Text("ingress-class", traefikClass,
	"gateway claims: the IngressClass to compare the gateway with", isName)

// GatewayClass is the one that Gateway is about.
func GatewayClass() string { return *gatewayClass }

// IngressClass is the one that Ingress is about.
func IngressClass() string { return *ingressClass }

// Gateway is the GatewayClass that --gateway-class names.
var Gateway = class("gateway", "GatewayClass", "gatewayclasses.gateway.networking.k8s.io", GatewayClass,
	To("create get list delete", "gateways.gateway.networking.k8s.io"),
	To("create get list patch delete", "httproutes.gateway.networking.k8s.io"),
	ToMake("services"), ToMake("endpointslices.discovery.k8s.io"))

// Ingress is the IngressClass that --ingress-class names.
var Ingress = class("ingress", "IngressClass", "ingressclasses.networking.k8s.io", IngressClass,
	To("create get list delete", "ingresses.networking.k8s.io"))

func class(name, kind, resource string, chosen func() string, rights ...Right) Need {
	plural, group, _ := strings.Cut(resource, ".")
	present := func(ctx context.Context, client kubernetes.Interface) (bool, error) {
		err := client.Discovery().RESTClient().Get().AbsPath("/apis", group, "v1", plural, chosen()).Do(ctx).Error()
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return err == nil, err
	}
	return Need{
		Name: name, AddOn: "gateway-api", Wanted: func() bool { return chosen() == traefikClass }, Present: present,
		Rights: append(rights, To("get", resource).In(Everywhere)),
		Check: lacking(present, func() Missing {
			return Missing{
				Finding: "there is no " + kind + " " + chosen(),
				Supply:  "install its controller, or name another with --" + name + "-class",
			}
		}),
	}
}
