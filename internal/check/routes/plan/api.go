package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/haruspex/haruspex/internal/manifest"
)

// These types have exactly the fields of the Gateway API that are compared, so any other field is a Gap.
// The API's own module would bring other versions of our dependencies.

// Group is the Gateway API's.
const Group = "gateway.networking.k8s.io"

// The types of a match.
const (
	Exact             = "Exact"
	PathPrefix        = "PathPrefix"
	RegularExpression = "RegularExpression"
)

// Reference names a parent, a backend or a certificate.
type Reference struct {
	Group       *string `json:"group,omitempty"`
	Kind        string  `json:"kind,omitempty"`
	Namespace   string  `json:"namespace,omitempty"`
	Name        string  `json:"name"`
	SectionName string  `json:"sectionName,omitempty"`
	Port        int32   `json:"port,omitempty"`
}

func (r Reference) is(group, kind string) bool {
	return (r.Group == nil || *r.Group == group) && (r.Kind == "" || r.Kind == kind)
}

// GatewaySpec is that of a Gateway.
type GatewaySpec struct {
	GatewayClassName string     `json:"gatewayClassName"`
	Listeners        []Listener `json:"listeners"`
}

// Listener is one of a Gateway's.
type Listener struct {
	Name     string `json:"name"`
	Hostname string `json:"hostname,omitempty"`
	Protocol string `json:"protocol"`
	Port     int32  `json:"port"`
	TLS      struct {
		Mode            string      `json:"mode,omitempty"`
		CertificateRefs []Reference `json:"certificateRefs"`
	} `json:"tls,omitzero"`
	AllowedRoutes struct {
		Namespaces struct {
			From     string                `json:"from,omitempty"`
			Selector *metav1.LabelSelector `json:"selector,omitempty"`
		} `json:"namespaces,omitzero"`
		Kinds []routeKind `json:"kinds,omitempty"`
	} `json:"allowedRoutes,omitzero"`
}

type routeKind struct {
	Group *string `json:"group,omitempty"`
	Kind  string  `json:"kind"`
}

// RouteSpec is that of an HTTPRoute.
type RouteSpec struct {
	ParentRefs []Reference `json:"parentRefs,omitempty"`
	Hostnames  []string    `json:"hostnames,omitempty"`
	Rules      []Rule      `json:"rules"`
}

// Rule is one of an HTTPRoute's.
type Rule struct {
	Name        string       `json:"name,omitempty"`
	Matches     []Match      `json:"matches"`
	Filters     []Filter     `json:"filters,omitempty"`
	BackendRefs []BackendRef `json:"backendRefs,omitempty"`
}

// Match is one of a rule's.
type Match struct {
	Path        Condition   `json:"path"`
	Method      string      `json:"method,omitempty"`
	Headers     []Condition `json:"headers,omitempty"`
	QueryParams []Condition `json:"queryParams,omitempty"`
	// ID is unique in a Plan, and above 0.
	ID int `json:"-"`
}

// Condition is about the path, a header or a query parameter.
type Condition struct {
	Type  string `json:"type,omitempty"`
	Name  string `json:"name,omitempty"`
	Value string `json:"value"`
}

// BackendRef is one of a rule's.
type BackendRef struct {
	Reference
	Weight  *int32   `json:"weight,omitempty"`
	Filters []Filter `json:"filters,omitempty"`
}

// Filter is one of a rule's or a backend's.
type Filter struct {
	Type                   string          `json:"type"`
	RequestHeaderModifier  *headerModifier `json:"requestHeaderModifier,omitempty"`
	ResponseHeaderModifier *headerModifier `json:"responseHeaderModifier,omitempty"`
	RequestRedirect        *URLChange      `json:"requestRedirect,omitempty"`
	URLRewrite             *URLChange      `json:"urlRewrite,omitempty"`
}

type headerModifier struct {
	Set    []Condition `json:"set,omitempty"`
	Add    []Condition `json:"add,omitempty"`
	Remove []string    `json:"remove,omitempty"`
}

// URLChange is a redirect or a rewrite.
type URLChange struct {
	Scheme   string `json:"scheme,omitempty"`
	Hostname string `json:"hostname,omitempty"`
	Port     int32  `json:"port,omitempty"`
	Path     struct {
		Type               string  `json:"type"`
		ReplaceFullPath    *string `json:"replaceFullPath,omitempty"`
		ReplacePrefixMatch *string `json:"replacePrefixMatch,omitempty"`
	} `json:"path,omitzero"`
	StatusCode int `json:"statusCode,omitempty"`
}

// GrantSpec is that of a ReferenceGrant.
type GrantSpec struct {
	From []struct {
		Group     string `json:"group"`
		Kind      string `json:"kind"`
		Namespace string `json:"namespace"`
	} `json:"from"`
	To []struct {
		Group string `json:"group"`
		Kind  string `json:"kind"`
		Name  string `json:"name,omitempty"`
	} `json:"to"`
}

// Named is a spec with its object's namespace and name.
type Named[S any] struct {
	Namespace, Name string
	Spec            S
}

// specOf also returns the paths of the fields that S lacks.
func specOf[S any](object manifest.Object) (named Named[S], unknown []string, err error) {
	named.Namespace, named.Name = object.GetNamespace(), object.GetName()
	encoded, err := json.Marshal(object.Object["spec"])
	if err != nil {
		return named, nil, err
	}
	faults, err := kjson.UnmarshalStrict(encoded, &named.Spec)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a %s", strings.TrimSuffix("spec."+wrong.Field, "."), wrong.Value)
	}
	for _, fault := range faults {
		if field, ok := errors.AsType[kjson.FieldError](fault); ok {
			unknown = append(unknown, field.FieldPath())
		}
	}
	return named, unknown, err
}
