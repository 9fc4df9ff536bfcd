package egress

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/report/flows"
)

func TestWhatRulesOpen(t *testing.T) {
	type open = map[string]string
	const data = "namespaceSelector: {matchLabels: {team: data}}"
	const lake = "{apiVersion: v1, kind: Namespace, metadata: {name: lake, labels: {team: data}}}"
	for rules, want := range map[string]open{
		"{to: [" + toDB + "], ports: [{port: 80, endPort: 90, protocol: UDP}, {port: sql}, {protocol: SCTP}]}": {
			"Pod shop/db": "5432/TCP, 80-90/UDP, all/SCTP",
		},
		"{to: [{podSelector: {matchLabels: {app: db}}, " + data + "}], ports: [{port: 80}]}": {
			"other pods with app=db in lake": "80/TCP",
		},
		"{to: [" + toDB + ", {" + data + "}], ports: [{port: 80}]}": {
			"Pod shop/db": "80/TCP", "other pods in lake": "80/TCP",
		},
		"{to: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [db, x]}]}}]}": {
			"Pod shop/db": "all ports", "other pods with app=x in shop": "all ports",
		},
		"{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}, {ipBlock: {cidr: 10.1.2.3/24}}]}": {
			"10.0.0.0/8 except 10.1.0.0/16": "all ports", "10.1.2.0/24": "all ports",
		},
		"{to: [{ipBlock: {cidr: '::/0', except: ['2001:db8::/32']}}], ports: [{port: 443}]}": {
			"internet-ipv6 except 2001:db8::/32": "443/TCP", "private-ipv6": "443/TCP",
		},
		"{to: [{ipBlock: {cidr: 0.0.0.0/1}}], ports: [{port: 1}]}": {
			"internet in 0.0.0.0/1": "1/TCP", "private in 0.0.0.0/1": "1/TCP",
		},
	} {
		g, c := NewWithT(t), run(t, Check{As: "agent"}, agent+db+agentMay(rules)+lake, "")
		g.Expect(c.reached(fromAgent)).To(Equal(want), rules)
		g.Expect(c.status).To(BeZero(), c.said)
	}
}

func TestTheDestinationMustAllowAFlowToo(t *testing.T) {
	g := NewWithT(t)
	refuses := networkPolicy("in", "{podSelector: {matchLabels: {app: db}}, ingress: [{ports: [{port: 1}]}]}")
	c := run(t, Check{}, agent+db+agentMay("{to: ["+toDB+"]}")+refuses, "open: [{from: Pod/agent, to: Pod/db}]")
	g.Expect(c.reached(fromAgent)).To(Equal(map[string]string{"Pod shop/db": "1/TCP"}))
	g.Expect(c.status).To(Equal(1))
	g.Expect(c.said).To(MatchRegexp(`closed on 5432/TCP .* shop/in, ingress rule 1 \(\S+app.yaml:7\) allows only 1/TCP`))
}

func TestARuleThatNamesTheServicesPort(t *testing.T) {
	g := NewWithT(t)
	service := serviceOf("db", "{selector: {app: db}, ports: [{port: 80, targetPort: sql}]}")
	c := run(t, Check{As: "Pod/agent"}, agent+db+service+agentMay("{to: ["+toDB+"], ports: [{port: 80}]}"), "")
	g.Expect(c.reached(fromAgent)).NotTo(HaveKey("Service shop/db"))
	g.Expect(matrixText(c.flows())).To(ContainSubstring("Service shop/db (80/TCP is its pods' 5432/TCP)"))
	g.Expect(c.said).To(ContainSubstring("the Service's port, 80/TCP, but a policy applies to the pod's, 5432/TCP"))
}

func TestFindingsWithNoExpectations(t *testing.T) {
	const allButPrivate = "{to: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8]}}]"
	for _, test := range []struct {
		manifests string
		status    int
		said      string
	}{
		{agent, 1, "no policy selects it"},
		{agent + agentMay("{}"), 1, "the internet is open"},
		{agent + agentMay(allButPrivate+"}"), 1, "the internet is open: it reaches internet on all ports"},
		{agent + agentMay("{to: [{ipBlock: {cidr: 0.0.0.0/1}}, {ipBlock: {cidr: 128.0.0.0/1}}]}"), 1, "the internet is open"},
		{agent + agentMay(allButPrivate+", ports: [{port: 443}]}"), 0, "it reaches internet on 443/TCP"},
		{agent + networkPolicy("p", "{podSelector: {}, policyTypes: [Ingress], egress: [{}]}"), 1, "leave them out"},
		{agent + agentMay(""), 0, "cluster DNS: it does not reach it on 53/UDP"},
		{agent + agentMay("{to: [{namespaceSelector: {matchLabels: {name: kube-system}}}]}"), 0, "no Namespace kube-system"},
		{agent + agentMay("{to: ["+toDB+"]}"), 0, "egress rule 1: it selects no workload"},
		{agent + agentMay("") + networkPolicy("p", "{podSelector: {matchLabels: {app: agnet}}}"), 0, "selects no workload"},
		{agent + networkPolicy("p", "{podSelector: {}, ingress: [{ports: [{port: 1}]}]}"), 1, "only 5432/TCP is served"},
		{template("v1beta1", "service: true"), 1, "the default policy of SandboxTemplate shop/t, egress rule 1"},
		{template("v1alpha1", "networkPolicyManagement: Unmanaged, networkPolicy: {}"), 1, "Management: Unmanaged, so its"},
		{template("v1alpha1", "networkPolicy: {}"), 0, "cluster DNS"},
	} {
		g, c := NewWithT(t), run(t, Check{}, test.manifests, "")
		g.Expect(c.said).To(ContainSubstring(test.said), test.manifests)
		g.Expect(c.status).To(Equal(test.status), c.said)
	}
}

