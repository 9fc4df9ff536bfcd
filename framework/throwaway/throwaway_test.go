package throwaway

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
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
