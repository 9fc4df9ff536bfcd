package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const sweepWithin = 30 * time.Second

// Sweep deletes every cluster-wide object that carries the run's label, namespaces
// included. That removes the node agents, and whatever a killed worker left.
// It runs to its end even if ctx is cancelled.
func (s Session) Sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sweepWithin)
	defer cancel()
	if err := s.sweep(ctx); err != nil {
		return fmt.Errorf("objects labelled %s=%s may be left: %w", RunLabel, s.RunID, err)
	}
	return nil
}

func (s Session) sweep(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", s.Kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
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
			if object.DeletionTimestamp != nil {
				continue
			}
			if err := client.Resource(resource).Delete(ctx, object.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
				problems = append(problems, err)
			}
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
