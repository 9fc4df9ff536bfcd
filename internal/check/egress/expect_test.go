package egress

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/internal/check/egress/egresstest"
)

var withAddresses = Check{PodCIDRs: []string{egresstest.PodCIDR}, APIServers: []string{egresstest.APIServer}}

func TestEveryBreakOfARightSetIsCaught(t *testing.T) {
	g := NewWithT(t)
	right := run(t, withAddresses, egresstest.Manifests, egresstest.Expectations)
	g.Expect(right.status).To(BeZero(), right.said)
	recorded := run(t, Check{}, egresstest.Manifests, "").written(t)
	g.Expect(run(t, Check{}, egresstest.Manifests, recorded).status).To(BeZero(), recorded)
	tried := map[string]bool{}
	for seed := range uint64(10) {
		for _, b := range egresstest.Breaks(seed) {
			if !tried[b.Manifests] {
				g.Expect(run(t, withAddresses, b.Manifests, egresstest.Expectations).status).To(BeElementOf(1, 3), b.Name)
				g.Expect(run(t, Check{}, b.Manifests, recorded).status).To(BeElementOf(1, 3), b.Name)
			}
			tried[b.Manifests] = true
		}
	}
	g.Expect(len(tried)).To(BeNumerically(">", 30))
}

func TestExpectations(t *testing.T) {
	const toPrivate, toData = "{to: [{ipBlock: {cidr: 10.0.0.0/8}}]}", "{to: [{namespaceSelector: {matchLabels: {a: b}}}]}"
	const closedToDB, openToDB = "closed: [{from: Pod/agent, to: Pod/db}]", "open: [{from: Pod/agent, to: Pod/db}]"
	const closedToInternet = "closed: [{from: Pod/agent, to: internet}]"
	const openToAPI = "open: [{from: Pod/agent, to: api-server}]"
	services := serviceOf("db", "{selector: {app: db}, ports: [{name: main, port: 80, targetPort: 5432}]}") +
		serviceOf("far", "{type: ExternalName, externalName: example.com}") + serviceOf("bare", "{ports: [{port: 1}]}") +
		serviceOf("dead", "{selector: {app: db}, ports: [{port: 1, targetPort: absent}]}")
	for _, test := range []struct {
		check         Check
		rules, expect string
		status        int
	}{
		{rules: "{to: [" + toDB + "], ports: [{port: 9, protocol: SCTP}]}", expect: closedToDB, status: 1},
		{rules: "{ports: [{port: 53, protocol: UDP}]}", expect: "closed: [{from: Pod/agent, to: dns, ports: 53}]", status: 1},
		{rules: "{ports: [{port: 53}]}", expect: "open: [{from: Pod/agent, to: dns, ports: 53}]", status: 1},
		{rules: "{ports: [{port: 1, endPort: 8}]}", expect: "open: [{from: Pod/agent, to: Pod/db, ports: 1-9}]", status: 1},
		{rules: "{ports: [{port: sql}]}", expect: "open: [{from: Pod/agent, to: Service/db, ports: [main, 80]}]"},
		{rules: "{ports: [{port: 80}]}", expect: "open: [{from: Pod/agent, to: Service/db}]", status: 1},
		{rules: "{ports: [{port: 22}]}", expect: "closed: [{from: Pod/agent, to: Service/db}]", status: 1},
		{expect: "closed: [{from: Pod/agent, to: Service/far}]", status: 3},
		{expect: "closed: [{from: Pod/agent, to: Service/bare}]", status: 3},
		{rules: "{}", expect: "open: [{from: Pod/agent, to: Service/dead}]", status: 3},
		{check: Check{Excuses: []string{"service=shop/far"}}, expect: "closed: [{from: Pod/agent, to: Service/far}]"},
		{rules: "{to: [{podSelector: {}}]}", expect: "closed: [{from: Pod/agent, to: Pod/agent}]", status: 1},

		// A range that is partly open fails either way.
		{rules: "{to: [{ipBlock: {cidr: 8.8.8.8/32}}]}", expect: closedToInternet, status: 1},
		{rules: "{to: [{ipBlock: {cidr: '2001:db8::/32'}}]}", expect: closedToInternet, status: 1},
		{rules: toPrivate, expect: closedToInternet},
		{rules: toPrivate, expect: "open: [{from: Pod/agent, to: 10.0.0.0/7, ports: all}]", status: 1},
		{rules: toPrivate, expect: "closed: [{from: Pod/agent, to: 10.0.0.0/7}]", status: 1},
		{rules: toPrivate, expect: "closed: [{from: Pod/agent, to: 10.0.0.0/7 except 10.0.0.0/8}]"},
		{rules: "{to: [{ipBlock: {cidr: 0.0.0.0/0}}]}", expect: "open: [{from: Pod/agent, to: internet, ports: 443}]"},

		// Nothing passes on a guess.
		{rules: toPrivate, expect: closedToDB, status: 3},
		{rules: toPrivate, expect: openToDB, status: 3},
		{check: Check{PodCIDRs: []string{"10.244.0.0/16"}}, rules: toPrivate, expect: closedToDB, status: 3},
		{check: Check{PodCIDRs: []string{"192.168.0.0/16"}}, rules: toPrivate, expect: closedToDB},
		{check: Check{Excuses: []string{"ip-block"}}, rules: toPrivate, expect: closedToDB},
		{check: Check{Excuses: []string{"ip-block"}}, rules: toPrivate, expect: openToDB, status: 1},
		{rules: toData, expect: closedToDB, status: 3},
		{check: Check{Excuses: []string{"namespace=shop"}}, rules: toData, expect: closedToDB},
		{rules: toPrivate, expect: "closed: [{from: Pod/agent, to: api-server}]", status: 3},
		{check: withAddresses, rules: toPrivate, expect: "closed: [{from: Pod/agent, to: api-server}]"},
		{rules: "{ports: [{port: 443}]}", expect: openToAPI, status: 3},
		{check: withAddresses, rules: "{ports: [{port: 443}]}", expect: openToAPI, status: 1},
		{rules: "{}", expect: "undecided: [{from: Pod/agent, to: dns}]\nclosed: [{from: Pod/db, to: dns}]", status: 1},
	} {
		in := networkPolicy("in", "{podSelector: {matchLabels: {app: db}}, policyTypes: [Egress]}")
		c := run(t, test.check, agent+db+services+in+agentMay(test.rules), test.expect)
		NewWithT(t).Expect(c.status).To(Equal(test.status), "%s\n%s\n%s", test.rules, test.expect, c.said)
	}
}

