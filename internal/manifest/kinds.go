package manifest

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// builtInKinds are those of the Kubernetes release that Haruspex was compiled with.
type builtInKinds struct {
	scheme *runtime.Scheme
	// all has the stable versions first.
	all    []schema.GroupVersionKind
	byName map[string][]schema.GroupVersionKind
}

var builtIn = sync.OnceValue(func() *builtInKinds {
	b := &builtInKinds{scheme: runtime.NewScheme(), byName: map[string][]schema.GroupVersionKind{}}
	utilruntime.Must(scheme.AddToScheme(b.scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(b.scheme))
	var prereleases []schema.GroupVersionKind
	inOrder := func(x, y schema.GroupVersionKind) int { return strings.Compare(x.String(), y.String()) }
	for _, kind := range slices.SortedFunc(maps.Keys(b.scheme.AllKnownTypes()), inOrder) {
		typed, _ := b.scheme.New(kind)
		if _, isObject := typed.(metav1.Object); !isObject { // a list, or the options of a request
			continue
		}
		if isPrerelease(kind.Version) {
			prereleases = append(prereleases, kind)
		} else {
			b.all = append(b.all, kind)
		}
	}
	b.all = append(b.all, prereleases...)
	for _, kind := range b.all {
		b.byName[kind.Kind] = append(b.byName[kind.Kind], kind)
	}
	return b
})

// find returns the kind in its most stable version.
func (b *builtInKinds) find(kind schema.GroupKind) (best schema.GroupVersionKind, found bool) {
	for _, candidate := range b.byName[kind.Kind] {
		if candidate.Group == kind.Group {
			return candidate, true
		}
	}
	return best, false
}

func (b *builtInKinds) has(kind schema.GroupKind) bool {
	_, found := b.find(kind)
	return found
}

var isPrerelease = regexp.MustCompile(`^v\d+(alpha|beta)\d+$`).MatchString

// checkKind refuses an apiVersion and kind that no cluster has. A check would pass over such an object.
func (o Object) checkKind() error {
	version, err := schema.ParseGroupVersion(o.GetAPIVersion())
	kind := version.WithKind(o.GetKind())
	switch {
	case err != nil:
		return fmt.Errorf("the apiVersion %.60q is not GROUP/VERSION", o.GetAPIVersion())
	case kind.Group == kustomizeGroup:
		return errors.New("is a kustomization; name it kustomization.yaml, or pipe in the output of `kustomize build`")
	case builtIn().scheme.Recognizes(kind):
		return nil
	case builtIn().scheme.IsGroupRegistered(kind.Group):
		return checkInBuiltInGroup(kind)
	default:
		return checkInOtherGroup(kind)
	}
}

// checkInBuiltInGroup allows for older and newer releases: alpha and beta versions come and go, and kinds graduate.
func checkInBuiltInGroup(kind schema.GroupVersionKind) error {
	prerelease := isPrerelease(kind.Version) && kind.Group != ""
	if known, found := builtIn().find(kind.GroupKind()); found {
		graduated := isPrerelease(known.Version) && kind.Version == "v1" && kind.Group != "extensions"
		if prerelease || graduated {
			return nil
		}
		return wrongVersion(kind, known)
	}
	if others := builtIn().byName[kind.Kind]; len(others) > 0 {
		return wrongVersion(kind, others[0])
	}
	mostEdits := 2
	if prerelease {
		mostEdits = 1 // ResourceClass once stood beside ResourceClaim
	}
	for edits := range mostEdits + 1 {
		for _, known := range builtIn().all {
			if known.Group == kind.Group && withinEdits(plainly(kind.Kind), plainly(known.Kind), edits) {
				return wrongKind(kind, known.Kind)
			}
		}
	}
	if prerelease {
		return nil
	}
	return fmt.Errorf("%.60s has no kind %.60q", kind.GroupVersion(), kind.Kind)
}

// checkInOtherGroup leaves alone a custom kind that shares its name with a built-in one, such as Knative's Service.
func checkInOtherGroup(kind schema.GroupVersionKind) error {
	// A CustomResourceDefinition's group must have a dot, and needs Kubernetes' approval to end in k8s.io.
	reserved := !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io")
	misplaced := isBuiltInWorkload(kind.Kind) && withoutPods.has(kind.GroupKind())
	for _, known := range builtIn().byName[kind.Kind] {
		if misplaced || reserved && !isPrerelease(known.Version) || withinEdits(plainly(kind.Group), known.Group, 2) {
			return wrongVersion(kind, known)
		}
	}
	known, isKnownGroup := customKinds()[kind.Group]
	for _, name := range known {
		if name != kind.Kind && plainly(name) == plainly(kind.Kind) { // we know only some of the group's kinds
			return wrongKind(kind, name)
		}
	}
	if isKnownGroup {
		return nil
	}
	for group, kinds := range customKinds() {
		if slices.Contains(kinds, kind.Kind) && withinEdits(plainly(kind.Group), group, 2) {
			return wrongVersion(kind, schema.GroupVersionKind{Group: group, Version: kind.Version})
		}
	}
	return nil
}

func isBuiltInWorkload(kind string) bool {
	return slices.ContainsFunc(builtIn().byName[kind], func(known schema.GroupVersionKind) bool {
		_, isWorkload := workloads[known.GroupKind()]
		return isWorkload
	})
}

// customKinds are those that the tables of podkinds.go name.
var customKinds = sync.OnceValue(func() kindsByGroup {
	all := maps.Clone(operators)
	for group, kinds := range withoutPods {
		all[group] = slices.Concat(all[group], kinds)
	}
	for workload := range workloads {
		if !builtIn().has(workload) {
			all[workload.Group] = append(slices.Clip(all[workload.Group]), workload.Kind)
		}
	}
	return all
})

func wrongVersion(kind, meant schema.GroupVersionKind) error {
	return fmt.Errorf("%.60s has no kind %.60q; its apiVersion must be %s",
		kind.GroupVersion(), kind.Kind, meant.GroupVersion())
}

func wrongKind(kind schema.GroupVersionKind, meant string) error {
	return fmt.Errorf("%.60s has no kind %.60q; it is written %s", kind.GroupVersion(), kind.Kind, meant)
}

// plainly drops the differences in how a word is typed.
func plainly(word string) string {
	return strings.ToLower(strings.Trim(norm.NFKC.String(word), " .,"))
}

// withinEdits says whether adding, dropping or changing so many letters turns a into b.
func withinEdits(a, b string, edits int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= edits
	}
	return edits > 0 &&
		(withinEdits(a[1:], b, edits-1) || withinEdits(a, b[1:], edits-1) || withinEdits(a[1:], b[1:], edits-1))
}

// toolGroups are those of files that are written like objects, and that only a tool or a component reads.
var toolGroups = []string{
	"audit.k8s.io", "backstage.io", "chainsaw.kyverno.io", "cli.kyverno.io", "eksctl.io", "k3d.io", "kpt.dev",
	"kubeadm.k8s.io", "kuttl.dev", "scorecard.operatorframework.io", "skaffold", "test.gatekeeper.sh",
}

// configuresTool is true of such as a kubeconfig, a skaffold.yaml or a kind cluster's configuration.
func (o Object) configuresTool() bool {
	if isBuiltInWorkload(o.GetKind()) {
		return false
	}
	group := o.groupKind().Group
	if slices.Contains(toolGroups, group) || o.GetAPIVersion() == builtInPlugins {
		return true
	}
	_, hasMetadata := o.Object["metadata"]
	_, hasSpec := o.Object["spec"]
	_, hasItems := o.Object["items"]
	if hasMetadata || hasSpec || hasItems || group == kustomizeGroup {
		return false
	}
	isKubeconfig := o.GetAPIVersion() == "v1" && o.GetKind() == "Config"
	return isKubeconfig || group != "" && !builtIn().scheme.IsGroupRegistered(group)
}
