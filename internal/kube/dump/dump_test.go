package dump

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

func runningPod(name string, containers ...corev1.Container) corev1.Pod {
	p := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}}
	p.Spec.Containers = containers
	for _, c := range containers {
		p.Status.ContainerStatuses = append(p.Status.ContainerStatuses,
			corev1.ContainerStatus{Name: c.Name, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}})
	}
	return p
}

// sourceWith serves the pods, one Secret, and the same log for every container.
func sourceWith(t *testing.T, log string, pods ...corev1.Pod) Source {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var reply runtime.Object
		switch {
		case strings.HasSuffix(r.URL.Path, "/log"):
			fmt.Fprintf(w, "%s says\n%s", r.URL.Query().Get("container"), log)
			return
		case strings.HasSuffix(r.URL.Path, "/pods"):
			selector, _ := labels.Parse(r.URL.Query().Get("labelSelector"))
			isOther := func(p corev1.Pod) bool { return !selector.Matches(labels.Set(p.Labels)) }
			reply = &corev1.PodList{Items: slices.DeleteFunc(slices.Clone(pods), isOther)}
		case strings.HasSuffix(r.URL.Path, "/events"):
			events := &corev1.EventList{}
			for _, p := range pods {
				events.Items = append(events.Items, corev1.Event{
					Type: corev1.EventTypeWarning, InvolvedObject: corev1.ObjectReference{Kind: "Pod", Name: p.Name},
				})
			}
			reply = events
		case strings.Contains(r.URL.Path, "/secrets/"):
			reply = &corev1.Secret{Data: map[string][]byte{"key": []byte("first-line\nsecond-line\n")}}
		}
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_ = scheme.Codecs.LegacyCodec(corev1.SchemeGroupVersion).Encode(reply, w)
	}))
	t.Cleanup(server.Close)
	trail := NewTrail()
	trail.AddNamespace("ns")
	return Source{
		Client: kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1}), Trail: trail, AgentNamespace: "ns",
		Images: []string{"ours"}, Made: func(string) bool { return true },
	}
}

func TestOnlyOurOwnContainersLogsAreKept(t *testing.T) {
	pod := runningPod("p",
		corev1.Container{Name: "probe", Image: "ours"}, corev1.Container{Name: "sent"}, corev1.Container{Name: "injected"})
	pod.Labels = map[string]string{"run": "one"}
	source := sourceWith(t, "", pod, runningPod("neighbour", corev1.Container{Name: "theirs", Image: "ours"}))
	source.Selector = "run=one"
	source.Trail.AddPod(new(runningPod("p", corev1.Container{Name: "sent"})), &pod)
	NewWithT(t).Expect(source.Collect(t.Context()).Text).To(And(
		ContainSubstring("probe says"), ContainSubstring("sent says"), ContainSubstring("Pod/p"),
		ContainSubstring("- injected: running"),
		Not(ContainSubstring("injected says")), Not(ContainSubstring("neighbour"))))
}

func TestALogLosesItsSecrets(t *testing.T) {
	g := NewWithT(t)
	secrets := []string{
		"injected-value", "second-line", "hunter2", "s3cr3t t3xt", "abcdefgh12345678", strings.Repeat("Q", 64),
	}
	log := fmt.Sprintf("%s\n%s\npassword=%s\n{\"api_key\": %q}\nBearer %s\n%s\nplain words\n",
		secrets[0], secrets[1], secrets[2], secrets[3], secrets[4], secrets[5])
	source := sourceWith(t, log, runningPod("p", corev1.Container{
		Name: "probe", Image: "ours", Env: []corev1.EnvVar{{Name: "INJECTED", Value: secrets[0]}},
		EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: "secret"},
		}}},
	}))
	g.Expect(source.Collect(t.Context()).Text).
		To(And(ContainSubstring("left out: the container uses a Secret"), Not(ContainSubstring("plain words"))))

	source.MayReadSecrets = true
	text := source.Collect(t.Context()).Text
	g.Expect(text).To(ContainSubstring("plain words"))
	for _, secret := range secrets {
		g.Expect(text).NotTo(ContainSubstring(secret))
	}
}

func TestADumpIsBoundedAndStartsWithTheTrouble(t *testing.T) {
	g := NewWithT(t)
	var pods []corev1.Pod
	for i := range 200 {
		pods = append(pods, runningPod(fmt.Sprint("p", i), corev1.Container{Name: "probe", Image: "ours"}))
	}
	pods[199].Status.ContainerStatuses[0].State = corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", Message: "its own last words"},
	}
	found := sourceWith(t, strings.Repeat("long ", 10000)+"\n", pods...).Collect(t.Context())
	g.Expect(found.Pods).To(Equal("the pod p199 ran out of memory in its container probe"))
	g.Expect(found.Text).To(And(
		HavePrefix("== Pods\nns/p199"), ContainSubstring("(170 more are left out)"), Not(ContainSubstring("last words"))))
	g.Expect(len(found.Text)).To(BeNumerically("<", 16<<10))
}

func TestOnlyAChangeToIsolationCountsAsOne(t *testing.T) {
	g := NewWithT(t)
	sent := runningPod("p", corev1.Container{Name: "probe", Image: "ours"})
	sent.Spec.HostUsers = new(false)
	stored := sent.DeepCopy()
	stored.Spec.SecurityContext = &corev1.PodSecurityContext{}
	stored.Spec.Containers = []corev1.Container{{Name: "sidecar"}, sent.Spec.Containers[0]}
	g.Expect(changedFields(&sent, stored)).To(BeEmpty())
	stored.Spec.HostUsers, stored.Spec.Containers[1].Image = nil, "another"
	g.Expect(changedFields(&sent, stored)).To(Equal([]string{"hostUsers", "image"}))
}
