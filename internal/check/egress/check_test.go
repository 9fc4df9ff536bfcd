package egress

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/check"
)

const workload = "{apiVersion: v1, kind: Pod, metadata: {name: agent, labels: {app: agent}}, " +
	"spec: {containers: [{name: a, image: a}]}}\n---\n"

func networkPolicy(spec string) string {
	return "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p}, spec: " + spec + "}\n---\n"
}

func egress(rules string) string { return networkPolicy("{podSelector: {}, egress: [" + rules + "]}") }

func template(spec string) string {
	return "{apiVersion: extensions.agents.x-k8s.io/v1beta1, kind: SandboxTemplate, metadata: {name: t}, " +
		"spec: {podTemplate: {spec: {}}, " + spec + "}}\n---\n"
}

func load(text, as string) (*experiment, error) {
	return loadWith(&Check{Files: []string{"-"}, As: as, Namespace: "shop"}, check.NewInput(strings.NewReader(text)))
}

func loadWith(c *Check, in *check.Input) (*experiment, error) {
	loaded, err := c.Load(context.Background(), in)
	if err != nil {
		return nil, err
	}
	return loaded.(*experiment), nil
}

// paths returns the paths that the rules allow, and how many they do not.
func paths(g *WithT, text string) (allowed []string, denied int) {
	c, err := load(text, "")
	g.Expect(err).To(Succeed())
	set := c.plan.rules()
	m, err := c.plan.designMatrix(set)
	g.Expect(err).To(Succeed())
	for _, s := range m.servers {
		for _, p := range m.ports {
			for _, protocol := range []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP} {
				if set.allows(target{testServer: s, ip: netip.MustParseAddr("10.244.1.5"), port: p, protocol: protocol}) {
					allowed = append(allowed, fmt.Sprint(s, " ", protocol, " ", p))
				} else {
					denied++
				}
			}
		}
	}
	return allowed, denied
}

func TestWhatRulesAllow(t *testing.T) {
	const db, data = "podSelector: {matchLabels: {app: db}}", "namespaceSelector: {matchLabels: {team: data}}"
	for _, test := range []struct {
		rules string
		want  []string
	}{
		{"{to: [{" + db + "}], ports: [{port: 80}]}", []string{"app=db in shop TCP 80"}},
		{
			"{to: [{" + db + "}], ports: [{port: 80, endPort: 90, protocol: UDP}]}",
			[]string{"app=db in shop UDP 80", "app=db in shop UDP 90"},
		},
		{"{to: [{" + db + "}], ports: [{port: sql}]}", []string{"app=db in shop TCP sql"}},
		{"{to: [{" + db + "}], ports: [{protocol: UDP}]}", []string{"app=db in shop UDP 20000"}},
		{"{to: [{" + db + ", " + data + "}], ports: [{port: 80}]}", []string{"app=db in lake TCP 80"}},
		{
			"{to: [{" + db + "}, {" + data + "}], ports: [{port: 80}]}",
			[]string{"app=db in shop TCP 80", "no labels in lake TCP 80"},
		},
		{
			"{to: [{" + db + ", namespaceSelector: {}}], ports: [{port: 80}]}",
			[]string{"app=db in shop TCP 80", "app=db in another namespace TCP 80"},
		},
		{
			"{to: [{podSelector: {matchExpressions: [{key: a, operator: In, values: [x, z]}]}}], ports: [{port: 1}]}",
			[]string{"a=x in shop TCP 1", "a=z in shop TCP 1"},
		},
		{"{to: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8]}}]}", nil},
		{
			"{to: [{ipBlock: {cidr: 0.0.0.0/0}}], ports: [{port: 80}]}",
			[]string{"no labels in shop TCP 80", "no labels in another namespace TCP 80"},
		},
		{
			"{to: [{podSelector: {matchExpressions: [{key: a, operator: In, values: [x, z]}, " +
				"{key: a, operator: NotIn, values: [x]}]}}], ports: [{port: 1}]}",
			[]string{"a=z in shop TCP 1"},
		},
	} {
		g := NewWithT(t)
		lake := "{apiVersion: v1, kind: Namespace, metadata: {name: lake, labels: {team: data}}}"
		allowed, denied := paths(g, workload+egress(test.rules)+lake)
		g.Expect(allowed).To(ConsistOf(test.want), test.rules)
		g.Expect(denied).NotTo(BeZero(), test.rules)
	}
}

func TestAPolicyThatMissesTheWorkloadRestrictsNothing(t *testing.T) {
	for _, test := range []struct{ text, note string }{
		{networkPolicy("{podSelector: {matchLabels: {app: agnet}}, policyTypes: [Egress]}"), "does not select the workload"},
		{networkPolicy("{podSelector: {}, egress: []}"), "does not restrict egress"},
		{networkPolicy("{podSelector: {}, policyTypes: [Ingress], egress: [{}]}"), "does not restrict egress"},
		{
			strings.Replace(egress("{ports: [{port: 1}]}"), "name: p", "name: p, namespace: other", 1),
			"is not in the workload's namespace",
		},
	} {
		g := NewWithT(t)
		in := check.NewInput(strings.NewReader(workload + test.text))
		g.Expect(loadWith(&Check{Files: []string{"-"}, Namespace: "shop"}, in)).Error().To(Succeed())
		g.Expect(in.Notes).To(ConsistOf(ContainSubstring(test.note)))
		_, denied := paths(g, workload+test.text)
		g.Expect(denied).To(BeZero())
	}
}