func TestWhatCannotBeJudgedIsIncompleteUnlessExcused(t *testing.T) {
	const deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}\n---\n"
	const contradiction = "{matchExpressions: [{key: a, operator: Exists}, {key: a, operator: DoesNotExist}]}"
	byHash := networkPolicy("p", "{podSelector: {matchLabels: {pod-template-hash: a}}}")
	denyAll := agent + networkPolicy("deny", "{podSelector: {}, policyTypes: [Egress]}")
	for flag, manifests := range map[string]string{
		"--excuse host-network=shop/proxy": podOf("proxy", "hostNetwork: true"),
		"--excuse workload=shop/web":       deployment + byHash,
		"--excuse policy=shop/out":         agentMay("{to: [{podSelector: " + contradiction + "}]}"),

		"--excuse-kind Prometheus.monitoring.coreos.com": "{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, " +
			"metadata: {name: p}}",
		"--excuse-kind NetworkPolicy.projectcalico.org": "{apiVersion: projectcalico.org/v3, kind: NetworkPolicy, " +
			"metadata: {name: p}}",
	} {
		g, c := NewWithT(t), run(t, Check{}, denyAll+manifests, "")
		g.Expect(c.status).To(Equal(3), flag)
		g.Expect(c.said).To(ContainSubstring("to accept that, give " + flag))
		value := strings.Fields(flag)[1:]
		excusing := Check{Excuses: value}
		if strings.HasPrefix(flag, "--excuse-kind") {
			excusing = Check{ExcusedKinds: value}
		}
		c = run(t, excusing, denyAll+manifests, "")
		g.Expect(c.status).To(BeZero(), flag)
		g.Expect(c.said).To(ContainSubstring("excused by " + flag))
	}
}

func TestAPolicyThatIsLeftOutKeepsAFailureFromBeingCertain(t *testing.T) {
	const admin = "{apiVersion: policy.networking.k8s.io/v1alpha1, kind: AdminNetworkPolicy, metadata: {name: a}}"
	for _, expect := range []string{"", "others: closed"} {
		NewWithT(t).Expect(run(t, Check{}, agent+admin, expect).status).To(Equal(3))
		NewWithT(t).Expect(run(t, Check{Excuses: []string{"policy=a"}}, agent+admin, expect).status).To(Equal(1))
	}
}

func TestARealPodSettlesItsWorkloadsLabels(t *testing.T) {
	const manifests = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web-a-b, labels: {pod-template-hash: a},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-a, uid: a, controller: true}]}}
---
`
	byHash := networkPolicy("p", "{podSelector: {matchLabels: {pod-template-hash: a}}, policyTypes: [Egress]}")
	g, c := NewWithT(t), run(t, Check{As: "Pod/web-a-b"}, manifests+byHash, "")
	g.Expect(c.status).To(BeZero(), c.said)
	g.Expect(c.outcome.matrix.Workloads).To(HaveExactElements(HaveField("Name", "Deployment shop/web")))
}

func TestOneRealPodDoesNotHideTheOtherReplicas(t *testing.T) {
	const manifests = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 3}}
---
{apiVersion: v1, kind: Pod, metadata: {name: db-0, labels: {statefulset.kubernetes.io/pod-name: db-0},
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: a, controller: true}]}}
---
`
	first := networkPolicy("p", "{podSelector: {matchLabels: {"+podNameLabel+": db-0}}, policyTypes: [Egress]}")
	NewWithT(t).Expect(run(t, Check{}, manifests+first, "").said).To(
		ContainSubstring("StatefulSet shop/db with another " + podNameLabel + ": the internet is open"))
}

