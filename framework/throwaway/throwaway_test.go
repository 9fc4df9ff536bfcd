package throwaway

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	fakediscovery "k8s.io/client-go/discovery/fake"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/session"
)

func TestASidecarsImageIsNotTakenForAComponents(t *testing.T) {
	client := fake.NewClientset(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: "etcd-node", Namespace: metav1.NamespaceSystem,
			Labels: map[string]string{"tier": "control-plane", "component": "etcd"},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "apm", Image: "apm"}, {Name: "etcd", Image: "etcd:3"},
		}},
	})
	NewWithT(t).Expect(findImages(t.Context(), client)).To(Equal(map[Component]string{Etcd: "etcd:3"}))
}

func TestAHiddenControlPlaneTakesUpstreamsImagesOnlyFromANamedRegistry(t *testing.T) {
	g, client := NewWithT(t), fake.NewClientset()
	client.Discovery().(*fakediscovery.FakeDiscovery).FakedServerVersion = &version.Info{GitVersion: "v1.36.3-gke.1200"}
	ctx := session.Session{}.In(t.Context())
	g.Expect(Images.Check(ctx, need.Cluster{Client: client})).
		To(HaveField("Supply", ContainSubstring("--control-plane-registry")))

	g.Expect(session.Settings.Set("control-plane-registry", "https://mirror.test")).NotTo(Succeed())
	g.Expect(session.Settings.Set("control-plane-registry", "mirror.test:5000/k8s/")).To(Succeed())
	t.Cleanup(func() { *registry = "" })
	g.Expect(Images.Check(ctx, need.Cluster{Client: client})).To(BeNil())
	g.Expect(findImages(ctx, client)).To(Equal(map[Component]string{
		Etcd:      "mirror.test:5000/k8s/etcd:" + images.EtcdTag,
		APIServer: "mirror.test:5000/k8s/kube-apiserver:v1.36.3",
		Scheduler: "mirror.test:5000/k8s/kube-scheduler:v1.36.3",
	}))
}
