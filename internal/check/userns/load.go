package userns

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
)

// experiment is the user's workloads, and what backs their volumes.
type experiment struct {
	workloads []*workload
	storage   *storage
	devices   deviceClasses
	idsPerPod int64
	excuses   excuses
	// live is set if the workloads were read from a cluster.
	live bool
	// unread is what may have workloads, and was not read.
	unread []assessment
	// source is set if that is the user's own cluster, which then gets the dry runs.
	source *check.Cluster
	// startsPods is set by --run. Nothing else uses config, which is by namespace.
	startsPods bool
	config     map[string]configObjects
	// filter hides the workloads' values in messages from an API server, a kubelet or a runtime.
	filter *disclose.Filter
}

type configObjects struct {
	ConfigMaps []corev1.ConfigMap
	Secrets    []corev1.Secret
}

var (
	errNoWorkload = errors.New("there is no pod or workload")
	// errNothingJudged is for input that is valid, and still cannot pass.
	errNothingJudged = check.Unavailable(fmt.Errorf("%w, so nothing was judged", errNoWorkload))
)

func (c *Check) newExperiment(objects []manifest.Object) (*experiment, error) {
	excused, err := parseExcuses(c.Excuses)
	if err != nil {
		return nil, err
	}
	e := &experiment{
		storage: newStorage(), devices: deviceClasses{}, idsPerPod: c.IDsPerPod, excuses: excused,
		live: c.readsCluster(), startsPods: c.Run, config: map[string]configObjects{},
	}
	objects = distinct(objects, c.Namespace)
	for _, object := range objects {
		if err := e.add(object); err != nil {
			return nil, object.Errorf("%w", err)
		}
	}
	if e.workloads, err = findWorkloads(objects, c.ExcusedKinds, e.live); err != nil {
		return nil, err
	}
	if c.Run && len(e.workloads) > maxStarted {
		return nil, fmt.Errorf("there are %d workloads, and --run starts at most %d", len(e.workloads), maxStarted)
	}
	e.filter = disclose.NewFilter(objects, plantedDevice)
	return e, nil
}

// distinct gives the objects their namespace, and drops exact repeats.
func distinct(objects []manifest.Object, defaultNamespace string) (kept []manifest.Object) {
	read := map[string]manifest.Object{}
	for _, object := range objects {
		if !slices.Contains([]string{volumeKind, classKind}, object.GetKind()) {
			object.SetNamespace(cmp.Or(object.GetNamespace(), defaultNamespace))
		}
		if earlier, repeated := read[object.Title()]; !repeated || !reflect.DeepEqual(earlier.Object, object.Object) {
			read[object.Title()] = object
			kept = append(kept, object)
		}
	}
	return kept
}

func (e *experiment) add(object manifest.Object) error {
	e.devices.add(object)
	if kind := object.GetKind(); object.GetAPIVersion() == "v1" && (kind == "ConfigMap" || kind == "Secret") {
		return e.addConfig(object)
	}
	return e.storage.add(object)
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
