// Package checkuserns says what would break if a user's workloads had hostUsers: false.
// docs/check-userns.md gives the method.
package checkuserns

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	ktypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/session"
)

// readerScale makes room for a whole fleet's manifests: 20,000 objects in 80 MiB.
const readerScale = 10

// Options are the flags of `haruspex check userns`.
type Options struct {
	Files, FromNamespaces []string
	Namespace             string
	// IDs is how many the kubelets give each pod.
	IDs int64
	Run bool
}

// Check is the user's workloads, and what their volumes are made of.
type Check struct {
	Options

	// source is set if the workloads were read from a foreign cluster, which is then the one to ask.
	source    *session.Session
	workloads []workload
	storage   storage
	// settings are the ConfigMaps and Secrets, by namespace. Only --run uses them.
	settings map[string]settings
	// filter is for what an API server, a kubelet or a runtime says of the workloads.
	filter *disclose.Filter
}

type workload struct {
	manifest.Object
	pod corev1.PodTemplateSpec
}

type settings struct {
	ConfigMaps []corev1.ConfigMap
	Secrets    []corev1.Secret
}

// Validate checks the flags alone.
func (o Options) Validate() error {
	switch {
	case (len(o.Files) == 0) == (len(o.FromNamespaces) == 0):
		return errors.New("give either -f or --from-namespace")
	case o.IDs < DefaultIDs || o.IDs%DefaultIDs != 0 || o.IDs > maxIDs:
		return fmt.Errorf("--ids-per-pod is %d; it must be a multiple of %d, up to %d", o.IDs, DefaultIDs, maxIDs)
	}
	for _, namespace := range append([]string{o.Namespace}, o.FromNamespaces...) {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("%q is not the name of a namespace", namespace)
		}
	}
	return nil
}

// Load reads the files. Every error is a fault of the input.
func Load(options Options, stdin io.Reader) (*Check, error) {
	objects, err := (&manifest.Reader{Stdin: stdin, Scale: readerScale}).Read(options.Files)
	if err != nil {
		return nil, err
	}
	return newCheck(options, objects)
}

func newCheck(options Options, objects []manifest.Object) (*Check, error) {
	c := &Check{Options: options, storage: newStorage(), settings: map[string]settings{}}
	uids, read := map[ktypes.UID]bool{}, map[string]manifest.Object{}
	for _, object := range objects {
		if _, isWorkload := podPath(object); isWorkload && object.GetUID() != "" {
			uids[object.GetUID()] = true
		}
	}
	for _, object := range objects {
		if kind := object.GetKind(); kind != "PersistentVolume" && kind != "StorageClass" {
			object.SetNamespace(cmp.Or(object.GetNamespace(), options.Namespace))
		}
		if earlier, again := read[object.Title()]; again && reflect.DeepEqual(earlier.Object, object.Object) {
			continue
		}
		read[object.Title()] = object
		owner := metav1.GetControllerOf(object)
		var err error
		switch path, isWorkload := podPath(object); {
		case owner != nil && uids[owner.UID] && isWorkload: // its controller's template stands for it
		case isWorkload:
			err = c.addWorkload(object, path)
		default:
			err = cmp.Or(c.storage.add(object), c.addSetting(object))
		}
		if err != nil {
			return nil, object.Errorf("%w", err)
		}
	}
	for _, namespace := range options.FromNamespaces { // a misspelt one lists as an empty one does
		if !slices.ContainsFunc(c.workloads, func(w workload) bool { return w.GetNamespace() == namespace }) {
			return nil, fmt.Errorf("--from-namespace %s: there is no pod or workload", namespace)
		}
	}
	c.filter = disclose.NewFilter(objects, plantedDevice)
	switch {
	case len(c.workloads) == 0:
		return nil, errors.New("there is no pod or workload")
	case options.Run && len(c.workloads) > maxStarted:
		return nil, fmt.Errorf("there are %d workloads, and --run starts at most %d", len(c.workloads), maxStarted)
	}
	return c, nil
}

// podPath takes in any other kind that keeps its pod where a Deployment does.
func podPath(object manifest.Object) (path []string, isWorkload bool) {
	if path, isWorkload = object.PodPath(); isWorkload {
		return path, true
	}
	_, isWorkload, _ = unstructured.NestedFieldNoCopy(object.Object, "spec", "template", "spec", "containers")
	return []string{"spec", "template"}, isWorkload
}

func as[T any](fields map[string]any) (typed T, err error) {
	err = kruntime.DefaultUnstructuredConverter.FromUnstructured(fields, &typed)
	return typed, err
}

func (c *Check) addWorkload(object manifest.Object, path []string) error {
	fields, _, err := unstructured.NestedMap(object.Object, path...)
	template, typeErr := as[corev1.PodTemplateSpec](fields)
	if err := cmp.Or(err, typeErr); err != nil {
		return err
	}
	if len(template.Spec.Containers) == 0 {
		return fmt.Errorf("%s has no container", strings.Join(append(path, "spec"), "."))
	}
	// A StatefulSet gives its pods a volume for each of these.
	claims, _, _ := unstructured.NestedSlice(object.Object, "spec", "volumeClaimTemplates")
	for _, item := range claims {
		fields, _ := item.(map[string]any)
		claim, err := as[corev1.PersistentVolumeClaim](fields)
		if err != nil {
			return err
		}
		replaced := func(v corev1.Volume) bool { return v.Name == claim.Name }
		template.Spec.Volumes = append(slices.DeleteFunc(template.Spec.Volumes, replaced),
			corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{
				VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: claim.Spec},
			}}})
	}
	c.workloads = append(c.workloads, workload{object, template})
	return nil
}

func (c *Check) addSetting(object manifest.Object) error {
	own := c.settings[object.GetNamespace()]
	switch object.GetKind() {
	case "ConfigMap":
		typed, err := as[corev1.ConfigMap](object.Object)
		own.ConfigMaps = append(own.ConfigMaps, typed)
		c.settings[object.GetNamespace()] = own
		return err
	case "Secret":
		typed, err := as[corev1.Secret](object.Object)
		own.Secrets = append(own.Secrets, typed)
		c.settings[object.GetNamespace()] = own
		return err
	}
	return nil
}
