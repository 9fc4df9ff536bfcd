package userns

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	ktypes "k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
)

// experiment is the user's workloads, and what backs their volumes.
type experiment struct {
	workloads []workload
	storage   storage
	idsPerPod int64
	// source is set if the workloads were read from the user's own cluster, which then gets the dry runs.
	source *check.Cluster
	// startsPods is set by --run. Nothing else uses config, which is by namespace.
	startsPods bool
	config     map[string]configObjects
	// filter hides the workloads' values in messages from an API server, a kubelet or a runtime.
	filter *disclose.Filter
}

type workload struct {
	manifest.Object
	pod corev1.PodTemplateSpec
}

type configObjects struct {
	ConfigMaps []corev1.ConfigMap
	Secrets    []corev1.Secret
}

func (c *Check) newExperiment(objects []manifest.Object) (*experiment, error) {
	e := &experiment{storage: newStorage(), idsPerPod: c.IDsPerPod, startsPods: c.Run, config: map[string]configObjects{}}
	if err := e.addAll(objects, c.Namespace); err != nil {
		return nil, err
	}
	for _, namespace := range c.FromNamespaces { // a misspelt namespace looks like an empty one
		if !slices.ContainsFunc(e.workloads, func(w workload) bool { return w.GetNamespace() == namespace }) {
			return nil, fmt.Errorf("--from-namespace %s: there is no pod or workload", namespace)
		}
	}
	switch {
	case len(e.workloads) == 0:
		return nil, errors.New("there is no pod or workload")
	case c.Run && len(e.workloads) > maxStarted:
		return nil, fmt.Errorf("there are %d workloads, and --run starts at most %d", len(e.workloads), maxStarted)
	}
	e.filter = disclose.NewFilter(objects, plantedDevice)
	return e, nil
}

func (e *experiment) addAll(objects []manifest.Object, defaultNamespace string) error {
	workloadUIDs := map[ktypes.UID]bool{}
	for _, object := range objects {
		if _, isWorkload := podPath(object); isWorkload && object.GetUID() != "" {
			workloadUIDs[object.GetUID()] = true
		}
	}
	read := map[string]manifest.Object{}
	for _, object := range objects {
		if kind := object.GetKind(); kind != "PersistentVolume" && kind != "StorageClass" {
			object.SetNamespace(cmp.Or(object.GetNamespace(), defaultNamespace))
		}
		if earlier, repeated := read[object.Title()]; repeated && reflect.DeepEqual(earlier.Object, object.Object) {
			continue
		}
		read[object.Title()] = object
		if err := e.add(object, workloadUIDs); err != nil {
			return object.Errorf("%w", err)
		}
	}
	return nil
}

func (e *experiment) add(object manifest.Object, workloadUIDs map[ktypes.UID]bool) error {
	path, isWorkload := podPath(object)
	owner := metav1.GetControllerOf(object)
	switch {
	case isWorkload && owner != nil && workloadUIDs[owner.UID]:
		return nil // its controller's template is checked instead
	case isWorkload:
		return e.addWorkload(object, path)
	case object.GetKind() == "ConfigMap" || object.GetKind() == "Secret":
		return e.addConfig(object)
	default:
		return e.storage.add(object)
	}
}

// podPath also accepts any other kind that keeps its pod where a Deployment does.
func podPath(object manifest.Object) (path []string, isWorkload bool) {
	if path, isWorkload = object.PodPath(); isWorkload {
		return path, true
	}
	_, isWorkload, _ = unstructured.NestedFieldNoCopy(object.Object, "spec", "template", "spec", "containers")
	return []string{"spec", "template"}, isWorkload
}

func convert[T any](fields map[string]any) (typed T, err error) {
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &typed)
	return typed, err
}

func (e *experiment) addWorkload(object manifest.Object, path []string) error {
	fields, _, err := unstructured.NestedMap(object.Object, path...)
	if err != nil {
		return err
	}
	template, err := convert[corev1.PodTemplateSpec](fields)
	if err != nil {
		return err
	}
	if len(template.Spec.Containers) == 0 {
		return fmt.Errorf("%s has no container", strings.Join(append(path, "spec"), "."))
	}
	// A StatefulSet gives its pods a volume for each of these.
	claims, _, _ := unstructured.NestedSlice(object.Object, "spec", "volumeClaimTemplates")
	for _, item := range claims {
		fields, _ := item.(map[string]any)
		claim, err := convert[corev1.PersistentVolumeClaim](fields)
		if err != nil {
			return err
		}
		replaced := func(v corev1.Volume) bool { return v.Name == claim.Name }
		template.Spec.Volumes = append(slices.DeleteFunc(template.Spec.Volumes, replaced),
			corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{
				VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: claim.Spec},
			}}})
	}
	e.workloads = append(e.workloads, workload{object, template})
	return nil
}

func (e *experiment) addConfig(object manifest.Object) error {
	config := e.config[object.GetNamespace()]
	if object.GetKind() == "Secret" {
		secret, err := convert[corev1.Secret](object.Object)
		if err != nil {
			return err
		}
		config.Secrets = append(config.Secrets, secret)
	} else {
		configMap, err := convert[corev1.ConfigMap](object.Object)
		if err != nil {
			return err
		}
		config.ConfigMaps = append(config.ConfigMaps, configMap)
	}
	e.config[object.GetNamespace()] = config
	return nil
}
