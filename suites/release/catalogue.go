package release

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
)

var catalogueRights = need.Rights(need.ToReadMetrics, need.ToReadNodes,
	need.ToMake("runtimeclasses.node.k8s.io").In(need.Everywhere),
	need.To("list", "apiservices.apiregistration.k8s.io").In(need.Everywhere))

// catalogue is the names of what a cluster offers.
type catalogue struct {
	gates, builtIn, addOns []string
}

func readCatalogue(ctx context.Context, l *lab.Lab) catalogue {
	all := catalogue{gates: slices.Collect(maps.Keys(gatesIn(lab.Scrape(ctx, l.Client))))}
	builtIn := builtInVersions(ctx, l)
	_, lists, err := l.Client.Discovery().ServerGroupsAndResources()
	// An extension's server may be down. Its version still has a name.
	failed, partly := discovery.GroupDiscoveryFailedErrorGroups(err)
	if !partly {
		lab.Check(err, "listing the API's resources")
	}
	for version, err := range failed {
		if builtIn[version.String()] {
			lab.Check(err, "listing the resources of "+version.String())
		}
		all.addOns = append(all.addOns, version.String())
	}
	for _, list := range lists {
		for _, served := range list.APIResources {
			if name := served.Name + " in " + list.GroupVersion; builtIn[list.GroupVersion] {
				all.builtIn = append(all.builtIn, name)
			} else {
				all.addOns = append(all.addOns, name)
			}
		}
	}
	// Wasm and HAMi add no API: the one is a runtime handler, and the other annotates nodes.
	classes, err := l.Client.NodeV1().RuntimeClasses().List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the runtime classes")
	for _, class := range classes.Items {
		all.addOns = append(all.addOns, fmt.Sprintf("runtime class %s with handler %s", class.Name, class.Handler))
	}
	nodes, err := l.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the nodes")
	for _, node := range nodes.Items {
		for key := range node.Annotations {
			all.addOns = append(all.addOns, "node annotation "+key)
		}
	}
	slices.Sort(all.addOns)
	all.addOns = slices.Compact(all.addOns)
	return all
}

// builtInVersions returns the group versions that the API server registered for itself as it started.
func builtInVersions(ctx context.Context, l *lab.Lab) map[string]bool {
	services, err := l.Framework.DynamicClient.
		Resource(schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}).
		List(ctx, metav1.ListOptions{LabelSelector: "kube-aggregator.kubernetes.io/automanaged=onstart"})
	lab.Check(err, "listing the API services")
	versions := map[string]bool{"apiregistration.k8s.io/v1": true} // it does not list itself
	for _, service := range services.Items {
		version, group, _ := strings.Cut(service.GetName(), ".")
		versions[schema.GroupVersion{Group: group, Version: version}.String()] = true
	}
	return versions
}
