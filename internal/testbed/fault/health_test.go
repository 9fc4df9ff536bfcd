package fault

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ktypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/internal/session"
)

// mockCluster has a lease for the controller manager alone, and a kubelet that answers only on the node "own".
type mockCluster struct {
	nodes   []corev1.Node
	pods    []corev1.Pod
	renewed time.Time
	// justStarted is a kubelet that has not read its pods yet.
	justStarted bool
}

func (c *mockCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch answer := json.NewEncoder(w); r.URL.Path {
	case "/readyz", "/api/v1/nodes/own/proxy/healthz":
	case "/api/v1/nodes/own/proxy/pods":
		known := corev1.PodList{Items: c.pods}
		if c.justStarted {
			known.Items = nil
		}
		_ = answer.Encode(known)
	case "/api/v1/nodes":
		_ = answer.Encode(corev1.NodeList{Items: c.nodes})
	case "/api/v1/namespaces":
		applied := []metav1.ManagedFieldsEntry{{Manager: "haruspex", Operation: metav1.ManagedFieldsOperationApply}}
		addOn := corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "keda", ManagedFields: applied}}
		_ = answer.Encode(corev1.NamespaceList{Items: []corev1.Namespace{addOn}})
	case "/api/v1/pods":
		_ = answer.Encode(corev1.PodList{Items: c.pods})
	case "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager":
		spec := coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: c.renewed}}
		_ = answer.Encode(coordinationv1.Lease{Spec: spec})
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (c *mockCluster) noted(t *testing.T, s session.Session) *health {
	t.Helper()
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	h := &health{client: kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1}), session: s, node: "own"}
	NewWithT(t).Expect(h.note(t.Context())).To(Succeed())
	return h
}

const yes, no = corev1.ConditionTrue, corev1.ConditionFalse

func mockNode(name string, ready corev1.ConditionStatus) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}},
	}
}

func podOf(owner string, ready corev1.ConditionStatus) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: owner, Namespace: "shop", OwnerReferences: []metav1.OwnerReference{{UID: ktypes.UID(owner)}},
		},
		Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
	}
}

func TestOnlyWhatWorkedBeforeAFaultMustWorkAfterIt(t *testing.T) {
	g, now := NewWithT(t), metav1.Now()
	betweenCrashes := podOf("looping", yes)
	betweenCrashes.Status.ContainerStatuses = []corev1.ContainerStatus{{
		RestartCount: 7,
		LastTerminationState: corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{StartedAt: now, FinishedAt: now},
		},
	}}
	c := &mockCluster{
		nodes:   []corev1.Node{mockNode("own", yes), mockNode("other", yes), mockNode("dead", no)},
		pods:    []corev1.Pod{podOf("web", yes), podOf("web", yes), podOf("broken", no), betweenCrashes},
		renewed: now.Time,
	}
	h := c.noted(t, session.Session{Existing: &session.Existing{}})
	with := func(pods ...corev1.Pod) error {
		c.pods = pods
		return h.check(t.Context(), time.Time{})
	}
	g.Expect(with(podOf("web", yes), podOf("web", yes), podOf("broken", no), podOf("looping", no))).To(Succeed())
	g.Expect(with(podOf("web", yes), podOf("new", no))).To(Succeed(), "it was scaled down")
	g.Expect(with(podOf("web", yes), podOf("web", yes), podOf("web", no))).To(Succeed(), "it was scaled up")
	g.Expect(with(podOf("web", yes), podOf("web", no))).To(MatchError("the pod shop/web is not ready"))

	c.pods = nil
	g.Expect(h.check(t.Context(), now.Add(time.Second))).To(MatchError(ContainSubstring("has not renewed its lease")))
	c.nodes[1] = mockNode("other", no)
	g.Expect(with()).To(MatchError("the node other is not ready"))
}

func TestWhatTheRunReliesOnMustWorkBeforeAFault(t *testing.T) {
	g := NewWithT(t)
	check := func(c mockCluster, s session.Session) error { return c.noted(t, s).check(t.Context(), time.Time{}) }
	down := mockCluster{nodes: []corev1.Node{mockNode("own", no)}}
	g.Expect(check(down, session.Session{Existing: &session.Existing{}})).To(MatchError("the node own is not ready"))

	broken, kept := mockCluster{pods: []corev1.Pod{podOf("broken", no)}}, session.Session{}
	g.Expect(check(broken, kept)).To(Succeed())
	g.Expect(check(broken, session.Session{Kind: session.Kind{Disposable: true}})).NotTo(Succeed())
	for _, namespace := range []string{metav1.NamespaceSystem, "keda"} {
		broken.pods[0].Namespace = namespace
		g.Expect(check(broken, kept)).NotTo(Succeed(), namespace)
	}
}

func TestAKubeletHasRecoveredOnlyOnceItKnowsItsPods(t *testing.T) {
	g := NewWithT(t)
	c := &mockCluster{nodes: []corev1.Node{mockNode("own", yes)}, pods: []corev1.Pod{podOf("web", yes)}}
	h := c.noted(t, session.Session{})
	g.Expect(h.checkNodes(t.Context())).To(Succeed())
	c.justStarted = true
	g.Expect(h.checkNodes(t.Context())).To(MatchError(ContainSubstring("does not know the pod web")))
}
