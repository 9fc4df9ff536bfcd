package addon

import (
	"context"

	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/cluster"
)

// AddRuntimeClass is the last step of an add-on that brings a runtime.
func AddRuntimeClass(ctx context.Context, c *cluster.Cluster, name, handler string) error {
	client, err := c.Client()
	if err != nil {
		return err
	}
	class := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Handler: handler}
	_, err = client.NodeV1().RuntimeClasses().Create(ctx, class, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
