package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/report/flows"
	"github.com/haruspex/haruspex/reports"
)

// world is what the input says about a cluster: who is there, and which policies apply.
type world struct {
	excuses    excuses
	podRanges  []netip.Prefix
	apiServers []netip.AddrPort
	// isCilium is set if the copy will be on a cluster with that pod network.
	isCilium bool

	namespaces []*namespace
	workloads  []*workload
	services   []*service
	policies   []*policy
	// endpoints are all that a flow can start or end at.
	endpoints []*endpoint
	// dns has the pods of cluster DNS.
	dns       []destination
	addresses *addressSpace
	// onlyNamespaces are those of --from-namespace.
	onlyNamespaces []string
	isLive         bool
	// unjudged are the objects whose pods' labels only their controllers know.
	unjudged []manifest.Object
	// onlyFromSubjects is set by --as.
	onlyFromSubjects bool
	// usesDefaultPolicy is set if a SandboxTemplate has the default policy of its controller.
	usesDefaultPolicy bool

	gaps  []gap
	notes []string
}

// namespace is a namespace as selectors see it.
type namespace struct {
	// title is its name, unless it is made up.
	title  string
	labels labels.Set
	// isKnown is false if the input has no Namespace object for it. It may then have any other labels.
	isKnown bool
}

// endpoint is a group of pods or of addresses that no rule tells apart.
type endpoint struct {
	name string
	kind flows.Kind
	// Either pods or addresses is set.
	pods      *podTraits
	addresses *addressClass
	// workload is set if the pods are the user's.
	workload *workload
	// group is set for other pods.
	group flows.Group
	// served are the ports that it is known to listen on.
	served flows.Ports
	// policies are those that select it.
	policies []*policy
}

// podTraits is all that a policy can see of a pod.
type podTraits struct {
	namespace *namespace
	labels    labels.Set
	ports     []corev1.ContainerPort
}

// destination is an endpoint, and the ports of it that are meant.
type destination struct {
	*endpoint
	ports flows.Ports
}

// isSubject reports whether it is one of the workloads that the check is about.
func (e *endpoint) isSubject() bool { return e.workload != nil && e.workload.isSubject }

// object is what a result about the endpoint is filed under.
func (e *endpoint) object() reports.Object {
	object := reports.Object{}
	if e.workload != nil {
		object = e.workload.Object
	}
	object.Name = flows.Brief(e.name)
	return object
}

func (w *world) endpointsWhere(wanted func(*endpoint) bool) (found []*endpoint) {
	for _, e := range w.endpoints {
		if wanted(e) {
			found = append(found, e)
		}
	}
	return found
}

func (w *world) findNamespace(title string) *namespace {
	if at := slices.IndexFunc(w.namespaces, func(n *namespace) bool { return n.title == title }); at >= 0 {
		return w.namespaces[at]
	}
	return nil
}

// namespace returns the one with that name, which need not be in the input.
func (w *world) namespace(name string) *namespace {
	if found := w.findNamespace(name); found != nil {
		return found
	}
	w.namespaces = append(w.namespaces, &namespace{title: name, labels: labels.Set{corev1.LabelMetadataName: name}})
	return w.namespaces[len(w.namespaces)-1]
}

// load takes in the objects. The endpoints so far are the workloads and cluster DNS.
func (w *world) load(s source) error {
	w.gaps, w.onlyFromSubjects = s.gaps, s.as != ""
	w.onlyNamespaces, w.isLive = s.namespaces, s.isLive
	objects, err := withoutRepeats(s.objects)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := w.add(object); err != nil {
			return object.Errorf("%w", err)
		}
	}
	for _, object := range objects {
		if w.isCilium && isCiliumPolicy(object) {
			if err := w.addCiliumPolicy(object); err != nil {
				return object.Errorf("%w", err)
			}
		}
	}
	if w.unjudged, err = w.addWorkloads(objects, s); err != nil {
		return err
	}
	if err := w.chooseSubjects(s); err != nil {
		return err
	}
	w.addWorkloadEndpoints()
	for _, service := range w.services {
		service.findBackends(w)
	}
	w.findDNS()
	w.keepOnly(s.namespaces)
	if len(w.endpointsWhere((*endpoint).isSubject)) == 0 {
		return errors.New("every workload has hostNetwork: true, and network policies do not apply to such pods")
	}
	return nil
}

// withoutRepeats drops an object that was read twice, and refuses two versions of one that decides a flow.
func withoutRepeats(objects []manifest.Object) (distinct []manifest.Object, _ error) {
	read := map[string]manifest.Object{}
	for _, object := range objects {
		identity := object.GroupVersionKind().Group + " " + object.Title()
		earlier, repeated := read[identity]
		if repeated && reflect.DeepEqual(earlier.Object, object.Object) {
			continue
		}
		decides := slices.Contains([]string{"Namespace", "Service", "SandboxTemplate"}, object.GetKind())
		if repeated && object.GetName() != "" && (decides || isPolicyKind(object.GetKind())) {
			return nil, object.Errorf("it is also at %s, and differs", earlier.Source)
		}
		read[identity], distinct = object, append(distinct, object)
	}
	return distinct, nil
}

// add takes in an object that is not a workload.
func (w *world) add(object manifest.Object) error {
	switch kind := object.GroupVersionKind(); {
	case kind == corev1.SchemeGroupVersion.WithKind("Namespace"):
		n := w.namespace(object.GetName())
		n.labels, n.isKnown = labels.Merge(object.GetLabels(), n.labels), true
		_, err := labels.ValidatedSelectorFromSet(n.labels)
		return err
	case kind == corev1.SchemeGroupVersion.WithKind("Service"):
		return w.addService(object)
	case kind == discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice"):
		return w.addEndpointSlice(object)
	case kind == networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"):
		return w.addNetworkPolicy(object)
	case isPolicyKind(kind.Kind) && (!w.isCilium || !isCiliumPolicy(object)):
		why := fmt.Sprintf("a policy of %s cannot be tried, so the matrix is that of the other policies", kind.GroupVersion())
		w.gaps = append(w.gaps, w.excuses.gapOfKind(object, policyType, why).thatMayDecide())
	}
	return nil
}

func decode[T any](object manifest.Object) (typed T, err error) {
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed)
	return typed, err
}

// keepOnly drops what was read from other namespaces, apart from cluster DNS and the policies that select it.
func (w *world) keepOnly(namespaces []string) {
	if len(namespaces) == 0 {
		return
	}
	isElsewhere := func(namespace string) bool { return namespace != "" && !slices.Contains(namespaces, namespace) }
	if first := w.dns[0]; first.workload != nil && isElsewhere(first.workload.namespace) {
		w.setDNS(first.pods, first.ports)
	}
	w.workloads = slices.DeleteFunc(w.workloads, func(k *workload) bool { return isElsewhere(k.namespace) })
	w.services = slices.DeleteFunc(w.services, func(s *service) bool { return isElsewhere(s.namespace) })
	w.endpoints = slices.DeleteFunc(w.endpoints, func(e *endpoint) bool {
		return e.workload != nil && isElsewhere(e.workload.namespace)
	})
	w.policies = slices.DeleteFunc(w.policies, func(p *policy) bool {
		p.isBackground = isElsewhere(p.namespace)
		return p.isBackground && !p.subject.matches(w.dns[0].endpoint).holds
	})
}
