package cluster

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/reports"
)

// Describe fills in what a report says of the cluster, from the cluster's own answers.
func (c *Cluster) Describe(ctx context.Context, target *reports.Target, environment *reports.Environment) error {
	target.Cluster = c.Name
	environment.Engine, environment.CgroupMode = c.Engine.String(), c.Engine.CgroupMode
	environment.Adjustments = c.Adjustments
	environment.Images = append(environment.Images, c.NodeImage)
	client, err := c.Client()
	if err != nil {
		return err
	}
	system, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return err
	}
	self, err := client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	target.KubeSystemUID, target.Identity = string(system.UID), self.Status.UserInfo.Username
	version, err := client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	environment.Kubernetes = version.GitVersion
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		info := node.Status.NodeInfo
		environment.Nodes = append(environment.Nodes, reports.Node{
			Name: node.Name, Kubelet: info.KubeletVersion, Kernel: info.KernelVersion,
			Runtime: info.ContainerRuntimeVersion, OS: info.OSImage, Architecture: info.Architecture,
		})
	}
	return nil
}
