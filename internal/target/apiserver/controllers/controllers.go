// Package controllers stands in for those parts of kube-controller-manager that admission depends on, or without
// which a deletion would never end. Nothing here makes pods.
package controllers

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

// A failed attempt is repeated after a delay that doubles between these two.
const firstRetry, slowestRetry = 10 * time.Millisecond, 2 * time.Second

// Set is the stand-ins for one API server.
type Set struct {
	client   kubernetes.Interface
	metadata metadata.Interface
	rootCA   string
}

// New builds the clients, and sends nothing.
func New(config *rest.Config) (*Set, error) {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	untyped, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Set{client: client, metadata: untyped, rootCA: string(config.CAData)}, nil
}

// CatchUp does the work for what a new API server starts with. It fails until the server has made its namespaces.
func (s *Set) CatchUp(ctx context.Context) error {
	for _, name := range []string{
		metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease,
	} {
		if err := s.syncNamespace(ctx, cache.ObjectName{Name: name}); err != nil {
			return err
		}
	}
	return s.aggregateRoles(ctx, cache.ObjectName{})
}

// Start follows changes in the background, until ctx ends or stop is called.
func (s *Set) Start(ctx context.Context) (stop func()) {
	// client-go would print to the terminal when a watch breaks.
	ctx, cancel := context.WithCancel(klog.NewContext(ctx, klog.Logger{}))
	core, rbac := s.client.CoreV1().RESTClient(), s.client.RbacV1().RESTClient()
	var running sync.WaitGroup
	for _, c := range []controller{
		{core, "namespaces", &corev1.Namespace{}, itself, s.syncNamespace},
		{core, "serviceaccounts", &corev1.ServiceAccount{}, itsNamespace, s.syncNamespace},
		{core, "resourcequotas", &corev1.ResourceQuota{}, itself, s.startQuota},
		{core, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}, itself, s.releaseClaim},
		{core, "persistentvolumes", &corev1.PersistentVolume{}, itself, s.releaseVolume},
		{core, "pods", &corev1.Pod{}, itself, s.finishPod},
		{rbac, "clusterroles", &rbacv1.ClusterRole{}, allAtOnce, s.aggregateRoles},
	} {
		running.Go(func() { c.run(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// controller calls sync whenever an object of one resource changes.
type controller struct {
	api      rest.Interface
	resource string
	example  runtime.Object
	// subject names what to sync when an object changes.
	subject func(changed cache.ObjectName) cache.ObjectName
	sync    func(ctx context.Context, subject cache.ObjectName) error
}

func itself(name cache.ObjectName) cache.ObjectName { return name }
func itsNamespace(name cache.ObjectName) cache.ObjectName {
	return cache.ObjectName{Name: name.Namespace}
}
func allAtOnce(cache.ObjectName) cache.ObjectName { return cache.ObjectName{} }

func (c controller) run(ctx context.Context) {
	queue := workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](firstRetry, slowestRetry))
	enqueue := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			queue.Add(c.subject(name))
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.api, c.resource, metav1.NamespaceAll, fields.Everything()),
		ObjectType:    c.example,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }, DeleteFunc: enqueue,
		},
	})
	go informer.RunWithContext(ctx)
	context.AfterFunc(ctx, queue.ShutDown)
	for {
		subject, stopped := queue.Get()
		if stopped {
			return
		}
		if err := ignoreNotFound(c.sync(ctx, subject)); err != nil {
			queue.AddRateLimited(subject)
		} else {
			queue.Forget(subject)
		}
		queue.Done(subject)
	}
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
