package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/haruspex/haruspex/internal/timescale"
)

const sweepWithin = 30 * time.Second

// Sweep deletes every cluster-wide object that carries the run's label, namespaces
// included. That removes the node agents, and whatever a killed worker left.
// It runs to its end even if ctx is cancelled.
func (s Session) Sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timescale.Stretch(sweepWithin))
	defer cancel()
	if err := s.sweep(ctx); err != nil {
		return fmt.Errorf("objects labelled %s=%s may be left: %w", RunLabel, s.RunID, err)
	}
	return nil
}

func (s Session) sweep(ctx context.Context) error {
	return s.forEach(ctx, func(resource metadata.ResourceInterface, _ string, object metav1.PartialObjectMetadata) error {
		if object.DeletionTimestamp != nil {
			return nil
		}
		if err := resource.Delete(ctx, object.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

// Objects names those that Sweep would delete, and those that it has and that have not gone yet.
func (s Session) Objects(ctx context.Context) (names []string, err error) {
	err = s.forEach(ctx, func(_ metadata.ResourceInterface, plural string, object metav1.PartialObjectMetadata) error {
		names = append(names, plural+"/"+object.Name)
		return nil
	})
	return names, err
}

func (s Session) forEach(ctx context.Context, do func(resource metadata.ResourceInterface, plural string, object metav1.PartialObjectMetadata) error) error {
	config, err := clientcmd.BuildConfigFromFlags("", s.Kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.WarningHandler, config.Timeout = -1, rest.NoWarnings{}, timescale.Stretch(sweepWithin)
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	resources, err := clusterWideResources(config)
	problems := []error{err}
	for _, resource := range resources {
		objects, err := client.Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: RunLabel + "=" + s.RunID})
		if err != nil {
			problems = append(problems, err)
			continue
		}
		for _, object := range objects.Items {
			problems = append(problems, do(client.Resource(resource), resource.Resource, object))
		}
	}
	return errors.Join(problems...)
}

// clusterWideResources returns those that it found even when one API group does not answer.
func clusterWideResources(config *rest.Config) ([]schema.GroupVersionResource, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	lists, err := client.ServerPreferredResources()
	var resources []schema.GroupVersionResource
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			if !resource.Namespaced && slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "delete") {
				resources = append(resources, version.WithResource(resource.Name))
			}
		}
	}
	return resources, err
}
