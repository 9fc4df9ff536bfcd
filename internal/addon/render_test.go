package addon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/manifest"
)

const upstreamAgent = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: kube-system}
spec:
  template:
    spec:
      hostNetwork: true
      containers:
        - name: agent
          image: registry.example/agent:v1
          imagePullPolicy: Always
          args: [--upstream]
`

const agentPatch = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: kube-system}
spec: {template: {spec: {containers: [{name: agent, args: [--ours]}]}}}
`

var agentImage = map[string]images.Image{"registry.example/agent": {Tag: "localhost/agent:1"}}

// withFiles returns an add-on whose folder has this kustomization, and extra.yaml.
func withFiles(kustomization, extra string) AddOn {
	return AddOn{Name: "agent", Files: fstest.MapFS{
		kustomizationFile: {Data: []byte(kustomization)},
		"extra.yaml":      {Data: []byte(extra)},
	}}
}

var unpatched = withFiles("resources: [upstream.yaml]", "")

func folders(t *testing.T, manifests ...string) (dirs []string) {
	t.Helper()
	for _, text := range manifests {
		dir := t.TempDir()
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, "install.yaml"), []byte(text), 0o600)).To(Succeed())
		dirs = append(dirs, dir)
	}
	return dirs
}

// renderPod returns the pod of the add-on's one object.
func renderPod(t *testing.T, a AddOn, manifests ...string) corev1.PodSpec {
	t.Helper()
	g := NewWithT(t)
	objects, err := a.Render(folders(t, manifests...), agentImage)
	g.Expect(err).To(Succeed())
	g.Expect(objects).To(HaveLen(1))
	var agent appsv1.DaemonSet
	g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(objects[0].Object, &agent)).To(Succeed())
	return agent.Spec.Template.Spec
}

func TestAnAddOnPullsNoImage(t *testing.T) {
	g := NewWithT(t)
	g.Expect(renderPod(t, unpatched, upstreamAgent).Containers).To(ConsistOf(And(
		HaveField("Image", "localhost/agent:1"), HaveField("ImagePullPolicy", corev1.PullNever))))
	g.Expect(unpatched.Render(folders(t, upstreamAgent), nil)).Error().
		To(MatchError("DaemonSet agent: the add-on has no image for registry.example/agent:v1"))
}

func TestAnImageInAConfigMapIsRewrittenOrRefused(t *testing.T) {
	g := NewWithT(t)
	upstream := folders(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: c},
  data: {sidecar-image: registry.example/agent}}`)
	g.Expect(unpatched.Render(upstream, nil)).Error().To(MatchError(ContainSubstring("no image for")))

	objects, err := unpatched.Render(upstream, agentImage)
	g.Expect(err).To(Succeed())
	g.Expect(objects[0].Object["data"]).To(HaveKeyWithValue("sidecar-image", "localhost/agent:1"))
}

func TestAPatchChangesOnlyWhatItNamesAndMustFindItsObject(t *testing.T) {
	g, patched := NewWithT(t), withFiles("resources: [upstream.yaml]\npatches: [{path: extra.yaml}]", agentPatch)
	pod := renderPod(t, patched, upstreamAgent)
	g.Expect(pod.Containers).To(ConsistOf(HaveField("Args", []string{"--ours"})))
	g.Expect(pod.HostNetwork).To(BeTrue())

	renamed := strings.Replace(upstreamAgent, "{name: agent,", "{name: renamed,", 1)
	g.Expect(patched.Render(folders(t, renamed), agentImage)).Error().
		To(MatchError(ContainSubstring("no resource matches")))
}

func TestALaterManifestReplacesAnEarlierObject(t *testing.T) {
	pod := renderPod(t, unpatched, upstreamAgent, upstreamAgent+"      serviceAccountName: later\n")
	NewWithT(t).Expect(pod.ServiceAccountName).To(Equal("later"))
}

func TestObjectsKeepTheirOrder(t *testing.T) {
	g := NewWithT(t)
	a := withFiles("resources: [upstream.yaml, extra.yaml]", "{apiVersion: v1, kind: Namespace, metadata: {name: last}}")
	g.Expect(a.Render(folders(t, upstreamAgent), agentImage)).To(HaveExactElements(
		WithTransform(manifest.Object.Title, Equal("DaemonSet kube-system/agent")),
		WithTransform(manifest.Object.Title, Equal("Namespace last"))))
}

func TestUpstreamManifestsAreNotDroppedForWantOfAKustomization(t *testing.T) {
	g := NewWithT(t)
	for _, bare := range []AddOn{{}, {Files: fstest.MapFS{}}} {
		g.Expect(bare.Render(nil, nil)).To(BeEmpty())
		g.Expect(bare.Render(folders(t, upstreamAgent), agentImage)).Error().
			To(MatchError(ContainSubstring(kustomizationFile)))
	}
}
