package egress

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	fakediscovery "k8s.io/client-go/discovery/fake"
	"k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes"
	clienttesting "k8s.io/client-go/testing"

	"github.com/haruspex/haruspex/internal/check"
)

const liveObjects = `
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop},
  spec: {template: {metadata: {labels: {app: web}}}}}
---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-1, namespace: shop,
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: a, controller: true}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web-1-a, namespace: shop, labels: {app: web, injected: "yes"},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: b, controller: true}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: done, namespace: shop}, status: {phase: Succeeded}}
---
{apiVersion: v1, kind: Pod, metadata: {name: going, namespace: shop, deletionTimestamp: "2026-01-01T00:00:00Z"}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p, namespace: shop},
  spec: {podSelector: {matchLabels: {injected: "yes"}}, egress: [{to: [{ipBlock: {cidr: 192.0.2.1/32}},
    {namespaceSelector: {}, podSelector: {matchLabels: {app: coredns}}}]}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: coredns, namespace: kube-system, labels: {app: coredns}}}
---
{apiVersion: v1, kind: Service, metadata: {name: kube-dns, namespace: kube-system},
  spec: {selector: {app: coredns}, ports: [{port: 53, protocol: UDP, targetPort: 1053}]}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: dns, namespace: kube-system},
  spec: {podSelector: {}, egress: [{ports: [{port: 1}]}], ingress: [{ports: [{port: 1053, protocol: UDP}]}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: etcd-acme-7, namespace: kube-system,
  ownerReferences: [{apiVersion: v1, kind: Node, name: acme-7, uid: c, controller: true}]}, spec: {hostNetwork: true}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: kubernetes, namespace: default},
  addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}], ports: [{port: 6443}]}
`

type fakeCluster struct{ *check.Cluster }

func (f fakeCluster) Target() (*check.Cluster, error) { return f.Cluster, nil }
func (f fakeCluster) Source() (*check.Cluster, error) { return f.Cluster, nil }

type noCustomKinds struct{ kubernetes.Interface }

func (noCustomKinds) Discovery() discovery.DiscoveryInterface {
	return &fakediscovery.FakeDiscovery{Fake: &clienttesting.Fake{}}
}

// readLive refuses every request in one namespace.
func readLive(t *testing.T, c Check, forbidden string) (*experiment, error) {
	t.Helper()
	objects, err := check.NewInput(strings.NewReader(liveObjects)).Read([]string{"-"})
	NewWithT(t).Expect(err).To(Succeed())
	var stored []runtime.Object
	for _, object := range objects {
		stored = append(stored, object.Unstructured)
	}
	lists := map[schema.GroupVersionResource]string{{Version: "v1", Resource: "namespaces"}: "NamespaceList"}
	for _, kind := range builtInKinds {
		lists[kind.resource] = kind.resource.Resource + "List"
	}
	client := fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), lists, stored...)
	client.PrependReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		NewWithT(t).Expect(action.GetVerb()).To(BeElementOf("get", "list"))
		return action.GetNamespace() == forbidden, nil, apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	})
	in := check.NewInput(nil)
	in.Clusters = fakeCluster{&check.Cluster{Typed: noCustomKinds{}, Dynamic: client, UsersOwn: true}}
	c.Namespace = "default"
	loaded, err := c.Load(t.Context(), in)
	if err != nil {
		return nil, err
	}
	return loaded.(*experiment), nil
}

func TestALiveCluster(t *testing.T) {
	g, shop := NewWithT(t), Check{FromNamespaces: []string{"shop"}}
	runLive := func(c Check, forbidden string) checked {
		e, err := readLive(t, c, forbidden)
		g.Expect(err).To(Succeed())
		return judge(e, simulate(e.plan))
	}
	c := runLive(shop, "none")
	g.Expect(c.status).To(BeZero(), c.said)
	g.Expect(c.outcome.matrix.Workloads).To(HaveExactElements(HaveField("Name", "Deployment shop/web")))
	g.Expect(c.reached("Deployment shop/web")).To(
		And(HaveKeyWithValue("dns pods", "1053/UDP"), HaveKeyWithValue("api-server", "all ports")))

	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "file.yaml")
		g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
		return path
	}
	edited, expecting := shop, shop
	edited.As = file("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}")
	g.Expect(runLive(edited, "none").status).To(Equal(1), "the running pods have labels that the file's lack")
	expecting.Expect = file(
		"open: [{from: Deployment/web, to: other pods with app=coredns in kube-system, ports: 1053/UDP}]")
	g.Expect(runLive(expecting, "none").said).To(ContainSubstring("the namespace kube-system was not read"))

	c = runLive(Check{AllNamespaces: true}, "none")
	g.Expect(c.status).To(Equal(3))
	g.Expect(c.said).To(And(ContainSubstring("--excuse host-network=kube-system/etcd"), Not(ContainSubstring("acme"))))

	c = runLive(shop, "kube-system")
	g.Expect(c.status).To(Equal(3))
	g.Expect(c.said).To(ContainSubstring("--excuse unread=kube-system"))

	g.Expect(readLive(t, shop, "shop")).Error().To(MatchError(ContainSubstring("listing pods")))
	g.Expect(readLive(t, Check{FromNamespaces: []string{"shpo"}}, "none")).Error().
		To(MatchError(ContainSubstring("it has no workload")))
}
