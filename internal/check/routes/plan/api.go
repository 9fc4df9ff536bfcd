package routes

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// These types have the few fields of the Gateway API that a comparison reads.
// Its own module would bring other versions of our dependencies.

type reference struct {
	Group, Kind     *string
	Namespace, Name string
	Port            int32
}

func (r reference) is(kind string) bool { return r.Kind == nil || *r.Kind == kind }

type namedValue struct{ Name, Value, Type string }

type routeMatch struct {
	Path                 namedValue
	Method               string
	Headers, QueryParams []namedValue
}

type httpRouteSpec struct {
	ParentRefs []reference
	Hostnames  []string
	Rules      []struct {
		Matches     []routeMatch
		BackendRefs []reference
	}
}

type gatewaySpec struct {
	Listeners []struct {
		Name, Hostname, Protocol string
		Port                     int32
		TLS                      struct{ CertificateRefs []reference }
	}
}

func specOf[S any](object *unstructured.Unstructured) (S, error) {
	var decoded struct{ Spec S }
	encoded, err := object.MarshalJSON()
	if err != nil {
		return decoded.Spec, err
	}
	err = json.Unmarshal(encoded, &decoded)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a %s", strings.ToLower(wrong.Field), wrong.Value)
	}
	return decoded.Spec, err
}
