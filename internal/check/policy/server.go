package policy

import (
	"context"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/testbed/mutation"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	// maxKeptName leaves room for an id within the shortest limit on names, a CronJob's 52 characters.
	maxKeptName = 44
	pollEvery   = 100 * time.Millisecond
	// readyWithin covers the 30 s for which the API server may not know a new kind.
	readyWithin = 90 * time.Second
)

// server is an API server that objects are sent through.
type server struct{ *check.Cluster }

// result is an object after admission, or else why it was refused.
type result struct {
	object  *unstructured.Unstructured
	refusal string
	// causes has a line for each policy that refused it.
	causes []string
	// renamed is set if an object of that name exists, so the dry run used another name.
	renamed bool
}

// dryRun sends an object as the given field manager. An error means that the server did not judge it.
func (s *server) dryRun(ctx context.Context, object *unstructured.Unstructured, manager string) (result, error) {
	sent := asNew(object)
	resource, err := s.Resource(sent)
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
			case apierrors.IsServiceUnavailable(err) && !s.UsersOwn: // admission does not know a new kind yet
				return false, nil
			}
			return true, err
		})
	// A renamed object passed admission under its own name, so a refusal now says nothing about it.
	if s.isRefusal(err) && !renamed {
		return result{refusal: err.Error(), causes: mutation.Causes(err)}, nil
	}
	if err != nil {
		return result{}, err
	}
	admitted, err = normalise(sent, admitted, name)
	return result{object: admitted, renamed: renamed}, err
}

// isRefusal separates a verdict on the object from a failure to get one.
func (s *server) isRefusal(err error) bool {
	switch {
	case apierrors.IsBadRequest(err), apierrors.IsInvalid(err), apierrors.IsRequestEntityTooLargeError(err),
		mutation.DeniedByPolicy(err):
		return true
	case s.UsersOwn: // there, a 403 may be a missing permission, and a 500 an outage
		return apierrors.IsForbidden(err) && strings.HasPrefix(err.Error(), "admission webhook ")
	default: // a 500 comes from a patch that gives a field the wrong name or type
		return apierrors.IsForbidden(err) || apierrors.IsInternalError(err)
	}
}