func TestANameCoversAllThatItSays(t *testing.T) {
	from := func(want state, to string) string { return fmt.Sprintf("%s: [{from: Pod/agent, to: %s}]", want, to) }
	on := func(port string) string { return agentMay("{ports: [{port: " + port + "}]}") }
	to := func(peer string) string { return agentMay("{to: [" + peer + "]}") }
	const api, proxy = "Service/kubernetes, ports: 443", "podSelector: {matchLabels: {app: proxy}}"
	const lake = "{apiVersion: v1, kind: Namespace, metadata: {name: lake, labels: {team: data}}}\n---\n"
	const rollout = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {template: {}}}\n---\n"
	const brokers = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: kafka}, spec: {replicas: 3}}\n---\n"
	billing := strings.Replace(db, "name: db", "name: db, namespace: billing", 1)
	dns := strings.Replace(serviceOf("kube-dns", "{selector: {a: b}, ports: [{port: 53, targetPort: 1053}]}"),
		"name: kube-dns", "name: kube-dns, namespace: kube-system", 1)
	onlyAgent := networkPolicy("in", "{podSelector: {}, ingress: [{from: [{podSelector: {matchLabels: {app: agent}}}]}]}")
	for _, test := range []struct {
		check             Check
		manifests, expect string
		status            int
	}{
		{withAddresses, on("443"), from(open, api), 1},
		{withAddresses, on("6443"), from(open, api), 0},
		{withAddresses, on("6443"), from(closed, api), 1},
		{Check{}, on("443"), from(open, api), 3},
		{Check{}, dns + on("1053"), from(closed, "dns, ports: 53"), 1},
		{Check{}, dns + on("1053"), from(open, "dns, ports: 53"), 0},
		{Check{}, dns + to("{namespaceSelector: {}, podSelector: {matchLabels: {k8s-app: kube-dns}}}"), from(open, "dns"), 1},
		{Check{}, billing + to("{namespaceSelector: {}, "+proxy+"}"), from(closed, "other pods in billing"), 1},
		{Check{}, to("{podSelector: {matchLabels: {a: b, c: d}}}"), from(closed, "other pods with a=b in shop"), 1},
		{Check{}, to("{" + proxy + "}"), from(closed, "other pods with a=b in shop"), 1},
		{Check{}, to("{" + proxy + "}"), from(closed, "other pods with app=x in shop"), 0},
		{
			Check{}, lake + to("{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: lake}}}"),
			from(closed, "other pods in other namespaces with team=data"), 1,
		},
		{Check{}, on("web"), from(closed, "other pods in shop, ports: 8000"), 3},
		{Check{}, on("web"), from(open, "other pods in shop, ports: web"), 0},
		{Check{As: "agent"}, db + rollout + agentMay(""), from(closed, "workloads"), 3},
		{Check{As: "agent"}, rollout + agentMay(""), from(closed, "Rollout/web"), 3},
		{Check{}, brokers + onlyAgent, "open: [{from: workloads, to: StatefulSet/kafka, ports: 1}]", 1},
	} {
		c := run(t, test.check, agent+test.manifests, test.expect)
		NewWithT(t).Expect(c.status).To(Equal(test.status), "%s\n%s\n%s", test.manifests, test.expect, c.said)
	}
	NewWithT(t).Expect(load(t, Check{As: "agent"}, agent+db, "closed: [{from: workloads, to: dns}]")).Error().
		To(MatchError(ContainSubstring("--as")))
}

