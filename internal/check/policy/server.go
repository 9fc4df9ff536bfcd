package policy

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	// maxKeptName leaves room for an id within the shortest limit on names, a CronJob's 52 characters.
	maxKeptName = 44
	pollEvery   = 50 * time.Millisecond
	// readyWithin covers the 30 s for which the API server may not know a new kind.
	readyWithin  = 90 * time.Second
	fieldManager = "haruspex"
)

// server is an API server that objects are sent through.
type server struct {
	*check.Cluster
	// user sends the calls that policies act on. The user of the kubeconfig sends the rest.
	user authenticationv1.UserInfo
}

// call is one request. It is a dry run unless persists is set.
type call struct {
	verb   admissionv1.OperationType
	object *unstructured.Unstructured
	// An UPDATE is a patch of the object, or of its subresource. patchType defaults to a merge patch.
	subresource string
	patch       []byte
	patchType   types.PatchType
	// user is set if a controller sends it.
	user string
	// acting names the copies of policies that the request passes through. See gate.
	acting   []string
	persists bool
}

func creation(object *unstructured.Unstructured, user string) call {
	return call{verb: admissionv1.Create, object: asNew(object), user: user}
}

func (c call) under(acting ...string) call {
	c.acting = acting
	return c
}

// answer is what the server made of a call.
type answer struct {
	// object is the result. It is nil after a refusal or a deletion, and may be nil if nameTaken or absent is set.
	object   *unstructured.Unstructured
	refusal  *apierrors.StatusError
	warnings []string
	// nameTaken is set if a new object passed admission, and one of that name exists.
	nameTaken bool
	// absent is set if there is no such object or subresource.
	absent bool
}

// do sends a call. An error means that the server did not judge it.
func (s *server) do(ctx context.Context, c call) (answer, error) {
	mapping, err := s.mappingOf(c.object)
	if err != nil {
		return answer{}, err
	}
	var got answer
	var last error
	err = wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(readyWithin), true,
		func(ctx context.Context) (bool, error) {
			request, err := s.request(c, mapping)
			if err != nil {
				return false, err
			}
			result := request.Do(ctx)
			if last = result.Error(); !s.UsersOwn && isNotReady(last) {
				return false, nil
			}
			got, err = s.answerTo(c, result)
			return true, err
		})
	if wait.Interrupted(err) && last != nil {
		return answer{}, last
	}
	return got, err
}

func (s *server) mappingOf(object *unstructured.Unstructured) (*meta.RESTMapping, error) {
	kind := object.GroupVersionKind()
	return s.Kinds.RESTMapping(kind.GroupKind(), kind.Version)
}

// isNotReady is true while admission does not know a new kind, or has not yet listed the parameters.
func isNotReady(err error) bool {
	return apierrors.IsServiceUnavailable(err) || err != nil && strings.Contains(err.Error(), "` not yet synced to use")
}

// request does not use the dynamic client, which can neither impersonate nor return the warnings of one request.
func (s *server) request(c call, mapping *meta.RESTMapping) (*rest.Request, error) {
	client := s.Typed.CoreV1().RESTClient()
	var request *rest.Request
	switch c.verb {
	case admissionv1.Create:
		body, err := c.object.MarshalJSON()
		if err != nil {
			return nil, err
		}
		request = client.Post().SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	case admissionv1.Update:
		request = client.Patch(cmp.Or(c.patchType, types.MergePatchType)).Name(c.object.GetName()).Body(c.patch)
	default:
		request = client.Delete().Name(c.object.GetName()).
			Param("propagationPolicy", string(metav1.DeletePropagationBackground))
		if c.persists {
			request.Param("gracePeriodSeconds", "0")
		}
	}
	if c.verb != admissionv1.Delete {
		request.Param("fieldManager", fieldManager).Param("fieldValidation", metav1.FieldValidationStrict)
	}
	if !c.persists {
		request.Param("dryRun", metav1.DryRunAll)
	}
	resource, root := mapping.Resource, "/apis"
	if resource.Group == "" {
		root = "/api"
	}
	isNamespaced := mapping.Scope.Name() == meta.RESTScopeNameNamespace
	request.AbsPath(root, resource.Group, resource.Version).SetHeader("Accept", runtime.ContentTypeJSON).
		NamespaceIfScoped(cmp.Or(c.object.GetNamespace(), metav1.NamespaceDefault), isNamespaced).Resource(resource.Resource)
	if c.subresource != "" {
		request.SubResource(c.subresource)
	}
	if c.user != "" || len(c.acting) > 0 {
		request.SetHeader(authenticationv1.ImpersonateUserHeader, cmp.Or(c.user, s.user.Username))
		request.SetHeader(authenticationv1.ImpersonateUIDHeader, uidFor(c.acting))
		if c.user == "" {
			request.SetHeader(authenticationv1.ImpersonateGroupHeader, s.user.Groups...)
		}
	}
	return request, nil
}

func (s *server) answerTo(c call, result rest.Result) (answer, error) {
	var got answer
	for _, warning := range result.Warnings() {
		got.warnings = append(got.warnings, warning.Text)
	}
	err := result.Error()
	status, _ := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil && c.verb != admissionv1.Delete:
		body, _ := result.Raw()
		got.object = &unstructured.Unstructured{}
		return got, got.object.UnmarshalJSON(body)
	case err == nil:
	case apierrors.IsAlreadyExists(err):
		got.nameTaken = true
	case c.verb != admissionv1.Create && (apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err)):
		got.absent = true
	case s.isRefusal(err):
		got.refusal = status
	default:
		return got, err
	}
	return got, nil
}

// dryRun sends the creation of an object, and normalises the result.
// If the name is taken it tries another, since the server then returns no object.
func (s *server) dryRun(ctx context.Context, c call) (answer, error) {
	got, err := s.do(ctx, c)
	name := c.object.GetName()
	if err == nil && got.nameTaken && name != "" {
		c.object = renamed(c.object)
		var again answer
		again, err = s.do(ctx, c)
		got.object = again.object // it has passed under its own name, so a refusal now says nothing about it
	}
	if err == nil && got.object != nil {
		got.object, err = normalise(c.object, got.object, name)
	}
	return got, err
}
