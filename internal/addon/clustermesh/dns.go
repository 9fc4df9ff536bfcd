package clustermesh

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	rbacv1 "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/kube/mcsapi"
)

const coreDNS = "coredns"

var (
	kubernetesPlugin = regexp.MustCompile(`(?m)^( *)(kubernetes \S+) (.*\{)$`)
	uncachedZones    = regexp.MustCompile(`(?m)^ *disable (success|denial) .*$`)
)

// withZone has the cluster set's zone served, and left out of the cache, as the cluster's own is.
func withZone(corefile string) (string, error) {
	if strings.Contains(corefile, mcsapi.Zone) {
		return corefile, nil
	}
	if !kubernetesPlugin.MatchString(corefile) {
		return "", errors.New("the Corefile has no kubernetes plugin")
	}
	corefile = kubernetesPlugin.ReplaceAllString(corefile, "$1$2 "+mcsapi.Zone+" $3\n$1   multicluster "+mcsapi.Zone)
	return uncachedZones.ReplaceAllString(corefile, "$0 "+mcsapi.Zone), nil
}

// serveZone returns once every CoreDNS pod answers for imported Services. It may be repeated.
func serveZone(ctx context.Context, client kubernetes.Interface) error {
	// Cilium's operator defines the API, and CoreDNS is not ready without it.
	if err := addon.WaitFor(ctx, func(context.Context) (bool, error) {
		version, err := mcsapi.Served(client.Discovery())
		return !version.Empty(), err
	}); err != nil {
		return err
	}
	if err := letDNSReadImports(ctx, client); err != nil {
		return err
	}
	configMaps := client.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	config, err := configMaps.Get(ctx, coreDNS, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if config.Data["Corefile"], err = withZone(config.Data["Corefile"]); err != nil {
		return err
	}
	if _, err := configMaps.Update(ctx, config, metav1.UpdateOptions{}); err != nil {
		return err
	}
	deployments := client.AppsV1().Deployments(metav1.NamespaceSystem)
	restart := fmt.Appendf(nil, `{"spec": {"template": %s}}`, markJoined)
	if _, err := deployments.Patch(ctx, coreDNS, types.MergePatchType, restart, metav1.PatchOptions{}); err != nil {
		return err
	}
	return addon.WaitFor(ctx, func(ctx context.Context) (bool, error) {
		current, err := deployments.Get(ctx, coreDNS, metav1.GetOptions{})
		status := current.Status
		return status.ObservedGeneration == current.Generation &&
			status.UpdatedReplicas == status.Replicas && status.ReadyReplicas > 0, err
	})
}

func letDNSReadImports(ctx context.Context, client kubernetes.Interface) error {
	const name = "coredns-multicluster"
	options := metav1.ApplyOptions{FieldManager: "haruspex", Force: true}
	role := rbacv1.ClusterRole(name).WithRules(
		rbacv1.PolicyRule().WithAPIGroups(mcsapi.Group).WithResources("serviceimports").WithVerbs("list", "watch"))
	if _, err := client.RbacV1().ClusterRoles().Apply(ctx, role, options); err != nil {
		return err
	}
	binding := rbacv1.ClusterRoleBinding(name).
		WithRoleRef(rbacv1.RoleRef().WithKind("ClusterRole").WithName(name)).
		WithSubjects(rbacv1.Subject().WithKind("ServiceAccount").WithNamespace(metav1.NamespaceSystem).WithName(coreDNS))
	_, err := client.RbacV1().ClusterRoleBindings().Apply(ctx, binding, options)
	return err
}
