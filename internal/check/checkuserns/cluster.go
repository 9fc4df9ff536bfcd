package checkuserns

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
)

const requestWithin = 30 * time.Second

// listed are the kinds that --from-namespace reads. No Secret and no ConfigMap is among them.
var listed = []struct {
	version, kind string
	// storage only says what a volume is made of, and may be forbidden.
	storage, clusterWide bool
}{
	{version: "apps/v1", kind: "Deployment"},
	{version: "apps/v1", kind: "StatefulSet"},
	{version: "apps/v1", kind: "DaemonSet"},
	{version: "apps/v1", kind: "ReplicaSet"},
	{version: "batch/v1", kind: "CronJob"},
	{version: "batch/v1", kind: "Job"},
	{version: "v1", kind: "ReplicationController"},
	{version: "v1", kind: "Pod"},
	{"v1", "PersistentVolumeClaim", true, false},
	{"v1", "PersistentVolume", true, true},
	{"storage.k8s.io/v1", "StorageClass", true, true},
}

// Read is Load for --from-namespace. A workload kind that may not be listed is an error, and never an empty list.
func Read(ctx context.Context, options Options, source session.Session) (*Check, error) {
	config, err := source.Config()
	if err != nil {
		return nil, err
	}
	config.Timeout = timescale.Stretch(requestWithin)
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	var objects []manifest.Object
	named, forbidden := slices.Compact(slices.Sorted(slices.Values(options.FromNamespaces))), map[string][]string{}
	for _, l := range listed {
		resource, namespaces := manifest.ResourceOf(schema.FromAPIVersionAndKind(l.version, l.kind)), named
		if l.clusterWide {
			namespaces = []string{metav1.NamespaceNone}
		}
		for _, namespace := range namespaces {
			found, err := list(ctx, client.Resource(resource).Namespace(namespace))
			if objects = append(objects, found...); l.storage && apierrors.IsForbidden(err) {
				forbidden[namespace] = append(forbidden[namespace], resource.Resource)
			} else if err != nil {
				return nil, fmt.Errorf("listing %s: %w", resource.Resource, disclose.NewFilter(nil, named...).Error(err))
			}
		}
	}
	c, err := newCheck(options, objects)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	if c.storage.forbidden = forbidden; source.Foreign != nil {
		c.source = &source
	}
	return c, nil
}

func list(ctx context.Context, resource dynamic.ResourceInterface) (objects []manifest.Object, _ error) {
	for options := (metav1.ListOptions{Limit: 500}); ; {
		page, err := resource.List(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			objects = append(objects, manifest.Object{Unstructured: &item, Source: "the cluster"})
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return objects, nil
		}
	}
}