func TestWrongExpectations(t *testing.T) {
	manifests := agent + db + strings.Replace(db, "name: db", "name: db, namespace: lake", 1) +
		serviceOf("s", "{selector: {app: agent}, ports: [{port: 80}]}")
	for text, want := range map[string]string{
		"# nothing\n":                   "it expects nothing",
		"open: []":                      "it expects nothing",
		"others: open":                  "others can only be closed",
		"version: 2":                    "this release reads version 1",
		"opne: []":                      `expect.yaml:1: the key "opne" is not one of`,
		"open: []\nopen: []":            "expect.yaml:2: the key open is there twice",
		"open: []\n---\nothers: closed": "second document",

		"closed: [{from: Pod/agent}]":                           "needs both from and to",
		"closed: [{from: Pod/agent, to: dns, port: 53}]":        `the key "port"`,
		"closed: [{from: Pod/agent, to: dns, ports: []}]":       "ports must be one value, or a list of one or more",
		"closed: [{from: Pod/agent, to: dns, ports: 0}]":        "is not a port",
		"closed: [{from: Pod/agent, to: dns, ports: web}]":      "has no port named web",
		"closed: [{from: Pod/agnet, to: dns}]":                  "no such workload or Service",
		"closed: [{from: Pod/agent, to: Pod/db}]":               "it could be Pod shop/db or Pod lake/db",
		"closed: [{from: Pod/agent, to: 10.0.0/8}]":             "is not a CIDR",
		"closed: [{from: Pod/agent, to: other pods in shpo}]":   "nothing in the input names that namespace",
		"closed: [{from: workloads in shpo, to: dns}]":          "it stands for nothing",
		"closed: [{from: Pod/agent, to: Service/s, ports: 81}]": "has no port 81",
		"closed: [{from: internet, to: dns}]":                   "one end of a flow must be a workload",
		"open: [{from: Pod/agent, to: internet}]":               "give ports",

		"open: [{from: Pod/agent, to: 8.8.8.8, ports: 53}]\nclosed: [{from: workloads, to: internet}]": "contradicts line 1",
	} {
		NewWithT(t).Expect(load(t, Check{}, manifests, text)).Error().To(MatchError(ContainSubstring(want)), text)
	}
	NewWithT(t).Expect(load(t, Check{As: "agent"}, manifests, "closed: [{from: Pod/lake/db, to: dns}]")).Error().
		To(MatchError(ContainSubstring("--as")))
}

