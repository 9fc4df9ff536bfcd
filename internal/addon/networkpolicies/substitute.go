package networkpolicies

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/reports"
)

// noticeName is that of a ConfigMap in kube-public. It tells a run that comes by --kubeconfig of the substitute.
const noticeName = "haruspex-" + need.QueueStandIn

var substitute = reports.Adjustment{
	Name:   need.QueueStandIn,
	Reason: "The kernel has no nftables queue, so it refuses the rules of kube-network-policies.",
	Change: "An iptables rule in each node sends every new forwarded connection to that agent, in place of its own rules.",
}

// announceSubstitute makes the notice readable by every user, since a run may have few rights.
func announceSubstitute(ctx context.Context, client kubernetes.Interface) error {
	const name, namespace = noticeName, metav1.NamespacePublic
	options := metav1.ApplyOptions{FieldManager: "haruspex", Force: true}
	notice := coreapply.ConfigMap(name, namespace).WithData(map[string]string{"change": substitute.Change})
	if _, err := client.CoreV1().ConfigMaps(namespace).Apply(ctx, notice, options); err != nil {
		return err
	}
	role := rbacapply.Role(name, namespace).WithRules(
		rbacapply.PolicyRule().WithAPIGroups("").WithResources("configmaps").WithResourceNames(name).WithVerbs("get"))
	if _, err := client.RbacV1().Roles(namespace).Apply(ctx, role, options); err != nil {
		return err
	}
	binding := rbacapply.RoleBinding(name, namespace).
		WithRoleRef(rbacapply.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("Role").WithName(name)).
		WithSubjects(rbacapply.Subject().WithKind(rbacv1.GroupKind).WithName("system:authenticated"))
	_, err := client.RbacV1().RoleBindings(namespace).Apply(ctx, binding, options)
	return err
}

// Substitutes returns the substitutes that Haruspex has put on a cluster, as far as the cluster itself tells.
func Substitutes(ctx context.Context, client kubernetes.Interface) ([]reports.Adjustment, error) {
	_, err := client.CoreV1().ConfigMaps(metav1.NamespacePublic).Get(ctx, noticeName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) { // where the notice exists, everyone may read it
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return []reports.Adjustment{substitute}, nil
}
