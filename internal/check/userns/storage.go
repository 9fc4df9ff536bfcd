package userns

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/storage/volume"

	"github.com/haruspex/haruspex/internal/manifest"
)

// storage follows a claim to what backs it. A name can have several objects, as when two overlays are checked
// together. All of them are then judged.
type storage struct {
	// claims is by NAMESPACE/NAME.
	claims map[string][]*corev1.PersistentVolumeClaim
	// ordinals has each N for which the input has or mentions a claim NAMESPACE/NAME-N, as a StatefulSet would name it.
	ordinals map[string][]int64
	// volumes is by name. reserved is by the claim in their claimRef, and available has the others by class.
	volumes, reserved, available map[string][]*corev1.PersistentVolume
	// classes has the default ones under defaultClass too.
	classes map[string][]*storagev1.StorageClass
	// matched remembers the results of matching, since most claims ask for the same.
	matched map[request][]backing
	// forbidden has the kinds that the user may not list.
	forbidden map[kindIn]bool
}

// kindIn has no namespace for a kind that has none, or for all namespaces.
type kindIn struct{ kind, namespace string }

// request is what a claim asks of a volume.
type request struct{ class, selector, accessModes, size string }

const (
	claimKind, volumeKind, classKind = "PersistentVolumeClaim", "PersistentVolume", "StorageClass"
	noProvisioner                    = "kubernetes.io/no-provisioner"
)

func newStorage() *storage {
	return &storage{
		claims:    map[string][]*corev1.PersistentVolumeClaim{},
		ordinals:  map[string][]int64{},
		volumes:   map[string][]*corev1.PersistentVolume{},
		reserved:  map[string][]*corev1.PersistentVolume{},
		available: map[string][]*corev1.PersistentVolume{},
		classes:   map[string][]*storagev1.StorageClass{},
		matched:   map[request][]backing{},
	}
}

func add[T any](index map[string][]T, key string, item T) { index[key] = append(index[key], item) }

func (s *storage) add(object manifest.Object) error {
	switch object.GroupVersionKind().GroupKind() {
	case schema.GroupKind{Kind: claimKind}:
		claim, err := convert[corev1.PersistentVolumeClaim](object.Object)
		key := path.Join(claim.Namespace, claim.Name)
		add(s.claims, key, &claim)
		s.addOrdinal(key)
		return err
	case schema.GroupKind{Kind: volumeKind}:
		pv, err := convert[corev1.PersistentVolume](object.Object)
		add(s.volumes, pv.Name, &pv)
		if claim := pv.Spec.ClaimRef; claim != nil {
			add(s.reserved, path.Join(claim.Namespace, claim.Name), &pv)
			s.addOrdinal(path.Join(claim.Namespace, claim.Name))
		} else {
			add(s.available, volume.GetPersistentVolumeClass(&pv), &pv)
		}
		return err
	case schema.GroupKind{Group: storagev1.GroupName, Kind: classKind}:
		class, err := convert[storagev1.StorageClass](object.Object)
		add(s.classes, class.Name, &class)
		if class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true" {
			add(s.classes, defaultClass, &class)
		}
		return err
	}
	return nil
}

func (s *storage) addOrdinal(claim string) {
	dash := strings.LastIndex(claim, "-")
	if ordinal, err := strconv.ParseInt(claim[dash+1:], 10, 64); dash >= 0 && err == nil {
		add(s.ordinals, claim[:dash], ordinal)
	}
}

// behind returns what backs a volume of a workload's pod. There are several if its replicas differ.
func (s *storage) behind(p podOf, v corev1.Volume) []backing {
	switch {
	case v.PersistentVolumeClaim != nil:
		key := path.Join(p.namespace, v.PersistentVolumeClaim.ClaimName)
		if len(s.claims[key]) == 0 {
			unseen := s.missing(kindIn{claimKind, p.namespace}, v.PersistentVolumeClaim.ClaimName)
			return []backing{{unseen: unseen, through: []name{{claimName, key}}}}
		}
		return s.behindAll(s.claims[key])
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		return s.behindTemplate(p, v.Name, v.Ephemeral.VolumeClaimTemplate)
	default:
		return []backing{inlineBacking(v.VolumeSource)}
	}
}

// behindTemplate prefers the claims that a StatefulSet already has, and the volumes that are reserved for it.
// They need not be what its template would give.
func (s *storage) behindTemplate(p podOf, volumeName string, template *corev1.PersistentVolumeClaimTemplate) []backing {
	claim := corev1.PersistentVolumeClaim{Spec: template.Spec}
	claim.Annotations = template.Annotations
	var backings []backing
	var replicasSeen int64
	prefix := volumeName + "-" + p.statefulSet
	for _, ordinal := range slices.Compact(slices.Sorted(slices.Values(s.ordinals[path.Join(p.namespace, prefix)]))) {
		replica := claim
		replica.Namespace, replica.Name = p.namespace, fmt.Sprint(prefix, "-", ordinal)
		if existing := s.claims[path.Join(replica.Namespace, replica.Name)]; len(existing) > 0 {
			backings = append(backings, s.behindAll(existing)...)
		} else {
			backings = append(backings, s.behindClaim(&replica)...)
		}
		if ordinal >= p.firstOrdinal && ordinal-p.firstOrdinal < max(1, p.replicas) {
			replicasSeen++
		}
	}
	if p.statefulSet != "" && replicasSeen >= max(1, p.replicas) {
		return backings
	}
	for _, b := range s.behindClaim(&claim) {
		if len(b.names()) == 0 { // it has no class, and --excuse needs a name
			b.through = []name{{claimName, path.Join(p.namespace, volumeName)}}
		}
		backings = append(backings, b)
	}
	return backings
}