func TestAnEditedTemplateOutdatesThePolicyThatItControls(t *testing.T) {
	const old = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: t-network-policy,
  ownerReferences: [{apiVersion: a/v1, kind: SandboxTemplate, name: t, uid: a, controller: true}]},
  spec: {podSelector: {}, policyTypes: [Egress]}}`
	NewWithT(t).Expect(run(t, Check{}, template("v1beta1", "service: true")+old, "").status).To(Equal(1))
}

func TestPodsThatASelectorTellsApartGetRowsOfTheirOwn(t *testing.T) {
	const set = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, " +
		"spec: {replicas: 3, template: {metadata: {labels: {app: db}}}}}\n---\n"
	g := NewWithT(t)
	manifests := agent + set + serviceOf("db", "{clusterIP: None, selector: {app: db}, ports: [{port: 1}]}") +
		agentMay("{to: [{podSelector: {matchLabels: {apps.kubernetes.io/pod-index: '0'}}}]}")
	for _, want := range states[:2] {
		c := run(t, Check{}, manifests, fmt.Sprintf("%s: [{from: Pod/agent, to: Service/db}]", want))
		g.Expect(c.reached(fromAgent)).To(Equal(map[string]string{
			"StatefulSet shop/db with apps.kubernetes.io/pod-index=0": "all ports",
		}))
		g.Expect(c.status).To(Equal(1), "it is partly open")
	}
}

func TestADisagreementWithTheRulesNeverPasses(t *testing.T) {
	g := NewWithT(t)
	manifests := agent + db + agentMay("{to: ["+toDB+"], ports: [{port: 80}]}")
	first, err := load(t, Check{As: "agent"}, manifests, "")
	g.Expect(err).To(Succeed())
	for i := range first.plan.Attempts {
		e, _ := load(t, Check{As: "agent"}, manifests, "")
		raw := simulate(e.plan)
		raw.Trial.Arrivals[i] = !raw.Trial.Arrivals[i]
		g.Expect(judge(e, raw).status).To(Equal(1), e.describeAttempt(i))
	}
	raw := simulate(first.plan)
	raw.Control.Arrivals[0] = false
	g.Expect(judge(first, raw).status).To(Equal(3), "the control missed an attempt")
}

func TestNoAttemptAimsAtAnAddressOfTheUsers(t *testing.T) {
	g := NewWithT(t)
	e, err := load(t, Check{APIServers: []string{"192.0.2.1:6443"}}, template("v1beta1", "service: true"), "")
	g.Expect(err).To(Succeed())
	g.Expect(isInside(e.plan.Area, prefixes("198.18.0.0/15")[0])).To(BeTrue())
	for _, s := range e.plan.Stations {
		g.Expect(!s.StandIn.IsValid() || e.plan.Area.Contains(s.StandIn)).To(BeTrue())
	}
}

func TestEvidenceHasNoLabelThatOnlyAWorkloadHas(t *testing.T) {
	c := run(t, Check{}, strings.Replace(agent, "{app: agent}", "{app: agent, customer: MARK1}", 1)+agentMay("")+
		"{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {account: MARK2}}}", "")
	for _, claim := range c.Claims() {
		NewWithT(t).Expect(string(c.observationOf(claim.ID).Evidence)).To(
			And(ContainSubstring(fromAgent), Not(ContainSubstring("MARK")), Not(ContainSubstring("arrivals"))))
	}
}

func TestDiffShowsFlowsThatOpened(t *testing.T) {
	g := NewWithT(t)
	matrixOf := func(rules string) *flows.Matrix {
		return run(t, Check{As: "agent", PodCIDRs: []string{"192.168.0.0/16"}, APIServers: []string{"192.168.0.1:1"}},
			agent+db+agentMay(rules), "").flows()
	}
	tight := matrixOf("{to: [" + toDB + ", {ipBlock: {cidr: 10.0.0.0/9}}, {ipBlock: {cidr: 10.128.0.0/9}}]}")
	opened, closed := flows.Compare(tight, matrixOf("{to: ["+toDB+", {ipBlock: {cidr: 10.0.0.0/8}}]}"), false)
	g.Expect(append(opened, closed...)).To(BeEmpty(), "the same addresses, written in another way")

	one, both := run(t, Check{As: "agent"}, agent+db, ""), run(t, Check{}, agent+db, "")
	opened, _ = flows.Compare(one.flows(), both.flows(), false)
	g.Expect(opened).To(BeEmpty(), "a source that was not tried before has not changed")

	wide := matrixOf("{}")
	opened, closed = flows.Compare(tight, wide, false)
	g.Expect(closed).To(BeEmpty())
	g.Expect(opened).To(HaveExactElements(HaveField("Lines", HaveExactElements(HaveField("To", And(
		ContainElements("internet", "dns", "other pods with app=db in other namespaces"),
		Not(ContainElement("Pod shop/db")), Not(ContainElement("10.0.0.0/9"))))))))
	inLake := "{matchLabels: {kubernetes.io/metadata.name: lake}}"
	for _, narrow := range []string{
		inLake + ", podSelector: {matchLabels: {app: x}}", "{}, podSelector: {matchLabels: {app: x, a: b}}",
	} {
		anywhere := matrixOf("{to: [{namespaceSelector: {}, podSelector: {matchLabels: {app: x}}}]}")
		opened, _ = flows.Compare(anywhere, matrixOf("{to: [{namespaceSelector: "+narrow+"}]}"), false)
		g.Expect(opened).To(BeEmpty(), narrow)
	}
	withAPI := func(second string) *flows.Matrix {
		return run(t, Check{APIServers: []string{"10.0.0.1:1", second}}, agent+agentMay("{ports: [{port: 1}]}"), "").flows()
	}
	opened, closed = flows.Compare(withAPI("10.0.0.2:1"), withAPI("10.0.0.3:1"), false)
	g.Expect(append(opened, closed...)).To(BeEmpty(), "an API server has moved")
	for _, redacted := range []bool{false, true} {
		opened, closed = flows.Compare(wide, tight, redacted)
		g.Expect(closed).To(HaveLen(1))
		g.Expect(redacted || opened == nil).To(BeTrue())
	}
}

func TestWrongInput(t *testing.T) {
	var peers, nested []string
	for i := range 500 {
		peers = append(peers, fmt.Sprintf("{podSelector: {matchLabels: {app: a%d}}}", i))
		nested = append(nested, fmt.Sprintf("{ipBlock: {cidr: 10.0.0.0/%d}}", 8+i%24))
	}
	for manifests, want := range map[string]string{
		agentMay("{}"): "no pod, workload or SandboxTemplate",
		agent + agentMay("{}") + agentMay("{to: []}"):                  "it is also at",
		agent + agentMay("{too: []}"):                                  "spec.egress[0].too: is not a field",
		agent + agentMay("{to: [{}]}"):                                 "spec.egress[0].to[0]: it must have either",
		agent + networkPolicy("p", "{ingress: [{from: [{}]}]}"):        "spec.ingress[0].from[0]: it must have either",
		agent + agentMay("{to: [{ipBlock: {cidr: 10.0.0.1}}]}"):        "is not a CIDR",
		agent + agentMay(`{ports: [{port: "80"}]}`):                    "write a number without quotes",
		agent + agentMay("{ports: [{port: 80, protocol: tcp}]}"):       "not TCP, UDP or SCTP",
		agent + agentMay("{ports: [{port: 80, endPort: 79}]}"):         "endPort",
		agent + agentMay("{to: ["+strings.Join(peers, ",")+"]}"):       "limit of 300",
		agent + agentMay("{to: ["+strings.Join(peers[:100], ",")+"]}"): "limit of 90 test pods",
		agent + agentMay("{to: ["+strings.Join(nested, ",")+"]}"):      "nested too deeply",
		podOf("agent", "hostNetwork: true"):                            "hostNetwork",
		template("v1beta1", "networkPolicies: {}"):                     `unknown field "spec.networkPolicies"`,

		template("v1beta1", "networkPolicy: {egress: [{ports: [{port: 0}]}]}"): "spec.networkPolicy.egress[0].ports[0]",
	} {
		NewWithT(t).Expect(load(t, Check{}, manifests, "")).Error().To(MatchError(ContainSubstring(want)))
	}
	for want, c := range map[string]Check{
		"neither a file nor a workload": {As: "absent"},
		"--excuse":                      {Excuses: []string{"everything"}},
		"--pod-cidr":                    {PodCIDRs: []string{"10.0.0.0"}},
		"--api-server":                  {APIServers: []string{"10.0.0.1"}},
		"only one of":                   {AllNamespaces: true},
		"matrix_test.go exists":         {WriteExpect: "matrix_test.go"},
	} {
		NewWithT(t).Expect(load(t, c, agent, "")).Error().To(MatchError(ContainSubstring(want)))
	}
}

func TestRecordedEvidence(t *testing.T) {
	claimtest.Recorded(t, followsRules).RefutedWhen("a flow is open against the rules", func(e *matrixEvidence) {
		e.Disagreements = []disagreement{{Object: e.Workloads[0], Open: flows.All}}
	})
	claimtest.Recorded(t, isRestricted).RefutedWhen("the internet is open", func(e *restrictionEvidence) {
		e.Workloads[0].Open = flows.Every(flows.TCP)
	})
	claimtest.Recorded(t, asExpected).RefutedWhen("a flow that must be open is not", func(e *expectedEvidence) {
		e.Comparisons[0].Flows[0].Open = flows.Ports{}
	})
}
