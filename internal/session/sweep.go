package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	sweepWithin = 30 * time.Second
	goneWithin  = 4 * time.Minute
	pollEvery   = 500 * time.Millisecond
)

// Sweep undoes pending changes. It deletes every cluster-wide object that carries the run's label, namespaces
// included, and those in a namespace of the user's. That removes the node agents, and whatever a killed worker left.
// It does the same on the peer cluster, and runs to its end even if ctx is cancelled.
func (s Session) Sweep(ctx context.Context) error {
	return s.onEachCluster(func(s Session) error {
		undoErr := s.undoChanges(ctx)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timescale.Stretch(sweepWithin))
		defer cancel()
		if err := s.sweep(ctx); err != nil {
			return errors.Join(undoErr, fmt.Errorf("objects labelled %s=%s may be left: %w", RunLabel, s.RunID, err))
		}
		return undoErr
	})
}

func (s Session) sweep(ctx context.Context) error {
	return s.forEach(ctx, func(resource metadata.ResourceInterface, _ string, object metav1.PartialObjectMetadata) error {
		if object.DeletionTimestamp != nil {
			return nil
		}
		err := resource.Delete(ctx, object.Name,
			metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
		if !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

// Objects names what Sweep would delete or undo on this cluster, and what it has deleted and has not gone yet.
func (s Session) Objects(ctx context.Context) (names []string, err error) {
	if names, err = s.changesInForce(ctx); err != nil {
		return nil, err
	}
	err = s.forEach(ctx, func(_ metadata.ResourceInterface, plural string, object metav1.PartialObjectMetadata) error {
		names = append(names, plural+"/"+object.Name)
		return nil
	})
	return names, err
}

func (s Session) forEach(
	ctx context.Context,
	do func(resource metadata.ResourceInterface, plural string, object metav1.PartialObjectMetadata) error,
) error {
	if s.Existing != nil && s.Existing.IsPeer {
		if all, err := s.readMade(); len(all) == 0 { // a peer that was only named need not even be reachable
			return err
		}
	}
	config, err := s.Config()
	if err != nil {
		return err
	}
	config.Timeout = timescale.Stretch(sweepWithin)
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	places, err := s.places(config)
	problems := []error{err}
	for _, place := range places {
		resource := client.Resource(place.Resource).Namespace(place.Namespace)
		objects, err := resource.List(ctx, metav1.ListOptions{LabelSelector: RunLabel + "=" + s.RunID})
		if err != nil {
			problems = append(problems, err)
			continue
		}
		for _, object := range objects.Items {
			problems = append(problems, do(resource, place.Resource.Resource, object))
		}
	}
	return errors.Join(problems...)
}

// places are where the run's objects may be.
func (s Session) places(config *rest.Config) (places []made, err error) {
	if s.Existing == nil {
		return clusterWideResources(config)
	}
	all, err := s.readMade()
	for _, one := range all {
		if one.Name = ""; !slices.Contains(places, one) {
			places = append(places, one)
		}
	}
	return places, err
}

// SweepAndWait is Sweep that waits for an API server that is recovering, and returns once the
// objects have really gone.
func (s Session) SweepAndWait(ctx context.Context) error {
	return s.onEachCluster(func(s Session) error { return s.sweepUntilGone(ctx) })
}

func (s Session) sweepUntilGone(ctx context.Context) error {
	var left []string
	var obstacle error
	limit := timescale.Stretch(goneWithin)
	gone := func(ctx context.Context) (bool, error) {
		if obstacle = s.Sweep(ctx); obstacle == nil {
			left, obstacle = s.Objects(ctx)
		}
		if apierrors.IsForbidden(obstacle) && s.Existing != nil {
			return false, obstacle
		}
		return obstacle == nil && len(left) == 0, nil
	}
	if wait.PollUntilContextTimeout(ctx, timescale.Stretch(pollEvery), limit, true, gone) != nil {
		return cmp.Or(context.Cause(ctx), obstacle,
			fmt.Errorf("after %s, these are still there: %s", limit, strings.Join(left, ", ")))
	}
	return nil
}

// clusterWideResources returns those that it found even when one API group does not answer.
func clusterWideResources(config *rest.Config) ([]made, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	lists, err := client.ServerPreferredResources()
	var resources []made
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			if !resource.Namespaced && slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "delete") {
				resources = append(resources, made{Resource: version.WithResource(resource.Name)})
			}
		}
	}
	return resources, err
}
