package target

import (
	"context"
	"encoding/json"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/reports"
)

// Facts are what a cluster says of itself.
type Facts struct {
	// Identity is the name of the user.
	Identity      string
	Kubernetes    string
	KubeSystemUID string
	Nodes         []corev1.Node
}

// ReadFacts asks the API server. It leaves out the namespace's id and the nodes if their errors are excusable.
func ReadFacts(ctx context.Context, client kubernetes.Interface, excusable func(error) bool) (Facts, error) {
	self, err := client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{},
		metav1.CreateOptions{})
	if err != nil {
		return Facts{}, err
	}
	facts := Facts{Identity: self.Status.UserInfo.Username}
	if facts.Kubernetes, err = serverVersion(ctx, client); err != nil {
		return Facts{}, err
	}
	system, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err == nil {
		facts.KubeSystemUID = string(system.UID)
	} else if !excusable(err) {
		return Facts{}, err
	}
	if facts.Nodes, err = listNodes(ctx, client); err != nil && !excusable(err) {
		return Facts{}, err
	}
	return facts, nil
}

// serverVersion is that of client-go's discovery, which cannot be cancelled.
func serverVersion(ctx context.Context, client kubernetes.Interface) (string, error) {
	encoded, err := client.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err != nil {
		return "", err
	}
	var server version.Info
	err = json.Unmarshal(encoded, &server)
	return server.GitVersion, err
}

func listNodes(ctx context.Context, client kubernetes.Interface) (nodes []corev1.Node, _ error) {
	options := metav1.ListOptions{Limit: 250}
	for {
		page, err := client.CoreV1().Nodes().List(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, node := range page.Items {
			node.ManagedFields, node.Annotations, node.Status.Images = nil, nil, nil // most of a node's bytes
			nodes = append(nodes, node)
		}
		if page.Continue == "" {
			return nodes, nil
		}
		options.Continue = page.Continue
	}
}

// Target returns the facts that identify a cluster of this name in a report.
func (f Facts) Target(name string) reports.Target {
	return reports.Target{Cluster: name, Identity: f.Identity, KubeSystemUID: f.KubeSystemUID}
}

// Peer is Target for the run's second cluster.
func (f Facts) Peer(name string) *reports.Peer {
	return &reports.Peer{Cluster: name, Identity: f.Identity, KubeSystemUID: f.KubeSystemUID, Kubernetes: f.Kubernetes}
}

// DescribeNode returns what a report says of a node.
func DescribeNode(node corev1.Node) reports.Node {
	info := node.Status.NodeInfo
	return reports.Node{
		Name: node.Name, Kubelet: info.KubeletVersion, Kernel: info.KernelVersion,
		Runtime: info.ContainerRuntimeVersion, OS: info.OSImage, Architecture: info.Architecture,
	}
}

// AdjustmentNames is for the session, in which claims look them up.
func AdjustmentNames(adjustments []reports.Adjustment) (names []string) {
	for _, adjustment := range adjustments {
		names = append(names, adjustment.Name)
	}
	return names
}
