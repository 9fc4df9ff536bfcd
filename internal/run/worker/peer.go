package worker

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/test/e2e/framework"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/existing"
)

// newPeerLab returns a lab on the peer cluster. Its namespace has the same name as the claim's own,
// since that is what makes it the same namespace to a cluster set.
func newPeerLab(ctx context.Context, s session.Session, namespace string) *lab.Lab {
	peer := s.OnPeer()
	config, err := peer.Config()
	lab.Check(err, "reading the peer cluster's kubeconfig")
	f := &framework.Framework{
		ClientSet:     kubernetes.NewForConfigOrDie(config),
		DynamicClient: dynamic.NewForConfigOrDie(config),
		Namespace:     &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
	}
	f.SetClientConfig(config)
	if peer.SharedNamespace() == "" {
		lab.Check(makePeerNamespace(ctx, f.ClientSet, peer, namespace), "creating a namespace on the peer cluster")
	}
	return lab.New(f, peer, chooseNode(ctx, f, peer))
}

func makePeerNamespace(ctx context.Context, client kubernetes.Interface, peer session.Session, name string) error {
	var creation error
	lab.Undo(func(ctx context.Context) {
		if apierrors.IsAlreadyExists(creation) { // it is not the run's
			return
		}
		if err := client.CoreV1().Namespaces().Delete(ctx, name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			lab.Check(err, "deleting the namespace on the peer cluster")
		}
	})
	if peer.Existing != nil {
		_, creation = existing.MakeNamespace(ctx, client, peer, name, nil)
		return creation
	}
	meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{session.RunLabel: peer.RunID}}
	_, creation = client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: meta}, metav1.CreateOptions{})
	if creation != nil {
		return creation
	}
	return framework.WaitForDefaultServiceAccountInNamespace(ctx, client, name)
}
