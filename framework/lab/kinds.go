package lab

import (
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"
)

// kinds is a RESTMapper that discovers one API version at a time. Each claim has a process of its own, and a cluster
// may have thousands of kinds. The zero value is ready for use.
type kinds struct {
	mu     sync.Mutex
	groups []*restmapper.APIGroupResources
}

func (k *kinds) mapping(server discovery.DiscoveryInterface, kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	known, err := restmapper.NewDiscoveryRESTMapper(k.groups).RESTMapping(kind.GroupKind(), kind.Version)
	if !meta.IsNoMatchError(err) {
		return known, err
	}
	served, err := server.ServerResourcesForGroupVersion(kind.GroupVersion().String())
	if err != nil {
		return nil, err
	}
	versions := []metav1.GroupVersionForDiscovery{{Version: kind.Version}}
	k.groups = append(k.groups, &restmapper.APIGroupResources{
		Group:              metav1.APIGroup{Name: kind.Group, Versions: versions},
		VersionedResources: map[string][]metav1.APIResource{kind.Version: served.APIResources},
	})
	return restmapper.NewDiscoveryRESTMapper(k.groups).RESTMapping(kind.GroupKind(), kind.Version)
}
