package lab

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery/fake"
	clienttesting "k8s.io/client-go/testing"
)

func TestEachAPIVersionIsDiscoveredOnceAndOnlyWhenUsed(t *testing.T) {
	g := NewWithT(t)
	server := &fake.FakeDiscovery{Fake: &clienttesting.Fake{Resources: []*metav1.APIResourceList{
		{GroupVersion: "v1", APIResources: []metav1.APIResource{{Name: "services", Kind: "Service"}}},
		{GroupVersion: "example.com/v1", APIResources: []metav1.APIResource{
			{Name: "gateways", Kind: "Gateway"},
			{Name: "gateways/status", Kind: "Gateway"},
			{Name: "podchaos", Kind: "PodChaos"},
		}},
		{GroupVersion: "example.com/v1beta1", APIResources: []metav1.APIResource{{Name: "mice", Kind: "Mouse"}}},
	}}}
	var k kinds
	resourceOf := func(version, kind string) (string, error) {
		mapping, err := k.mapping(server, schema.FromAPIVersionAndKind(version, kind))
		if err != nil {
			return "", err
		}
		return mapping.Resource.Resource, nil
	}
	g.Expect(resourceOf("example.com/v1", "Gateway")).To(Equal("gateways"))
	g.Expect(resourceOf("example.com/v1", "PodChaos")).To(Equal("podchaos"))
	g.Expect(server.Actions()).To(HaveLen(1))
	g.Expect(resourceOf("example.com/v1beta1", "Mouse")).To(Equal("mice"))
	g.Expect(resourceOf("v1", "Service")).To(Equal("services"))
	g.Expect(resourceOf("example.com/v1", "Gateway")).To(Equal("gateways"))
	g.Expect(server.Actions()).To(HaveLen(3))
	g.Expect(resourceOf("example.com/v1", "Mouse")).Error().To(MatchError(ContainSubstring("no matches")))
	g.Expect(resourceOf("example.com/v2", "Gateway")).Error().To(HaveOccurred())
}
