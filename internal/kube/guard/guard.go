// Package guard keeps a run within what the user has allowed on a cluster that Haruspex did not create.
// It sits in the HTTP client, so it holds whatever a claim does or fails to declare.
package guard

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/internal/kube/disrupt"
)

// Rules are what one run may do. The zero value allows reads and dry runs, and nothing else.
type Rules struct {
	// Owns says whether a namespace is the run's to write in.
	// Shared is set if the user named it, so that it is not the run's to delete.
	Owns   func(namespace string) bool
	Shared bool
	// Label and RunID must be on every cluster-wide object.
	Label, RunID          string
	Intrusive, Disruptive bool
	// Creating is told of an object before it is sent, unless deleting a namespace of the run's would remove it.
	Creating func(resource schema.GroupVersionResource, namespace, name string) error
	// Workloads, if set, are the user's that may get faults. Nothing else may then be changed, but the pods that the
	// run has Made.
	Workloads []disrupt.Workload
	Made      func(name string) bool
}

// Apply puts the rules into every client that is made from config.
func (r Rules) Apply(config *rest.Config) error {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return err
	}
	config.ContentType = "application/json"
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return guard{r, strings.TrimSuffix(server.Path, "/"), next}
	})
	return nil
}

type guard struct {
	Rules
	// prefix is the path of a server that is behind a gateway.
	prefix string
	next   http.RoundTripper
}

var (
	parser = request.RequestInfoFactory{
		APIPrefixes:          sets.NewString("api", "apis"),
		GrouplessAPIPrefixes: sets.NewString("api"),
	}
	// streams open with a GET, and are no reads.
	streams = []string{"exec", "attach", "portforward"}
	// questions are groups whose objects are answered and not stored.
	questions = []string{"authorization.k8s.io", "authentication.k8s.io"}
)

func (g guard) RoundTrip(r *http.Request) (*http.Response, error) {
	inner := r.Clone(r.Context())
	inner.URL.Path = strings.TrimPrefix(r.URL.Path, g.prefix)
	info, err := parser.NewRequestInfo(inner)
	if err != nil {
		return nil, err
	}
	if entersPodByKubelet(info) {
		return nil, fmt.Errorf("refusing to %s %s: it enters a pod through its kubelet", r.Method, inner.URL.Path)
	}
	if r.Method == http.MethodGet && !slices.Contains(streams, info.Subresource) ||
		slices.Contains(questions, info.APIGroup) {
		return g.next.RoundTrip(r)
	}
	var body []byte
	sent := r.Clone(r.Context())
	if r.Body != nil {
		if body, err = io.ReadAll(r.Body); errors.Join(err, r.Body.Close()) != nil {
			return nil, errors.New("the request's body cannot be read")
		}
		sent.Body = io.NopCloser(bytes.NewReader(body))
	}
	dryRun := info.Verb == "create" && info.Subresource == "" && r.URL.Query().Get("dryRun") == metav1.DryRunAll
	if info.Verb == "patch" && strings.HasPrefix(r.Header.Get("Content-Type"), "application/apply-patch") {
		info.Verb = "create" // server-side apply makes an object that is not there
	}
	if err := g.admit(info, body, dryRun); err != nil {
		return nil, fmt.Errorf("refusing to %s %s: %w", r.Method, inner.URL.Path, err)
	}
	return g.next.RoundTrip(sent)
}

// entersPodByKubelet finds a request that looks like a read of a node, and can reach a pod of any namespace.
func entersPodByKubelet(info *request.RequestInfo) bool {
	if info.Resource != "nodes" || info.Subresource != "proxy" {
		return false
	}
	return slices.ContainsFunc(info.Parts[3:], func(part string) bool {
		return part == "run" || slices.Contains(streams, strings.ToLower(part))
	})
}

func (g guard) admit(info *request.RequestInfo, body []byte, dryRun bool) error {
	if g.Owns == nil {
		if !dryRun {
			return errors.New("this cluster gets dry runs only")
		}
		return nil
	}
	if len(g.Workloads) > 0 && !g.isOwnPod(info) {
		return g.admitFault(info, body)
	}
	object, err := decode(body)
	if err != nil {
		return err
	}
	if err := g.checkPlace(info, object, dryRun); err != nil {
		return err
	}
	if info.Verb == "deletecollection" && (g.Shared || info.Namespace == "") && !g.selectsRun(info.LabelSelector) {
		return errors.New("a collection that may hold others' objects is deleted only by the run's label")
	}
	if reason := object.privilege(); reason != "" && !g.Intrusive {
		return fmt.Errorf("a privileged pod (%s) takes --allow intrusive", reason)
	}
	if object.patchesPod() && !g.Intrusive {
		return errors.New("a JSON patch of a pod's spec takes --allow intrusive; use a strategic merge patch")
	}
	if info.APIGroup == "chaos-mesh.org" && !g.Disruptive {
		return errors.New("a fault takes --allow disruptive")
	}
	if info.Verb != "create" || info.Subresource != "" || dryRun || info.Namespace != "" && !g.Shared {
		return nil
	}
	resource := schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
	return g.Creating(resource, info.Namespace, object.Metadata.Name)
}

func (g guard) checkPlace(info *request.RequestInfo, object object, dryRun bool) error {
	stored := (info.Verb == "create" || info.Verb == "update") && !dryRun
	switch {
	case info.APIGroup == "" && info.Resource == "namespaces":
		if g.Shared || !g.Owns(cmp.Or(info.Name, object.Metadata.Name)) {
			return errors.New("that namespace is not the run's to make, change or delete")
		}
	case info.Namespace != "":
		if !g.Owns(info.Namespace) {
			return errors.New("it is outside the run's namespaces")
		}
	case !g.Intrusive:
		return errors.New("a cluster-wide object takes --allow intrusive")
	case stored && object.Metadata.Labels[g.Label] != g.RunID:
		return errors.New("a cluster-wide object must have the run's label")
	case info.Verb == "patch" && info.APIGroup == "admissionregistration.k8s.io":
		return errors.New("a patch could make it match other namespaces; send the whole object")
	case stored && info.APIGroup == "admissionregistration.k8s.io":
		reachesOthers := func(s *metav1.LabelSelector) bool { return !g.keepsToRun(s) }
		if slices.ContainsFunc(object.namespaceSelectors(info.Resource), reachesOthers) {
			return errors.New("it would match namespaces that are not the run's")
		}
	}
	return nil
}

func (g guard) selectsRun(selector string) bool {
	return slices.Contains(strings.Split(selector, ","), g.Label+"="+g.RunID)
}

func (g guard) keepsToRun(selector *metav1.LabelSelector) bool {
	return selector != nil && (g.Owns(selector.MatchLabels[corev1.LabelMetadataName]) && !g.Shared ||
		slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
			return r.Key == g.Label && r.Operator == metav1.LabelSelectorOpIn && slices.Equal(r.Values, []string{g.RunID})
		}))
}
