package egress

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
)

func ciliumPolicy(kind, body string) string {
	return "{apiVersion: cilium.io/v2, kind: " + kind + ", metadata: {name: c}, " + body + "}\n---\n"
}

func agentUnderCilium(rules string) string {
	return agent + db + ciliumPolicy(ciliumKind, "spec: {endpointSelector: {matchLabels: {'k8s:app': agent}}, "+rules+"}")
}

// runByModel takes the model's word for the cluster's. An integration test compares that with Cilium.
func runByModel(t *testing.T, c Check, manifests string) checked {
	t.Helper()
	e, err := load(t, c, manifests, "")
	NewWithT(t).Expect(err).To(Succeed(), manifests)
	var raw claim.Arms[matrixEvidence]
	for _, a := range e.plan.Attempts {
		raw.Control.Arrivals, raw.Trial.Arrivals = append(raw.Control.Arrivals, true), append(raw.Trial.Arrivals, a.Allowed)
	}
	return judge(e, raw)
}

func TestWhatCiliumsRulesOpen(t *testing.T) {
	type open = map[string]string
	const toDB, on80 = "toEndpoints: [{matchLabels: {app: db}}]", "toPorts: [{ports: [{port: '80', protocol: TCP}]}]"
	for rules, want := range map[string]open{
		"egress: [{}]": {},
		"egress: [{toEndpoints: [], " + on80 + "}]":                   {},
		"egress: [{" + toDB + ", toPorts: [{ports: [{port: '1'}]}]}]": {"Pod shop/db": "1/TCP, 1/UDP, 1/SCTP"},
		"egress: [{" + toDB + "}], egressDeny: [{" + on80 + "}]":      {"Pod shop/db": "all ports but 80/TCP"},
		"egress: [{toEntities: [kube-apiserver], " + on80 + "}]":      {"api-server": "80/TCP"},
		"egress: [{toCIDR: [8.8.8.8]}]":                               {"8.8.8.8/32": "all ports"},
		"egress: [{toServices: [{k8sService: {serviceName: db}}]}]":   {"Pod shop/db": "all ports"},
		"egress: [{toEndpoints: [{matchLabels: {" + serviceAccountLabel + ": x}}]}]": {
			"other pods with " + serviceAccountLabel + "=x in shop": "all ports",
		},
		"egress: [{toEndpoints: [{matchLabels: {io.kubernetes.pod.namespace: kube-system, k8s-app: kube-dns}}]}]": {
			"dns": "all ports",
		},
	} {
		c := runByModel(t, Check{As: "agent"}, serviceOf("db", "{selector: {app: db}}")+agentUnderCilium(rules))
		NewWithT(t).Expect(c.reached(fromAgent)).To(Equal(want), rules)
		NewWithT(t).Expect(c.status).To(BeZero(), c.said)
	}
	c := runByModel(t, Check{}, agentUnderCilium("enableDefaultDeny: {egress: false}, egressDeny: [{"+toDB+"}]"))
	NewWithT(t).Expect(c.reached(fromAgent)).To(And(HaveKey("internet"), Not(HaveKey("Pod shop/db"))))
}

func TestCiliumsRulesThatCannotBeExercisedAreIncomplete(t *testing.T) {
	for _, rule := range []string{
		"{toFQDNs: [{matchName: example.com}]}",
		"{toEndpoints: [{}], toPorts: [{ports: [{port: '80'}], rules: {http: [{path: /MARK}]}}]}",
		"{toEntities: [host]}", "{icmps: [{fields: [{type: 8}]}]}", "{toCIDRSet: [{cidrGroupRef: a}]}",
		"{toEndpoints: [{matchLabels: {'reserved:world': ''}}]}", "{toServices: [{k8sService: {serviceName: absent}}]}",
	} {
		g, manifests := NewWithT(t), agentUnderCilium("egress: ["+rule+"]")
		c := runByModel(t, Check{As: "agent"}, manifests)
		g.Expect(c.status).To(Equal(3), rule)
		g.Expect(json.Marshal(c.plan.Policies)).NotTo(MatchRegexp("MARK|FQDN|icmps|host|reserved|Group"))
		g.Expect(runByModel(t, Check{As: "agent", Excuses: []string{"policy=shop/c"}}, manifests).status).To(BeZero())
	}
}

func TestTheDestinationsUnexercisedRuleCountsWithAs(t *testing.T) {
	manifests := agent + db + agentMay("{to: ["+toDB+"]}") + ciliumPolicy(ciliumKind,
		"spec: {endpointSelector: {}, ingress: [{fromEndpoints: [{}], authentication: {mode: required}}]}")
	NewWithT(t).Expect(runByModel(t, Check{As: "agent"}, manifests).status).To(Equal(3))
}

func TestAClusterWidePolicyStaysInTheRunsNamespaces(t *testing.T) {
	g := NewWithT(t)
	c := runByModel(t, Check{}, agent+ciliumPolicy("CiliumClusterwideNetworkPolicy",
		"specs: [{endpointSelector: {}, egress: [{toEndpoints: [{matchLabels: {app: db}}]}]}]"))
	g.Expect(c.reached(fromAgent)).To(HaveKey("other pods with app=db in other namespaces"))
	g.Expect(c.plan.Policies).To(And(HaveLen(len(c.plan.Namespaces)), HaveEach(HaveField("Object.GetKind()", ciliumKind))))
}

func TestWrongCiliumPolicies(t *testing.T) {
	for rules, want := range map[string]string{
		"description: none":                                 "it must have a rule",
		"egress: [{toEndpoint: []}]":                        `unknown field "spec.egress[0].toEndpoint"`,
		"ingress: [{toEndpoints: []}]":                      `unknown field "spec.ingress[0].toEndpoints"`,
		"egress: [{toEntities: [internet]}]":                "not one of Cilium's entities",
		"egress: [{toEntities: [all], toCIDR: [8.8.8.8]}]":  "combines several kinds of peer",
		"egress: [{toPorts: [{ports: [{port: '70000'}]}]}]": "spec.egress[0]: toPorts",
	} {
		NewWithT(t).Expect(load(t, Check{}, agentUnderCilium(rules), "")).Error().To(MatchError(ContainSubstring(want)))
	}
}
