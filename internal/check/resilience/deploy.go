package resilience

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
)

// earlierRunGoesWithin is for a kept cluster, where the last check's pods may still be stopping.
const earlierRunGoesWithin = 3 * time.Minute

// deployer creates the user's objects under their own names and namespaces, because those are in their DNS names.
type deployer struct {
	*experiment
	run     check.Run
	cluster *check.Cluster
	workers []corev1.Node
	label   labels.Set
	// owner is a cluster-wide object. The sweep deletes it, and with it what is in a namespace such as default.
	owner metav1.OwnerReference
	// images has the names that the user's images have in the nodes.
	images map[string]string
}

func (e *experiment) deploy(ctx context.Context, run check.Run, cluster *check.Cluster) error {
	d := deployer{
		experiment: e, run: run, cluster: cluster,
		label: labels.Set{session.RunLabel: run.ID()}, images: map[string]string{},
	}
	nodes, err := cluster.Typed.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if d.workers = workersAmong(nodes.Items); len(d.workers) == 0 {
		return errors.New("no node of the cluster takes pods")
	}
	empty := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "haruspex-app-" + run.ID(), Labels: d.label}}
	role, err := cluster.Typed.RbacV1().ClusterRoles().Create(ctx, empty, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	d.owner = metav1.OwnerReference{
		APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole", Name: role.Name, UID: role.UID,
	}
	for _, o := range e.objects {
		if err := d.deployOne(ctx, o); err != nil {
			return o.Errorf("%w", e.filter.Error(err))
		}
	}
	service, err := cluster.Typed.CoreV1().Services(e.Namespace).Get(ctx, e.ServiceName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	e.aimAt(service)
	return nil
}

func (d deployer) deployOne(ctx context.Context, o manifest.Object) error {
	if err := d.create(ctx, bare("Namespace", "", o.GetNamespace())); err != nil {
		return err
	}
	if o.GetKind() == "Service" {
		adaptService(o)
	}
	if err := d.preparePods(ctx, o); err != nil {
		return err
	}
	err := d.create(ctx, o.Unstructured)
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return check.Invalid(err)
	}
	return err
}

func (d deployer) preparePods(ctx context.Context, o manifest.Object) error {
	template, err := templateOf(o)
	if template == nil {
		return err
	}
	spec := &template.Spec
	d.adaptStorage(o, spec)
	d.adaptPlacement(o, spec, d.workers)
	template.Labels, spec.ImagePullSecrets = labels.Merge(template.Labels, d.label), nil
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			d.adaptMemory(o, &containers[i].Resources)
			if err := d.loadImage(ctx, &containers[i]); err != nil {
				return err
			}
		}
	}
	account := cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")
	if err := d.create(ctx, bare("ServiceAccount", o.GetNamespace(), account)); err != nil {
		return err
	}
	return setTemplate(o, template)
}

// loadImage copies an image into the nodes, which reach no registry.
func (d deployer) loadImage(ctx context.Context, c *corev1.Container) (err error) {
	if d.images[c.Image] == "" {
		if d.images[c.Image], err = d.run.LoadImage(ctx, c.Image); err != nil {
			return fmt.Errorf("its image is missing: %w", err)
		}
	}
	c.Image, c.ImagePullPolicy = d.images[c.Image], corev1.PullNever
	return nil
}

func bare(kind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// create waits for an earlier run's object of that name to go. A namespace or an account may be there already.
func (d deployer) create(ctx context.Context, given *unstructured.Unstructured) error {
	object := given.DeepCopy()
	delete(object.Object, "status")
	delete(object.Object, "metadata") // an export has another cluster's ids and finalizers
	object.SetNamespace(given.GetNamespace())
	object.SetName(given.GetName())
	object.SetGenerateName(given.GetGenerateName())
	object.SetAnnotations(given.GetAnnotations())
	object.SetLabels(labels.Merge(given.GetLabels(), d.label))
	object.SetOwnerReferences([]metav1.OwnerReference{d.owner})
	resource, err := d.cluster.Resource(object)
	if err != nil {
		return err
	}
	mayExist := object.GetKind() == "Namespace" || object.GetKind() == "ServiceAccount"
	limit := timescale.Stretch(earlierRunGoesWithin)
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("the %s of another run is still there; see `haruspex cleanup`", object.GetKind()))
	defer cancel()
	err = wait.PollUntilContextCancel(ctx, pollEvery, true, func(ctx context.Context) (bool, error) {
		_, refusal := resource.Create(ctx, object, metav1.CreateOptions{})
		if !apierrors.IsAlreadyExists(refusal) {
			return true, refusal
		}
		existing, err := resource.Get(ctx, object.GetName(), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		if run := existing.GetLabels()[session.RunLabel]; run != "" && run != d.run.ID() {
			return false, nil
		}
		if mayExist {
			return true, nil
		}
		return false, refusal
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
