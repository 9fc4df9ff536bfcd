package controllers

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/cache"
)

const defaultAccount, rootCAConfigMap = "default", "kube-root-ca.crt"

var errNotEmpty = errors.New("the namespace still has objects")

func (s *Set) syncNamespace(ctx context.Context, name cache.ObjectName) error {
	namespace, err := s.client.CoreV1().Namespaces().Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if namespace.DeletionTimestamp == nil {
		return errors.Join(s.addDefaultAccount(ctx, name.Name), s.addRootCA(ctx, name.Name))
	}
	if !slices.Contains(namespace.Spec.Finalizers, corev1.FinalizerKubernetes) {
		return nil
	}
	if err := s.empty(ctx, name.Name); err != nil {
		return err
	}
	namespace.Spec.Finalizers = without(namespace.Spec.Finalizers, corev1.FinalizerKubernetes)
	_, err = s.client.CoreV1().Namespaces().Finalize(ctx, namespace, metav1.UpdateOptions{})
	return err
}

// addDefaultAccount lets the ServiceAccount admission plugin admit a pod that names no account.
func (s *Set) addDefaultAccount(ctx context.Context, namespace string) error {
	accounts := s.client.CoreV1().ServiceAccounts(namespace)
	if _, err := accounts.Get(ctx, defaultAccount, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: defaultAccount}}
	_, err := accounts.Create(ctx, account, metav1.CreateOptions{})
	return err
}

// addRootCA matters to a policy whose parameters are all the ConfigMaps of a namespace.
func (s *Set) addRootCA(ctx context.Context, namespace string) error {
	configMaps := s.client.CoreV1().ConfigMaps(namespace)
	if _, err := configMaps.Get(ctx, rootCAConfigMap, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	rootCA := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: rootCAConfigMap}, Data: map[string]string{"ca.crt": s.rootCA},
	}
	_, err := configMaps.Create(ctx, rootCA, metav1.CreateOptions{})
	return err
}

// empty deletes every object in a namespace. It succeeds once it finds none.
func (s *Set) empty(ctx context.Context, namespace string) error {
	// An aggregated API cannot answer here, so it holds no objects.
	lists, err := discovery.ServerPreferredNamespacedResources(s.client.Discovery())
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return err
	}
	deletable := discovery.SupportsAllVerbs{Verbs: []string{"list", "deletecollection"}}
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(deletable, lists))
	if err != nil {
		return err
	}
	var problems []error
	for resource := range resources {
		problems = append(problems, ignoreNotFound(s.deleteAll(ctx, resource, namespace)))
	}
	return errors.Join(problems...)
}

func (s *Set) deleteAll(ctx context.Context, resource schema.GroupVersionResource, namespace string) error {
	objects := s.metadata.Resource(resource).Namespace(namespace)
	found, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil || len(found.Items) == 0 {
		return err
	}
	if err := objects.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		return err
	}
	return errNotEmpty // a finalizer may hold some, so look again
}

func without[T comparable](all []T, unwanted T) []T {
	return slices.DeleteFunc(all, func(one T) bool { return one == unwanted })
}
