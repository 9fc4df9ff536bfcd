package routes

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	testbed "github.com/haruspex/haruspex/internal/testbed/routes"
	"github.com/haruspex/haruspex/reports"
)

const secondIngress = `
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: admin, namespace: shop}, spec: {rules: [
  {host: shop.example.com, http: {paths: [
    {path: /api/admin, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}
`

func answered(request traffic.Request, differs bool) testbed.Pair {
	served := []traffic.Reply{{Status: 200, Backend: "web"}}
	if differs {
		return testbed.Pair{Request: request, Ingress: served, Gateway: []traffic.Reply{{Status: 404}}}
	}
	return testbed.Pair{Request: request, Ingress: served, Gateway: served}
}

func TestADifferenceFailsTheClosestObject(t *testing.T) {
	g := NewWithT(t)
	e, err := load(t, func(ingress, gateway string) (string, string) {
		_, gateway = replacing("[shop.example.com]", "[shop.example.com, extra.example.com]")(ingress, gateway)
		return ingress + secondIngress, gateway
	})
	g.Expect(err).To(Succeed())
	judge := func(differing string) claim.Judgement {
		arms := claim.Arms[evidence]{Trial: evidence{Owners: e.owners()}}
		arms.Trial.NotCompared = e.plan.NotCompared
		arms.Control.Pairs = []testbed.Pair{answered(traffic.Request{}, false), answered(traffic.Request{}, true)}
		for _, request := range e.plan.Requests {
			arms.Trial.Pairs = append(arms.Trial.Pairs, answered(request, request.Host+request.Path == differing))
		}
		return answersAlike.Judge(arms)
	}
	alike := judge("")
	g.Expect(alike.Verdict).To(Equal(reports.Proven), alike.Reason)
	g.Expect(alike.Objects).To(HaveExactElements(
		HaveField("Message", HaveSuffix("not compared: the annotation nginx.ingress.kubernetes.io/proxy-body-size")),
		HaveField("Name", "Ingress shop/admin"),
		And(HaveField("File", HaveSuffix("gateway.yaml")), HaveField("Line", BeNumerically(">", 1))),
	))
	for differing, want := range map[string]string{
		"shop.example.com/api/below":       "Ingress shop/shop",
		"shop.example.com/api/admin/below": "Ingress shop/admin",
		"sub.shop.example.com/api/admin":   "Ingress shop/admin",
		"extra.example.com/api":            "HTTPRoute shop/shop",
	} {
		g.Expect(judge(differing).Objects.NotPassed()).
			To(ConsistOf(And(HaveField("Name", want), HaveField("Diff", ConsistOf(ContainSubstring(differing))))))
	}
	g.Expect(judge("unlisted.haruspex.invalid/").Verdict).To(Equal(reports.Refuted), "though it has no owner")
}
