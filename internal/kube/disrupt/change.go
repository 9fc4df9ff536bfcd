package disrupt

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

const (
	fieldManager = "haruspex"
	// CordonedBy has the id of the run that cordoned a node, so that nobody else's cordon is lifted.
	CordonedBy = "haruspex.dev/cordoned-by"
	// RestartedAt is the annotation that `kubectl rollout restart` sets.
	RestartedAt = "kubectl.kubernetes.io/restartedAt"
)

// Change has one of its fields set. It is stored as JSON, for `cleanup`.
type Change struct {
	Cordon  *Cordon  `json:"cordon,omitempty"`
	Scale   *Scale   `json:"scale,omitempty"`
	Restart *Restart `json:"restart,omitempty"`
}

type reversible interface {
	fmt.Stringer
	apply(ctx context.Context, client kubernetes.Interface) error
	isInForce(ctx context.Context, client kubernetes.Interface) (bool, error)
	revert(ctx context.Context, client kubernetes.Interface) error
}

func (c Change) one() reversible {
	switch {
	case c.Cordon != nil:
		return c.Cordon
	case c.Scale != nil:
		return c.Scale
	case c.Restart != nil:
		return c.Restart
	default:
		return nil
	}
}

// Check refuses a stored change that this release does not know.
func (c Change) Check() error {
	if c.one() == nil {
		return errors.New("it has no change that this release knows")
	}
	return nil
}

func (c Change) String() string { return c.one().String() }

// Make makes the change.
func (c Change) Make(ctx context.Context, client kubernetes.Interface) error {
	return c.one().apply(ctx, client)
}

// IsInForce is false if the change was never made, is over, or has been overwritten by somebody else.
func (c Change) IsInForce(ctx context.Context, client kubernetes.Interface) (bool, error) {
	inForce, err := c.one().isInForce(ctx, client)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return inForce, err
}

// Undo does nothing unless the change is in force, so it is safe to repeat.
func (c Change) Undo(ctx context.Context, client kubernetes.Interface) error {
	inForce, err := c.IsInForce(ctx, client)
	if err != nil || !inForce {
		return err
	}
	return c.one().revert(ctx, client)
}

// Cordon keeps new pods off a node. It leaves alone a node that is cordoned already.
type Cordon struct {
	Node  string `json:"node"`
	RunID string `json:"run"`
}

func (c *Cordon) String() string { return "the cordon of the node " + c.Node }

func (c *Cordon) apply(ctx context.Context, client kubernetes.Interface) error {
	node, err := client.CoreV1().Nodes().Get(ctx, c.Node, metav1.GetOptions{})
	if err != nil || node.Spec.Unschedulable {
		return err
	}
	return c.patch(ctx, client, CordonPatch(c.RunID))
}

func (c *Cordon) isInForce(ctx context.Context, client kubernetes.Interface) (bool, error) {
	node, err := client.CoreV1().Nodes().Get(ctx, c.Node, metav1.GetOptions{})
	return err == nil && node.Annotations[CordonedBy] == c.RunID, err
}

func (c *Cordon) revert(ctx context.Context, client kubernetes.Interface) error {
	return c.patch(ctx, client, UncordonPatch)
}

func (c *Cordon) patch(ctx context.Context, client kubernetes.Interface, patch string) error {
	_, err := client.CoreV1().Nodes().Patch(ctx, c.Node, types.MergePatchType, []byte(patch),
		metav1.PatchOptions{FieldManager: fieldManager})
	return err
}

// CordonPatch and UncordonPatch are all that a run may send to a node of the user's.
func CordonPatch(runID string) string {
	return fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}},"spec":{"unschedulable":true}}`, CordonedBy, runID)
}

// UncordonPatch undoes CordonPatch.
const UncordonPatch = `{"metadata":{"annotations":{"` + CordonedBy + `":null}},"spec":{"unschedulable":null}}`

// WorkloadPatch matches the patches of Scale and Restart, which are all that a run may send to the user's workload.
var WorkloadPatch = regexp.MustCompile(`^{"spec":{("replicas":\d+|` +
	`"template":{"metadata":{"annotations":{"` + RestartedAt + `":(null|"([^"\\]|\\.)*")}}})}}$`)

// Scale changes the number of replicas.
type Scale struct {
	Workload Workload `json:"workload"`
	From     int32    `json:"from"`
	To       int32    `json:"to"`
}

func (s *Scale) String() string {
	return fmt.Sprintf("the scale-down of %s from %d replicas to %d", s.Workload, s.From, s.To)
}

func (s *Scale) apply(ctx context.Context, client kubernetes.Interface) error {
	return s.set(ctx, client, s.To)
}

func (s *Scale) isInForce(ctx context.Context, client kubernetes.Interface) (bool, error) {
	state, err := s.Workload.Read(ctx, client)
	return err == nil && state.Spec.Replicas == s.To, err
}

func (s *Scale) revert(ctx context.Context, client kubernetes.Interface) error {
	return s.set(ctx, client, s.From)
}

func (s *Scale) set(ctx context.Context, client kubernetes.Interface, replicas int32) error {
	return s.Workload.patch(ctx, client, fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas), "scale")
}

// Restart starts a rollout. Only one that is unfinished is undone: to undo any other would restart every pod again.
type Restart struct {
	Workload Workload `json:"workload"`
	// From and To are values of RestartedAt. From is empty if there was none.
	From string `json:"from,omitempty"`
	To   string `json:"to"`
}

func (r *Restart) String() string { return "the unfinished restart of " + r.Workload.String() }

func (r *Restart) apply(ctx context.Context, client kubernetes.Interface) error {
	return r.set(ctx, client, r.To)
}

func (r *Restart) isInForce(ctx context.Context, client kubernetes.Interface) (bool, error) {
	state, err := r.Workload.Read(ctx, client)
	return err == nil && state.Spec.Template.Annotations[RestartedAt] == r.To && state.IsRollingOut(), err
}

func (r *Restart) revert(ctx context.Context, client kubernetes.Interface) error {
	return r.set(ctx, client, r.From)
}

func (r *Restart) set(ctx context.Context, client kubernetes.Interface, stamp string) error {
	value := "null"
	if stamp != "" {
		value = fmt.Sprintf("%q", stamp)
	}
	return r.Workload.patch(ctx, client,
		fmt.Sprintf(`{"spec":{"template":{"metadata":{"annotations":{%q:%s}}}}}`, RestartedAt, value))
}
