// Package mcsapi names the Multi-Cluster Services API, which has ServiceExport and ServiceImport.
package mcsapi

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

const (
	// Group is the API's.
	Group = "multicluster.x-k8s.io"
	// Zone is the DNS domain of imported Services.
	Zone = "clusterset.local"
)

// Served returns the newest version that the cluster has. It is empty if there is none.
func Served(server discovery.DiscoveryInterface) (schema.GroupVersion, error) {
	for _, version := range []string{"v1beta1", "v1alpha1"} {
		candidate := schema.GroupVersion{Group: Group, Version: version}
		list, err := server.ServerResourcesForGroupVersion(candidate.String())
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return schema.GroupVersion{}, err
		}
		kinds := map[string]bool{} // other projects have kinds in this group too
		for _, resource := range list.APIResources {
			kinds[resource.Kind] = true
		}
		if kinds["ServiceExport"] && kinds["ServiceImport"] {
			return candidate, nil
		}
	}
	return schema.GroupVersion{}, nil
}