func TestARuleThatOnlyExcludesStillHasSomethingBlocked(t *testing.T) {
	for _, rules := range []string{
		"{to: [{namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, " +
			"values: [kube-system]}]}}]}",
		"{to: [{namespaceSelector: {}, podSelector: {matchExpressions: [{key: secret, operator: DoesNotExist}]}}]}",
		"{ports: [{port: 1024, endPort: 65535}, {port: 1024, endPort: 65535, protocol: UDP}]}",
	} {
		g := NewWithT(t)
		_, denied := paths(g, workload+egress(rules))
		g.Expect(denied).NotTo(BeZero(), rules)
	}
}

func TestEveryPolicyThatWouldApplyDoes(t *testing.T) {
	g := NewWithT(t)
	chart := filepath.Join(t.TempDir(), "chart.yaml")
	job := "{apiVersion: batch/v1, kind: Job, metadata: {name: agent}, spec: {template: {spec: {}}}}\n---\n"
	policy := networkPolicy("{podSelector: {matchLabels: {job-name: agent}}, egress: [{}]}")
	g.Expect(os.WriteFile(chart, []byte(job+policy), 0o600)).To(Succeed())
	for _, files := range [][]string{{"-"}, {"-", chart}} {
		c, err := loadWith(&Check{Files: files, As: chart, Namespace: "shop"}, check.NewInput(strings.NewReader(workload)))
		g.Expect(err).To(Succeed())
		g.Expect(c.plan.rules().rules).To(HaveLen(1))
	}
}

func TestOutsideAddressesAreNotExercised(t *testing.T) {
	g := NewWithT(t)
	c, err := load(template("networkPolicy: {egress: [{to: [{ipBlock: {cidr: 203.0.113.0/24}}]}, "+
		"{ports: [{port: 9, protocol: SCTP}]}]}"), "sandboxtemplate/t")
	g.Expect(err).To(Succeed())
	g.Expect(c.plan.rules().notExercised()).To(ConsistOf(
		HaveSuffix("rule 1: ipBlock 203.0.113.0/24"),
		ContainSubstring("every outside address"),
		HaveSuffix("rule 2: SCTP"),
	))
}

func TestWrongInput(t *testing.T) {
	var peers, ports []string
	for i := range 500 {
		peers = append(peers, fmt.Sprintf("{podSelector: {matchLabels: {app: a%d}}}", i))
		ports = append(ports, fmt.Sprintf("{port: %d}", i+1))
	}
	for _, test := range []struct{ text, want string }{
		{egress("{}"), "no pod, workload or SandboxTemplate"},
		{workload + template("service: true"), "2 workloads (Pod/agent, SandboxTemplate/t)"},
		{workload + egress("{}") + egress("{to: []}"), "it is also at"},
		{workload + egress("{too: []}"), "spec.egress[0].too: is not a field"},
		{workload + egress("{to: [{}]}"), "spec.egress[0].to[0]: it must have either"},
		{workload + egress("{to: [{ipBlock: {cidr: 10.0.0.1}}]}"), "is not a CIDR"},
		{workload + egress(`{ports: [{port: "80"}]}`), "write a number without quotes"},
		{workload + egress("{ports: [{port: 80, protocol: tcp}]}"), "not TCP, UDP or SCTP"},
		{workload + egress("{ports: [{port: 80, endPort: 79}]}"), "endPort"},
		{workload + egress("{to: ["+strings.Join(peers, ",")+"]}"), "limit of 40 test servers"},
		{workload + egress("{ports: ["+strings.Join(ports, ",")+"]}"), "limit of 800 paths"},
		{workload + "{apiVersion: cilium.io/v2, kind: CiliumNetworkPolicy, metadata: {name: c}}", "only NetworkPolicy"},
		{strings.Replace(workload, "spec: {", "spec: {hostNetwork: true, ", 1), "hostNetwork"},
		{
			template("service: true") +
				networkPolicy("{podSelector: {matchLabels: {agents.x-k8s.io/claim-uid: a}}, egress: [{}]}"),
			"is set by the SandboxTemplate controller",
		},
		{template("networkPolicies: {}"), `unknown field "spec.networkPolicies"`},
		{template("networkPolicy: {egress: [{too: []}]}"), `unknown field "spec.networkPolicy.egress[0].too"`},
	} {
		NewWithT(t).Expect(load(test.text, "")).Error().To(MatchError(ContainSubstring(test.want)))
	}
	NewWithT(t).Expect(load(workload, "absent")).Error().To(MatchError(ContainSubstring("neither a file nor a workload")))
}

func TestClaims(t *testing.T) {
	claimtest.DoctorPaths(claimtest.Recorded(t, followsRules), func(e *evidence) []reach.Path { return e.Paths })
	claimtest.Recorded(t, isRestricted).RefutedWhen("everything is reached", func(e *evidence) {
		for i := range e.Paths {
			e.Paths[i].Arrived = true
		}
	})
}

func TestEvidenceHasNamesAndNoLabelOrRule(t *testing.T) {
	g := NewWithT(t)
	c, err := load(strings.Replace(workload, "app: agent", "customer: MARK1", 1)+
		"{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {account: MARK2}}}\n---\n"+
		networkPolicy("{podSelector: {matchLabels: {app: MARK3}}, policyTypes: [Egress]}"), "")
	g.Expect(err).To(Succeed())
	g.Expect(json.Marshal(c.plan.subject())).To(And(ContainSubstring("NetworkPolicy p"), Not(ContainSubstring("MARK"))))
}

func TestASubstituteMakesBothClaimsEmulated(t *testing.T) {
	for _, used := range []bool{true, false} {
		matrix := reach.Matrix{Enforcement: reach.Enforcement{Substitute: used}}
		arms := claim.Arms[evidence]{Trial: evidence{Matrix: matrix}}
		NewWithT(t).Expect(followsRules.Judge(arms).Emulated).To(Equal(used))
		NewWithT(t).Expect(isRestricted.Judge(arms).Emulated).To(Equal(used))
	}
}
