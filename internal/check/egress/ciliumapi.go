package egress

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These types are Cilium's API. Its own module would bring much of the agent with it.
type (
	ciliumSpec struct {
		EndpointSelector  *metav1.LabelSelector `json:"endpointSelector,omitempty"`
		NodeSelector      *metav1.LabelSelector `json:"nodeSelector,omitempty"`
		Ingress           []ciliumIngress       `json:"ingress,omitempty"`
		IngressDeny       []ciliumIngress       `json:"ingressDeny,omitempty"`
		Egress            []ciliumRule          `json:"egress,omitempty"`
		EgressDeny        []ciliumRule          `json:"egressDeny,omitempty"`
		EnableDefaultDeny map[direction]bool    `json:"enableDefaultDeny,omitempty"`
		Description       string                `json:"description,omitempty"`
		Labels            json.RawMessage       `json:"labels,omitempty"`
		Log               json.RawMessage       `json:"log,omitempty"`
	}
	// ciliumRule is an egress rule. An ingress rule converts to one.
	ciliumRule struct {
		Endpoints      []metav1.LabelSelector `json:"toEndpoints,omitempty"`
		CIDR           []string               `json:"toCIDR,omitempty"`
		CIDRSet        []ciliumCIDR           `json:"toCIDRSet,omitempty"`
		Entities       []string               `json:"toEntities,omitempty"`
		Services       []ciliumService        `json:"toServices,omitempty"`
		FQDNs          []json.RawMessage      `json:"toFQDNs,omitempty"`
		Groups         []json.RawMessage      `json:"toGroups,omitempty"`
		Nodes          []json.RawMessage      `json:"toNodes,omitempty"`
		Ports          []ciliumPorts          `json:"toPorts,omitempty"`
		ICMPs          []json.RawMessage      `json:"icmps,omitempty"`
		Authentication json.RawMessage        `json:"authentication,omitempty"`
	}
	ciliumIngress struct {
		Endpoints      []metav1.LabelSelector `json:"fromEndpoints,omitempty"`
		CIDR           []string               `json:"fromCIDR,omitempty"`
		CIDRSet        []ciliumCIDR           `json:"fromCIDRSet,omitempty"`
		Entities       []string               `json:"fromEntities,omitempty"`
		Services       []ciliumService        `json:"-"`
		FQDNs          []json.RawMessage      `json:"-"`
		Groups         []json.RawMessage      `json:"fromGroups,omitempty"`
		Nodes          []json.RawMessage      `json:"fromNodes,omitempty"`
		Ports          []ciliumPorts          `json:"toPorts,omitempty"`
		ICMPs          []json.RawMessage      `json:"icmps,omitempty"`
		Authentication json.RawMessage        `json:"authentication,omitempty"`
	}
	ciliumCIDR struct {
		CIDR          string          `json:"cidr,omitempty"`
		Except        []string        `json:"except,omitempty"`
		GroupRef      string          `json:"cidrGroupRef,omitempty"`
		GroupSelector json.RawMessage `json:"cidrGroupSelector,omitempty"`
	}
	ciliumService struct {
		ByName *struct {
			Name      string `json:"serviceName"`
			Namespace string `json:"namespace"`
		} `json:"k8sService"`
		ByLabels *struct {
			Selector  metav1.LabelSelector `json:"selector"`
			Namespace string               `json:"namespace"`
		} `json:"k8sServiceSelector"`
	}
	ciliumPorts struct {
		Ports          []ciliumPort    `json:"ports,omitempty"`
		Rules          json.RawMessage `json:"rules,omitempty"`
		TerminatingTLS json.RawMessage `json:"terminatingTLS,omitempty"`
		OriginatingTLS json.RawMessage `json:"originatingTLS,omitempty"`
		ServerNames    json.RawMessage `json:"serverNames,omitempty"`
		Listener       json.RawMessage `json:"listener,omitempty"`
	}
	ciliumPort struct {
		Port     string `json:"port"`
		EndPort  int32  `json:"endPort,omitempty"`
		Protocol string `json:"protocol,omitempty"`
	}
)
