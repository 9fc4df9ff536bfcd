package checkpolicy

import (
	"context"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/testbed/mutation"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	requestWithin = 30 * time.Second
	// maxKeptName leaves room for an id within the shortest limit on names, a CronJob's 52 characters.
	maxKeptName = 44
	pollEvery   = 100 * time.Millisecond
	// readyWithin covers the 30 s for which the API server may not know a new kind.
	readyWithin = 90 * time.Second
)

// server is an API server that objects are sent through.
type server struct {
	typed   kubernetes.Interface
	objects dynamic.Interface
	kinds   meta.ResettableRESTMapper
	// ours is set for the cluster that Haruspex created, where no refusal is for want of rights.
	ours bool
}

func connect(config *rest.Config, ours bool) (*server, error) {
	config.Timeout, config.WarningHandler = timescale.Stretch(requestWithin), rest.NoWarnings{}
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	objects, err := dynamic.NewForConfig(config)
	kinds := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(typed.Discovery()))
	return &server{typed: typed, objects: objects, kinds: kinds, ours: ours}, err
}

func connectOurs(kubeconfig string) (*server, error) {
	config, err := session.Session{Kubeconfig: kubeconfig}.Config()
	if err != nil {
		return nil, err
	}
	return connect(config, true)
}

func connectOld(kubeconfig, contextName string) (*server, error) {
	readOnly := &session.Foreign{Kubeconfig: kubeconfig, Context: contextName, ReadOnly: true}
	config, err := session.Session{Foreign: readOnly}.Config()
	if err != nil {
		return nil, err
	}
	return connect(config, false)
}

// resource returns the object's client, and gives it the namespace that kubectl would.
func (s *server) resource(object *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	kind := object.GroupVersionKind()
	mapping, err := s.kinds.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		object.SetNamespace("")
	} else if object.GetNamespace() == "" {
		object.SetNamespace(metav1.NamespaceDefault)
	}
	return s.objects.Resource(mapping.Resource).Namespace(object.GetNamespace()), nil
}

// result is an object after admission, or else why it was refused.
type result struct {
	object  *unstructured.Unstructured
	refusal string
	// causes has a line for each policy that refused it.
	causes []string
	// renamed is set if an object of that name exists, so that the dry run went under another.
	renamed bool
}

// dryRun sends an object as the given field manager. An error means that the server did not judge it.
func (s *server) dryRun(ctx context.Context, object *unstructured.Unstructured, manager string) (result, error) {
	sent := asNew(object)
	resource, err := s.resource(sent)
	if err != nil {
		return result{}, err
	}
	options := metav1.CreateOptions{
		DryRun:          []string{metav1.DryRunAll},
		FieldManager:    manager,
		FieldValidation: metav1.FieldValidationStrict,
	}
	var admitted *unstructured.Unstructured
	var renamed bool
	name := sent.GetName()
	err = wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(readyWithin), true,
		func(ctx context.Context) (_ bool, err error) {
			admitted, err = resource.Create(ctx, sent, options)
			switch {
			case apierrors.IsAlreadyExists(err) && !renamed && name != "":
				renamed = true
				sent.SetName(name[:min(len(name), maxKeptName)] + session.NewID())
				admitted, err = resource.Create(ctx, sent, options)
			case apierrors.IsServiceUnavailable(err) && s.ours: // admission does not know a new kind yet
				return false, nil
			}
			return true, err
		})
	if s.isRefusal(err) && !renamed { // under its own name it got as far as storage
		return result{refusal: err.Error(), causes: mutation.Causes(err)}, nil
	} else if err != nil {
		return result{}, err
	}
	admitted, err = withoutChance(sent, admitted, name)
	return result{object: admitted, renamed: renamed}, err
}

func (s *server) isRefusal(err error) bool {
	return apierrors.IsBadRequest(err) || apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		mutation.DeniedByPolicy(err) ||
		apierrors.IsInternalError(err) && s.ours || // a patch that gives a field the wrong name or type
		apierrors.IsForbidden(err) && (s.ours || strings.HasPrefix(err.Error(), "admission webhook "))
}
