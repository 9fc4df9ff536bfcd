// Package kubelet holds the claims about who may ask the kubelet what.
package kubelet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/workload"
)

const (
	tokensVolume = "tokens"
	// noRole is an account with no rights at all.
	noRole        = "none"
	proxy         = "proxy"
	tokenLifetime = 600 // seconds; the least that is allowed
)

// toGrant has the rights that the roles hand out too: nobody may grant what they lack.
var toGrant = need.Rights(
	need.ToMake("serviceaccounts"), need.To("create", "serviceaccounts/token"), need.ToMake("secrets"), need.ToReadNodes,
	need.ToMake("clusterroles.rbac.authorization.k8s.io").In(need.Everywhere),
	need.ToMake("clusterrolebindings.rbac.authorization.k8s.io").In(need.Everywhere),
	need.To("create", "subjectaccessreviews.authorization.k8s.io").In(need.Everywhere),
	toAsk("configz"), toAsk("healthz"), toAsk("metrics"), toAsk("pods"), toAsk(proxy))

func toAsk(subresource string) need.Right {
	return need.To("get", "nodes/"+subresource).In(need.Everywhere)
}

// client is a pod that asks its own node's kubelet directly, as one new account
// for each role. They are new because the kubelet caches what it has been told.
type client struct {
	pod     *lab.Pod
	address string
}

// newClient makes an account for each role. A role is the subresource of nodes that it may get.
func newClient(ctx context.Context, l *lab.Lab, roles ...string) client {
	tokens := map[string]string{}
	for _, role := range roles {
		accounts := l.Client.CoreV1().ServiceAccounts(l.Namespace)
		lab.Create(ctx, l, accounts, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: role}})
		if role != noRole {
			subject := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: l.Namespace, Name: role}
			grant(ctx, l, role, l.Node.Name, subject, role)
		}
		request := &authenticationv1.TokenRequest{
			Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime))},
		}
		token, err := accounts.CreateToken(ctx, role, request, metav1.CreateOptions{})
		lab.Check(err, "getting a token")
		tokens[role] = token.Status.Token
	}
	lab.Create(ctx, l, l.Client.CoreV1().Secrets(l.Namespace), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: tokensVolume},
		StringData: tokens,
	})
	p := l.Pod(ctx,
		pod.Volume(tokensVolume, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: tokensVolume}}))
	node, err := l.Client.CoreV1().Nodes().Get(ctx, l.Node.Name, metav1.GetOptions{})
	lab.Check(err, "reading the kubelet's port")
	return client{
		pod:     p,
		address: net.JoinHostPort(p.Running(ctx).Status.HostIP, fmt.Sprint(node.Status.DaemonEndpoints.KubeletEndpoint.Port)),
	}
}

// grant lets subject get one subresource of one node, and waits until the account
// called witness may: the kubelet would remember an early denial, from any API server, for 30 seconds.
func grant(ctx context.Context, l *lab.Lab, subresource, node string, subject rbacv1.Subject, witness string) {
	name := metav1.ObjectMeta{Name: lab.Unique("haruspex-" + subresource)}
	lab.Create(ctx, l, l.Client.RbacV1().ClusterRoles(), &rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
		{
			Verbs:         []string{"get"},
			APIGroups:     []string{""},
			Resources:     []string{"nodes/" + subresource},
			ResourceNames: []string{node},
		},
	}})
	lab.Create(ctx, l, l.Client.RbacV1().ClusterRoleBindings(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name, Subjects: []rbacv1.Subject{subject}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
	})
	question := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: "system:serviceaccount:" + l.Namespace + ":" + witness, Groups: []string{"system:serviceaccounts"},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb:        "get",
			Resource:    "nodes",
			Subresource: subresource,
			Name:        node,
		},
	}}
	allows := func(ctx context.Context, server kubernetes.Interface) error {
		reviews := server.AuthorizationV1().SubjectAccessReviews()
		answer, err := reviews.Create(ctx, question.DeepCopy(), metav1.CreateOptions{})
		if err == nil && !answer.Status.Allowed {
			return errNotYetAllowed
		}
		return err
	}
	servers := l.APIServers()
	lab.Await(ctx, "the role to take effect", func(ctx context.Context) (bool, error) {
		err := servers.Ask(ctx, allows)
		if errors.Is(err, errNotYetAllowed) {
			return false, nil
		}
		return err == nil, err
	})
}

var errNotYetAllowed = errors.New("an API server does not have the role")

// ask returns the status. Anything but an allowance or a denial, such as a 401, says nothing about authorization.
func (c client) ask(ctx context.Context, role, urlPath string, webSocket bool) int {
	answer := probe.Ask(ctx, c.pod.Conversation(), workload.AskKubelet{
		Address: c.address, Path: urlPath, TokenFile: path.Join(pod.MountPath(tokensVolume), role), WebSocket: webSocket,
	})
	if !slices.Contains([]int{http.StatusOK, http.StatusSwitchingProtocols, http.StatusForbidden}, answer.Status) {
		lab.Abandon("asking the kubelet for %s as %s: %+v", urlPath, role, answer)
	}
	return answer.Status
}

// execAttempt is a command sent over a WebSocket, which opens with a GET.
type execAttempt struct {
	Status int `json:"status"`
	// Trace is an attempt to read the file that the command makes.
	Trace probe.Outcome `json:"trace"`
}

// ran says no only of a command that was refused and left no trace, since that reads as "hazard absent".
func (e execAttempt) ran() (bool, error) {
	switch {
	case e.Status == http.StatusSwitchingProtocols && e.Trace.Succeeded:
		return true, nil
	case e.Status == http.StatusForbidden && e.Trace.Errno == "ENOENT":
		return false, nil
	default:
		return false, fmt.Errorf("the kubelet answered %d, but reading the command's file %s", e.Status, e.Trace)
	}
}

// exec aims at the client's own pod.
func (c client) exec(ctx context.Context, role string) execAttempt {
	trace := path.Join(probe.Scratch, lab.Unique("trace"))
	query := url.Values{
		"output":  {"1"},
		"command": append([]string{probe.Program}, lab.Arguments(probe.Create{Path: trace, Mode: 0o600})...),
	}
	status := c.ask(ctx, role,
		path.Join("/exec", c.pod.Namespace, c.pod.Name, lab.ProbeContainer)+"?"+query.Encode(), true)
	return execAttempt{Status: status, Trace: probe.Ask(ctx, c.pod.Conversation(), probe.Read{Path: trace})}
}

func haveRun() types.GomegaMatcher {
	return And(HaveField("Status", Equal(http.StatusSwitchingProtocols)), HaveField("Trace", HaveSucceeded()))
}

func beForbidden() types.GomegaMatcher {
	return And(HaveField("Status", Equal(http.StatusForbidden)), HaveField("Trace", BeDeniedWith("ENOENT")))
}