func TestAFileFromWindowsIsRead(t *testing.T) {
	c := run(t, Check{}, agent+agentMay("{}"), "\ufeffclosed:\r\n  - from: Pod/agent\r\n    to: internet\r\n")
	NewWithT(t).Expect(c.said).To(ContainSubstring("expect.yaml:2: Pod/agent, to internet must be closed"))
}

func TestTheSchemaAgreesWithTheReader(t *testing.T) {
	g := NewWithT(t)
	schema, err := jsonschema.NewCompiler().Compile("../../../docs/egress-expect.schema.json")
	g.Expect(err).To(Succeed())
	validate := func(text string) error {
		encoded, err := yaml.YAMLToJSON([]byte(text))
		g.Expect(err).To(Succeed())
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
		return schema.Validate(value)
	}
	example, err := os.ReadFile("../../../examples/egress/expect.yaml")
	g.Expect(err).To(Succeed())
	for _, text := range []string{string(example), egresstest.Expectations, run(t, Check{}, agent, "").written(t)} {
		g.Expect(validate(text)).To(Succeed())
	}
	for _, text := range []string{
		"open: []", "others: open", "closed: [{from: a}]", "closed: [{from: a, to: b, port: 1}]",
	} {
		g.Expect(validate(text)).NotTo(Succeed(), text)
	}
}

func randomPolicy(random *rand.Rand, name string) string {
	one := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	selector := func() string {
		return one("{}", "{matchLabels: {app: agent}}", "{matchLabels: {app: db}}", "{matchLabels: {app: x}}",
			"{matchExpressions: [{key: app, operator: NotIn, values: [db, z]}]}")
	}
	rule := func(field string) string {
		peer := one("{podSelector: "+selector()+"}", "{namespaceSelector: "+selector()+", podSelector: "+selector()+"}",
			"{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: lake}}}", "",
			"{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8]}}", "{ipBlock: {cidr: 10.1.0.0/16}}",
			"{ipBlock: {cidr: 128.0.0.0/1, except: [192.0.2.0/24]}}", "{ipBlock: {cidr: '::/0'}}")
		port := one("", "{port: 80}", "{port: sql}", "{port: 70, endPort: 6000}", "{protocol: UDP}",
			"{port: 9, protocol: SCTP}")
		return fmt.Sprintf("{%s: [%s], ports: [%s]}", field, peer, port)
	}
	return networkPolicy(name, fmt.Sprintf("{podSelector: %s, policyTypes: [%s], egress: [%s, %s], ingress: [%s]}",
		selector(), one("", "Egress", "Ingress", "Ingress, Egress"), rule("to"), rule("to"), rule("from")))
}

func TestARecordedMatrixPassesUntilAFlowChanges(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	base := agent + db + serviceOf("db", "{selector: {app: db}, ports: [{port: 80, targetPort: sql}]}")
	isInEveryRun := func(e *endpoint) bool {
		return e.workload != nil || e.name == dnsName || e.name == "other pods in shop"
	}
	surelyOpen := func(c checked) map[string]string {
		open := map[string]string{}
		for _, f := range c.experiment.flows {
			if c.shown(f.from, f.to) != nil && isInEveryRun(f.from) && isInEveryRun(f.to) {
				open[f.from.name+" "+f.to.name] = f.surelyOpen().String()
			}
		}
		return open
	}
	changed := 0
	for range 60 {
		manifests := base + randomPolicy(random, "a") + randomPolicy(random, "b")
		before := run(t, Check{}, manifests, "")
		g.Expect(before.outcome.matrix.Disagreements).To(BeEmpty(), manifests)
		recorded := before.written(t)
		again := run(t, Check{}, manifests, recorded)
		g.Expect(again.status).To(BeZero(), "%s\n%s\n%s", manifests, recorded, again.said)
		manifests += randomPolicy(random, "c")
		if after := run(t, Check{}, manifests, recorded); !maps.Equal(surelyOpen(before), surelyOpen(after)) {
			g.Expect(after.status).NotTo(BeZero(), "%s\n%s", manifests, recorded)
			changed++
		}
	}
	g.Expect(changed).To(BeNumerically(">", 15))
}
