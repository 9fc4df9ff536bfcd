package provision

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/text/redact"
	"github.com/haruspex/haruspex/reports"
)

// describe fills in what a report says of the cluster, from its own answers. What a foreign one forbids is left out.
func (s *Site) describe(ctx context.Context, client kubernetes.Interface) error {
	self, err := client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{},
		metav1.CreateOptions{})
	if err != nil {
		return err
	}
	var server version.Info
	encoded, err := client.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(encoded, &server); err != nil {
		return err
	}
	s.Target.Identity, s.environment.Kubernetes = self.Status.UserInfo.Username, server.GitVersion
	withheld := func(err error) bool { return s.Access != nil && apierrors.IsForbidden(err) }
	if system, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{}); err == nil {
		s.Target.KubeSystemUID = string(system.UID)
	} else if !withheld(err) {
		return err
	}
	if err = s.listNodes(ctx, client); s.Access == nil || err != nil && !withheld(err) {
		return err
	}
	lacking, err := s.Access.Lacks(ctx, need.ToReadNodes)
	s.Access.Terms.HidesNodes = len(lacking) > 0
	return err
}

func (s *Site) listNodes(ctx context.Context, client kubernetes.Interface) error {
	for options := (metav1.ListOptions{Limit: 250}); ; {
		page, err := client.CoreV1().Nodes().List(ctx, options)
		if err != nil {
			return err
		}
		for _, node := range page.Items {
			node.ManagedFields, node.Annotations, node.Status.Images = nil, nil, nil // most of a node's bytes
			s.nodes = append(s.nodes, node)
		}
		if options.Continue = page.Continue; page.Continue == "" {
			return nil
		}
	}
}

// Nodes describes them for a report: all of a cluster of ours, and those of a foreign one that were probed.
func (s *Site) Nodes(probed []string) (described []reports.Node) {
	for _, node := range s.nodes {
		if info := node.Status.NodeInfo; s.Access == nil || slices.Contains(probed, node.Name) {
			described = append(described, reports.Node{
				Name: node.Name, Kubelet: info.KubeletVersion, Kernel: info.KernelVersion,
				Runtime: info.ContainerRuntimeVersion, OS: info.OSImage, Architecture: info.Architecture,
			})
		}
	}
	return described
}

// TellNames has the redactor know every name of every node.
func (s *Site) TellNames(r *redact.Redactor, run session.Session) {
	tell := func(names ...string) {
		if _, err := netip.ParseAddr(names[0]); err != nil {
			short, _, _ := strings.Cut(names[0], ".")
			names = append(names, short)
		}
		r.Name("node", names...)
	}
	for _, node := range s.nodes {
		names := []string{node.Name, node.Labels[corev1.LabelHostname]}
		for _, address := range node.Status.Addresses {
			names = append(names, address.Address)
		}
		tell(names...)
	}
	tell(run.Node) // where the nodes cannot be read, these are the only ones known
	tell(run.Peer)
}
