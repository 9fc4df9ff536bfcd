package check

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/haruspex/haruspex/internal/timescale"
)

// RequestTimeout bounds each request to a Cluster, before --timeout-scale is applied.
const RequestTimeout = 30 * time.Second

// Cluster is a connection to an API server.
type Cluster struct {
	Typed   kubernetes.Interface
	Dynamic dynamic.Interface
	// Kinds caches discovery on first use. Reset it to see a CustomResourceDefinition that was created later.
	Kinds meta.ResettableRESTMapper
	// UsersOwn is set if Haruspex did not create the cluster. Its clients then send only reads and dry runs.
	UsersOwn bool
}

// NewCluster builds the clients, and sends nothing.
func NewCluster(config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.Timeout = timescale.Stretch(RequestTimeout)
	config.WarningHandler = rest.NoWarnings{}
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	untyped, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	kinds := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(typed.Discovery()))
	return &Cluster{Typed: typed, Dynamic: untyped, Kinds: kinds}, nil
}

// Resource returns the client for an object, and sets the object's namespace as kubectl would.
// If the cluster does not serve its kind, the error satisfies meta.IsNoMatchError.
func (c *Cluster) Resource(object *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	kind := object.GroupVersionKind()
	mapping, err := c.Kinds.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		object.SetNamespace("")
	} else if object.GetNamespace() == "" {
		object.SetNamespace(metav1.NamespaceDefault)
	}
	return c.Dynamic.Resource(mapping.Resource).Namespace(object.GetNamespace()), nil
}
