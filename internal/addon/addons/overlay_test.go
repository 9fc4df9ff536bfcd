package addons

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haruspex/haruspex/internal/images"
)

const publishedAgent = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-network-policies, namespace: kube-system}
spec:
  template:
    spec:
      hostNetwork: true
      containers:
        - name: kube-network-policies
          image: registry.example/agent:v1
          imagePullPolicy: Always
          args: [/bin/netpol, --admin-network-policy=true, --nfqueue-id=89]
          env: [{name: MY_NODE_NAME}]
`

func bundleOf(t *testing.T, name string, manifests ...string) images.Bundle {
	t.Helper()
	bundle := images.Bundle{Images: map[string]images.Image{"registry.example/agent": {Tag: "localhost/agent:1"}}}
	bundle.Name = name
	for _, text := range manifests {
		dir := t.TempDir()
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, "install.yaml"), []byte(text), 0o600)).To(Succeed())
		bundle.Manifests = append(bundle.Manifests, dir)
	}
	return bundle
}

// agentOf returns the pod of the bundle's one object.
func agentOf(t *testing.T, bundle images.Bundle) corev1.PodSpec {
	t.Helper()
	g := NewWithT(t)
	objects, err := objectsOf(bundle)
	g.Expect(err).To(Succeed())
	g.Expect(objects).To(HaveLen(1))
	var agent appsv1.DaemonSet
	g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(objects[0].Object, &agent)).To(Succeed())
	return agent.Spec.Template.Spec
}

func TestThePolicyAgentSeesEveryConnectionOnTheQueueThatWeFeed(t *testing.T) {
	g, pod := NewWithT(t), agentOf(t, bundleOf(t, "kube-network-policies", publishedAgent))
	g.Expect(pod.Containers).To(HaveLen(1))
	agent := pod.Containers[0]
	g.Expect(agent.Args).To(ContainElements("--baseline-admin-network-policy=true", "--nfqueue-id=98"))
	g.Expect(agent.Args).To(ContainElement("--nfqueue-id=" + queue))
	g.Expect(agent.Args).NotTo(ContainElement(BeElementOf("--nfqueue-id=89", "--admin-network-policy=true")))
	// What the overlay does not name stays as published.
	g.Expect(pod.HostNetwork).To(BeTrue())
	g.Expect(agent.Env).To(ConsistOf(HaveField("Name", "MY_NODE_NAME")))
}

func TestAnAddOnPullsNoImage(t *testing.T) {
	g, bundle := NewWithT(t), bundleOf(t, "no-overlay", publishedAgent)
	g.Expect(agentOf(t, bundle).Containers).To(ConsistOf(And(
		HaveField("Image", "localhost/agent:1"), HaveField("ImagePullPolicy", corev1.PullNever))))
	bundle.Images = nil
	g.Expect(objectsOf(bundle)).Error().To(MatchError(ContainSubstring("no image for registry.example/agent:v1")))
}

func TestALaterManifestReplacesAnEarlierObject(t *testing.T) {
	pod := agentOf(t, bundleOf(t, "no-overlay", publishedAgent, publishedAgent+"      serviceAccountName: later\n"))
	NewWithT(t).Expect(pod.ServiceAccountName).To(Equal("later"))
}
