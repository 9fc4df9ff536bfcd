package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
)

// differences names the fields in which two pods' labels and specs differ, and gives none of their values.
func differences(a, b *corev1.Pod) []string {
	type compared struct {
		Labels map[string]string
		Spec   corev1.PodSpec
	}
	var found differingPaths
	cmp.Equal(compared{a.Labels, a.Spec}, compared{b.Labels, b.Spec}, cmpopts.EquateEmpty(), cmp.Reporter(&found))
	return slices.Compact(found.paths)
}

type differingPaths struct {
	current cmp.Path
	paths   []string
}

func (d *differingPaths) PushStep(step cmp.PathStep) { d.current = append(d.current, step) }
func (d *differingPaths) PopStep()                   { d.current = d.current[:len(d.current)-1] }

func (d *differingPaths) Report(result cmp.Result) {
	if result.Equal() {
		return
	}
	var path strings.Builder
	for _, step := range d.current {
		switch step.(type) {
		case cmp.StructField, cmp.MapIndex:
			fmt.Fprint(&path, step)
		}
	}
	d.paths = append(d.paths, strings.TrimPrefix(path.String(), "."))
}

// withoutInjected removes from a pod what the cluster adds anyway.
// plain is the same pod, admitted with nothing of ours.
func withoutInjected(result, plain, sent *corev1.Pod) *corev1.Pod {
	result = result.DeepCopy()
	maps.DeleteFunc(result.Labels, func(key, _ string) bool {
		_, inPlain := plain.Labels[key]
		_, inSent := sent.Labels[key]
		return inPlain && !inSent
	})
	spec, containerName := &result.Spec, func(c corev1.Container) string { return c.Name }
	spec.InitContainers = dropAdded(spec.InitContainers, plain.Spec.InitContainers, nil, containerName)
	spec.Containers = dropAdded(spec.Containers, plain.Spec.Containers, sent.Spec.Containers, containerName)
	spec.Volumes = dropAdded(spec.Volumes, plain.Spec.Volumes, nil, func(v corev1.Volume) string { return v.Name })
	// Whether an injector also fills in the sidecar depends on whether it runs before or after the step that adds it.
	usual := probeOf(plain)
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			c.Env = dropAdded(c.Env, usual.Env, probeOf(sent).Env, func(e corev1.EnvVar) string { return e.Name })
			c.VolumeMounts = dropAdded(c.VolumeMounts, usual.VolumeMounts, nil,
				func(m corev1.VolumeMount) string { return m.MountPath })
		}
	}
	return result
}

// dropAdded removes the items whose names are in plain and not in sent.
func dropAdded[T any](items, plain, sent []T, name func(T) string) []T {
	return slices.DeleteFunc(items, func(item T) bool {
		same := func(other T) bool { return name(other) == name(item) }
		return slices.ContainsFunc(plain, same) && !slices.ContainsFunc(sent, same)
	})
}

// filledInSidecar names the sidecar's fields that the cluster sets in containers, such as resources or envFrom.
func filledInSidecar(sent, plain *corev1.Pod) []string {
	var fields []string
	for _, path := range differences(sent, plain) {
		if rest, found := strings.CutPrefix(path, "Spec.Containers."); found {
			field, _, _ := strings.Cut(rest, ".")
			fields = append(fields, "Spec.InitContainers."+field)
		}
	}
	return fields
}

func isWithin(path, field string) bool { return path == field || strings.HasPrefix(path, field+".") }
