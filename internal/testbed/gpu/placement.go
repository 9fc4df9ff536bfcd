package gpu

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ktypes "k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/protocol/hami"
)

const (
	decidesWithin = 20 * time.Second
	// stays is how long a refusal must last. A scheduler's view may lag behind a pod that has just left.
	stays = time.Second
)

// Refusal is a warning about a pod that has no node.
type Refusal struct {
	Reason string `json:"reason"`
	// Message has only the phrases of knownCauses. The rest may quote taints, or anything that an extender says.
	Message string `json:"message"`
}

var knownCauses = regexp.MustCompile(`\bInsufficient (cpu|memory|nvidia\.com/[a-z.-]*[a-z])\b|Too many pods|` +
	`cannot allocate all claims|untolerated taint|` +
	`\bCard(Insufficient(Memory|Core)|NotHealth|TypeMismatch|UuidMismatch|TimeSlicingExhausted|Cordoned|` +
	`ComputeUnitsExhausted)\b|\b(ExclusiveDeviceAllocateConflict|ResourceQuotaNotFit)\b`)

func refusalsIn(events []corev1.Event) (refusals []Refusal) {
	for _, event := range events {
		if event.Reason == "FailedScheduling" || event.Reason == "FilteringFailed" {
			causes := knownCauses.FindAllString(event.Message, -1)
			refusals = append(refusals, Refusal{event.Reason, strings.Join(causes, ", ")})
		}
	}
	return refusals
}

// Placement is what the scheduler did with a pod. It is fit to be evidence.
type Placement struct {
	Scheduled bool      `json:"scheduled"`
	Refusals  []Refusal `json:"refusals,omitempty"`
}

// Cause recognises a refusal.
type Cause func(Refusal) bool

// Insufficient is the default scheduler's word that no node has enough of an extended resource.
func Insufficient(name string) Cause {
	pattern := regexp.MustCompile(`\bInsufficient ` + regexp.QuoteMeta(name) + `([,.]\s|[,.]?$)`)
	return func(r Refusal) bool { return r.Reason == "FailedScheduling" && pattern.MatchString(r.Message) }
}

// Unallocatable is its word that no device satisfies a ResourceClaim.
func Unallocatable(r Refusal) bool {
	return r.Reason == "FailedScheduling" && strings.Contains(r.Message, "cannot allocate all claims")
}

// IsFull is the cause that the card's provider gives for a share that does not fit.
func (c Card) IsFull(r Refusal) bool {
	switch c.Provider {
	case HAMi: // its extender writes an event of its own, and the scheduler may repeat the word
		return (r.Reason == "FilteringFailed" || r.Reason == "FailedScheduling") &&
			strings.Contains(r.Message, "CardInsufficientMemory")
	case Emulated:
		return Insufficient(hami.Memory)(r)
	default:
		return Unallocatable(r)
	}
}

// HeldFor reports whether the pod had no node, for that cause. Having none for another cause does not decide.
func (p Placement) HeldFor(cause Cause) (bool, error) {
	if !p.Scheduled && !slices.ContainsFunc(p.Refusals, cause) {
		return false, fmt.Errorf("the pod is Pending, but not for the expected cause: %v", p.Refusals)
	}
	return !p.Scheduled, nil
}

// Placement waits until the pod has a node, or has been kept from one for a cause.
func (t *Tenant) Placement(ctx context.Context, cause Cause) (p Placement) {
	var since time.Time
	lab.Within(ctx, decidesWithin, "watching the scheduler", func(ctx context.Context) (bool, error) {
		listOptions := metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.name=" + t.Name}
		events, err := t.bench.lab.Client.CoreV1().Events(t.Namespace).List(ctx, listOptions)
		p = Placement{Scheduled: t.Get(ctx).Spec.NodeName != "", Refusals: refusalsIn(events.Items)}
		if since.IsZero() && slices.ContainsFunc(p.Refusals, cause) {
			since = time.Now()
		}
		return p.Scheduled || !since.IsZero() && time.Since(since) > stays, err
	})
	return p
}

// toPromptScheduler is the need of IsPlacedSoon, on a route that can lead to HAMi.
var toPromptScheduler = need.Rights(need.To("patch", "pods"))

// IsPlacedSoon waits for a pod that was refused to get a node after all.
func (t *Tenant) IsPlacedSoon(ctx context.Context) bool {
	return lab.Within(ctx, decidesWithin, "watching the scheduler", func(ctx context.Context) (bool, error) {
		placed := t.Get(ctx).Spec.NodeName != ""
		if placed || t.bench.Provider != HAMi {
			return placed, nil
		}
		return false, t.promptScheduler(ctx)
	})
}

// promptScheduler has a pending pod tried again, by a label that changes once a second. When a pod leaves, the
// scheduler may ask HAMi before HAMi has freed that pod's share. It would then not ask again for five minutes.
func (t *Tenant) promptScheduler(ctx context.Context) error {
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {"haruspex.dev/retry": "%d"}}}`, time.Now().Unix())
	pods := t.bench.lab.Client.CoreV1().Pods(t.Namespace)
	_, err := pods.Patch(ctx, t.Name, ktypes.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
