package throwaway

import (
	"context"
	"errors"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/setting"
	"github.com/haruspex/haruspex/internal/images"
)

var registry = setting.Text("control-plane-registry", "",
	"throwaway API servers: where nodes pull kubeadm's images from (`HOST[/PATH]`), if the control plane has no pods",
	func(text string) error {
		if text != "" && images.CheckRegistry(text) != nil {
			return errors.New("it must be HOST[:PORT][/PATH], with no user or password")
		}
		return nil
	})

// Registry is the value of --control-plane-registry, or "".
func Registry() string { return *registry }

// Images is the need of every claim that uses this package.
var Images = need.Need{
	Name:   "control-plane-images",
	Root:   true,
	Rights: rights,
	Check: func(ctx context.Context, cluster need.Cluster) (*need.Missing, error) {
		// An API server would not fit a probe's limits.
		for _, needed := range []need.Need{need.RootPods, need.UnlimitedPods} {
			if missing, err := needed.Check(ctx, cluster); missing != nil || err != nil {
				return missing, err
			}
		}
		found, err := findImages(ctx, cluster.Client)
		if err != nil || len(found) == len(components) {
			return nil, err
		}
		return &need.Missing{
			Finding: "the control plane does not run as pods in kube-system, so its images are unknown",
			Supply: "give --control-plane-registry registry.k8s.io, or a mirror of it, to test upstream's images; " +
				"or leave the claim out with --skip",
		}, nil
	},
}

var rights = []need.Right{
	need.ToMake("secrets"),
	need.To("create get", "pods/portforward"),
	need.To("list", "pods").In(metav1.NamespaceSystem),
}

var components = []Component{Etcd, APIServer, Scheduler}

// findImages takes those of the control plane's pods, or else upstream's, if the user has said where those are.
func findImages(ctx context.Context, client kubernetes.Interface) (map[Component]string, error) {
	own, err := imagesInUse(ctx, client)
	if err != nil || len(own) == len(components) || Registry() == "" {
		return own, err
	}
	info, err := client.Discovery().ServerVersion()
	if err != nil {
		return nil, err
	}
	release, err := version.ParseGeneric(info.GitVersion) // which drops a provider's suffix
	if err != nil {
		return nil, err
	}
	return map[Component]string{
		Etcd:      path.Join(Registry(), string(Etcd)) + ":" + images.EtcdTag,
		APIServer: path.Join(Registry(), string(APIServer)) + ":v" + release.String(),
		Scheduler: path.Join(Registry(), string(Scheduler)) + ":v" + release.String(),
	}, nil
}

func imagesInUse(ctx context.Context, client kubernetes.Interface) (map[Component]string, error) {
	listOptions := metav1.ListOptions{LabelSelector: "tier=control-plane"}
	pods, err := client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, listOptions)
	if err != nil {
		return nil, err
	}
	found := map[Component]string{}
	for _, p := range pods.Items {
		component := Component(p.Labels["component"])
		// A mirror pod goes through admission, which may put a sidecar first.
		at := slices.IndexFunc(p.Spec.Containers, func(c corev1.Container) bool { return c.Name == string(component) })
		if at >= 0 && slices.Contains(components, component) {
			found[component] = p.Spec.Containers[at].Image
		}
	}
	return found, nil
}