func (s *storage) behindAll(claims []*corev1.PersistentVolumeClaim) (backings []backing) {
	for _, claim := range claims {
		backings = append(backings, s.behindClaim(claim)...)
	}
	return backings
}

func (s *storage) behindClaim(claim *corev1.PersistentVolumeClaim) []backing {
	class := defaultClass
	if volume.PersistentVolumeClaimHasClass(claim) {
		class = volume.GetPersistentVolumeClaimClass(claim)
	}
	key := path.Join(claim.Namespace, claim.Name)
	var backings []backing
	switch bound := claim.Spec.VolumeName; {
	case len(s.volumes[bound]) > 0 && bound != "":
		backings = backingsOf(s.volumes[bound])
	case bound != "" && claim.Annotations[volume.AnnStorageProvisioner] == "": // so its class did not make it
		backings = []backing{{unseen: s.missing(kindIn{kind: volumeKind}, bound)}}
	case len(s.reserved[key]) > 0 && key != "":
		backings = backingsOf(s.reserved[key])
	default:
		backings = s.offeredTo(claim, class)
	}
	for i := range backings {
		b := &backings[i]
		b.through = slices.Clone(b.through)
		if class != "" {
			b.through = append(b.through, name{storageClassName, class})
		}
		if key != "" {
			b.through = append(b.through, name{claimName, key})
		}
	}
	return backings
}

func backingsOf(volumes []*corev1.PersistentVolume) (backings []backing) {
	for _, pv := range volumes {
		b := persistentBacking(pv.Spec.PersistentVolumeSource)
		b.shared = isShared(pv.Spec.AccessModes)
		backings = append(backings, b)
	}
	return backings
}

func isShared(modes []corev1.PersistentVolumeAccessMode) bool {
	return slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany)
}

// offeredTo returns what an unbound claim can get: an available volume that matches, or a new one of its class.
func (s *storage) offeredTo(claim *corev1.PersistentVolumeClaim, className string) []backing {
	classes := s.classes[className]
	if len(classes) == 0 {
		// A class needs no object, if its volumes are made by hand.
		if offered := s.matching(claim, className); len(offered) > 0 {
			return agreed(offered)
		}
		return []backing{{unseen: s.missingClass(className)}}
	}
	var backings []backing
	for _, class := range classes {
		offered := s.matching(claim, class.Name)
		if class.Provisioner != noProvisioner {
			offered = append(offered,
				backing{driver: class.Provisioner, parameters: class.Parameters, shared: isShared(claim.Spec.AccessModes)})
		}
		if len(offered) == 0 {
			offered = []backing{{unseen: s.missing(kindIn{kind: volumeKind}, "of class "+class.Name)}}
		}
		for _, b := range agreed(offered) {
			b.through = []name{{storageClassName, class.Name}}
			backings = append(backings, b)
		}
	}
	return backings
}

// matching returns one backing for each sort of available volume that the claim could be bound to.
func (s *storage) matching(claim *corev1.PersistentVolumeClaim, class string) []backing {
	selector := labels.Everything()
	if claim.Spec.Selector != nil {
		var err error
		if selector, err = metav1.LabelSelectorAsSelector(claim.Spec.Selector); err != nil {
			return nil
		}
	}
	size := claim.Spec.Resources.Requests.Storage()
	asked := request{class, selector.String(), fmt.Sprint(claim.Spec.AccessModes), size.String()}
	if _, known := s.matched[asked]; !known {
		var matches []*corev1.PersistentVolume
		for _, pv := range s.available[class] {
			if selector.Matches(labels.Set(pv.Labels)) && volume.CheckAccessModes(claim, pv) &&
				pv.Spec.Capacity.Storage().Cmp(*size) >= 0 {
				matches = append(matches, pv)
			}
		}
		s.matched[asked] = slices.CompactFunc(backingsOf(matches), isAlike)
	}
	return slices.Clone(s.matched[asked])
}

func isAlike(a, b backing) bool {
	return slices.Equal(a.names(), b.names()) && a.judge(corev1.VolumeMount{}).Why == b.judge(corev1.VolumeMount{}).Why
}

// agreed returns what a claim could get if the choice makes no difference. If it does, the backing is unseen.
func agreed(offered []backing) []backing {
	first := offered[0].judge(corev1.VolumeMount{}).Effect
	for _, other := range offered[1:] {
		if other.judge(corev1.VolumeMount{}).Effect != first {
			return []backing{{unseen: "its claim can be bound to volumes of different types, and names none in volumeName"}}
		}
	}
	return offered
}

func (s *storage) missingClass(class string) string {
	switch {
	case class == "":
		return s.missing(kindIn{kind: volumeKind}, "for its claim")
	case class == defaultClass && !s.forbidden[kindIn{kind: classKind}]:
		return "its claim names no class, and the default StorageClass is not in the input"
	default:
		return s.missing(kindIn{kind: classKind}, class)
	}
}

func (s *storage) missing(of kindIn, which string) string {
	if s.forbidden[of] || s.forbidden[kindIn{kind: of.kind}] {
		return fmt.Sprintf("this user may not list the %s that would show its file system", of.kind)
	}
	return fmt.Sprintf("the %s %s is not in the input", of.kind, which)
}
