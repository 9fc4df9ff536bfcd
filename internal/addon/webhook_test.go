package addon

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
)

func TestOnlyAPodThatAsksIsChanged(t *testing.T) {
	g := NewWithT(t)
	after := func(annotations map[string]string) map[string]string {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "p", Namespace: "lab", Annotations: annotations},
			Status:     corev1.PodStatus{Phase: corev1.PodRunning},
		}
		pods := fake.NewClientset(pod).CoreV1().Pods("lab")
		refreshSecrets(t.Context(), pods, pod)
		changed, err := pods.Get(t.Context(), "p", metav1.GetOptions{})
		g.Expect(err).To(Succeed())
		return changed.Annotations
	}
	g.Expect(after(nil)).To(BeEmpty())
	g.Expect(after(map[string]string{refreshAnnotation: ""})).To(HaveKeyWithValue(refreshAnnotation, Not(BeEmpty())))
}

const createMouse = "POST /apis/example.com/v1/namespaces/lab/mice"

func unreachable(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "failed calling webhook", http.StatusInternalServerError)
}

func TestAWebhookIsAwaitedWithDryRuns(t *testing.T) {
	g := NewWithT(t)
	var dry atomic.Bool
	config := serve(t, map[string]http.HandlerFunc{
		"GET /apis/example.com/v1": answer(discovery),
		createMouse: onceThen(unreachable, func(w http.ResponseWriter, r *http.Request) {
			dry.Store(r.URL.Query().Get("dryRun") == metav1.DryRunAll)
			answer(mouse+"}")(w, r)
		}),
	})
	g.Expect(awaitWebhooks(t.Context(), config, mouse+"}")).To(Succeed())
	g.Expect(dry.Load()).To(BeTrue())
}

func TestTheDeadlineSaysHowTheWebhookFailed(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	config := serve(t, map[string]http.HandlerFunc{
		"GET /apis/example.com/v1": answer(discovery),
		createMouse: onceThen(unreachable, func(w http.ResponseWriter, r *http.Request) {
			cancel(errors.New("too late"))
			unreachable(w, r)
		}),
	})
	NewWithT(t).Expect(awaitWebhooks(ctx, config, mouse+"}")).
		To(MatchError(And(HavePrefix("too late: "), ContainSubstring("failed calling webhook"))))
}
