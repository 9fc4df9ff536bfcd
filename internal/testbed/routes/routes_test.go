package routes

import (
	"encoding/json"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

func TestHeaderAndQueryValuesAreComparedAndNeverShown(t *testing.T) {
	g := NewWithT(t)
	request := traffic.Request{Host: "shop", Path: "/admin?token=MARK1", Header: http.Header{"X-Api-Key": {"MARK2"}}}
	replies := []traffic.Reply{
		{Status: 200, Backend: "web", Saw: "shop/admin?token=MARK1"},
		{Status: 200, Backend: "web", Saw: "shop/admin?token=MARK3"},
		{Status: 200, Backend: "web", Saw: "shop/admin?MARK1"},
		{Status: 200, Backend: "web", Saw: "shop/admin%3Ftoken=MARK1"},
		{Status: 200, Backend: "web", Saw: "shop/admin"},
		{Status: 302, Location: "https://shop/admin?a=b&token=MARK1"},
		{Status: 302, Location: "https://shop/admin?a=b&token=MARK3"},
		{Error: `Get "http://shop/admin?token=MARK1": EOF`},
	}
	var pairs []Pair
	for _, ingress := range replies {
		for _, gateway := range replies {
			pairs = append(pairs, Pair{request, []traffic.Reply{ingress}, []traffic.Reply{gateway}})
		}
	}
	shown := disclosed(pairs)
	for i, pair := range pairs {
		g.Expect(shown[i].Differs()).To(Equal(pair.Differs()), pair.String())
	}
	g.Expect(json.Marshal(shown)).NotTo(ContainSubstring("MARK"))
	g.Expect(shown[4].String()).To(Equal("GET http://shop/admin?token=(hidden 1) [X-Api-Key: (hidden 2)]: " +
		"Ingress 200 web; gateway 200 web as shop/admin"))
	g.Expect(request.Header.Get("X-Api-Key")).To(Equal("MARK2"), "the plan's requests are still to be sent")
}

func TestPodSecurityLabelsAreSelectedAndDoNotAct(t *testing.T) {
	g, gateway := NewWithT(t), &unstructured.Unstructured{}
	const enforce = "pod-security.kubernetes.io/enforce"
	const text = "{kind: Gateway, spec: {matchLabels: {" + enforce + ": restricted}}}"
	g.Expect(sigsyaml.Unmarshal([]byte(text), gateway)).To(Succeed())
	own := namespaceLabels("shop", labels.Set{enforce: "restricted", "team": "a"})
	g.Expect(own).To(And(Not(HaveKey(enforce)), HaveKeyWithValue("team", "a")))

	retargeted, err := retarget(gateway, nil)
	g.Expect(err).To(Succeed())
	selector, _, _ := unstructured.NestedStringMap(retargeted.Object, "spec", "matchLabels")
	g.Expect(selector).To(HaveLen(1))
	g.Expect(labels.SelectorFromSet(selector).Matches(own)).To(BeTrue())
}
