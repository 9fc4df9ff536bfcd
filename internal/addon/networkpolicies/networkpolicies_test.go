package networkpolicies

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const upstreamAgent = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-network-policies, namespace: kube-system}
spec:
  template:
    spec:
      containers:
        - name: kube-network-policies
          args: [/bin/netpol, --admin-network-policy=true, --nfqueue-id=89]
`

func TestTheAgentSeesEveryConnectionOnTheQueueThatWeFeed(t *testing.T) {
	g, upstream := NewWithT(t), t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(upstream, "install.yaml"), []byte(upstreamAgent), 0o600)).To(Succeed())
	objects, err := AddOn.Render([]string{upstream}, nil)
	g.Expect(err).To(Succeed())
	var agent appsv1.DaemonSet
	g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(objects[0].Object, &agent)).To(Succeed())
	g.Expect(agent.Spec.Template.Spec.Containers).To(HaveLen(1))
	args := agent.Spec.Template.Spec.Containers[0].Args
	g.Expect(args).To(ContainElements("--baseline-admin-network-policy=true", "--nfqueue-id="+queue))
	g.Expect(args).NotTo(ContainElement(BeElementOf("--nfqueue-id=89", "--admin-network-policy=true")))
}
