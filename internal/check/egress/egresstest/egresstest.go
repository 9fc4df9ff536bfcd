// Package egresstest has a set of policies that meets its expectations, and ways to break it.
// The tests of `check egress` use it both with a cluster and without.
package egresstest

import (
	_ "embed"
	"math/rand/v2"
	"strings"
)

// Manifests meets Expectations, if the check has PodCIDR and APIServer.
var (
	//go:embed shop.yaml
	Manifests string
	//go:embed expect.yaml
	Expectations string
)

// The values of --pod-cidr and --api-server.
const (
	PodCIDR   = "10.244.0.0/16"
	APIServer = "172.18.0.2:6443"
)

// Break is Manifests with one mistake.
type Break struct{ Name, Manifests string }

const (
	partner   = "{ipBlock: {cidr: 203.0.113.0/24, except: [203.0.113.128/25]}}"
	dnsPods   = "          podSelector: {matchLabels: {k8s-app: kube-dns}}\n"
	dnsPlace  = "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}"
	firstLine = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"
)

var mistakes = []struct{ name, right, wrong string }{
	{"a rule names the Service's port", "{port: 9090}", "{port: 80}"},
	{"the Service leads to another port", "targetPort: 9090", "targetPort: 9091"},
	{"a label is misspelt", "podSelector: {matchLabels: {app: api}}", "podSelector: {matchLabels: {app: apl}}"},
	{"a namespace's label is misspelt", "team: monitoring", "team: monitor"},
	{"a port's name is misspelt", "{port: http}", "{port: htpp}"},
	{"a port has the wrong protocol", "{port: 5432}", "{port: 5432, protocol: UDP}"},
	{"a range of ports is cut short", "endPort: 9102", "endPort: 9101"},
	{"DNS lacks UDP", "{port: 53, protocol: UDP}, ", ""},
	{"policyTypes lacks Egress", "[Ingress, Egress]", "[Ingress]"},
	{"a policy is in the wrong namespace", "{name: db, namespace: shop}\n", "{name: db, namespace: default}\n"},
	{"two selectors become two peers", dnsPods, "        - " + strings.TrimLeft(dnsPods, " ")},
	{"a selector takes every namespace", dnsPlace, "namespaceSelector: {}"},
	{"a rule loses its peers", "to: [" + partner + "]", "to: []"},
	{"a rule loses its ports", "ports: [{port: 443}]", "ports: []"},
	{"a port becomes a range", "{port: 443}", "{port: 443, endPort: 444}"},
	{"SCTP is opened", "{port: 443}", "{port: 443}, {port: 443, protocol: SCTP}"},
	{"an exception is lost", ", except: [203.0.113.128/25]", ""},
	{"a range of addresses grows", "cidr: 198.51.100.0/24", "cidr: 198.51.100.0/23"},
	{"IPv6 is opened", partner, partner + `, {ipBlock: {cidr: "::/0"}}`},
	{"the metadata service is opened", partner, partner + ", {ipBlock: {cidr: 169.254.169.254/32}}"},
	{"pods that do not exist yet are let in", "from: [{podSelector: {matchLabels: {app: web}}}]",
		"from: [{podSelector: {matchLabels: {app: web}}}, {namespaceSelector: {matchLabels: {team: guests}}}]"},
	{"a workload moves to the node's network", "spec: {containers:", "spec: {hostNetwork: true, containers:"},
	{"another policy allows everything", firstLine, firstLine + "\n---\n{apiVersion: networking.k8s.io/v1, " +
		"kind: NetworkPolicy, metadata: {name: debug, namespace: shop}, spec: {podSelector: {}, egress: [{}]}}"},
	{"a policy of another API is added", firstLine, firstLine + "\n---\n" +
		"{apiVersion: policy.networking.k8s.io/v1alpha1, kind: AdminNetworkPolicy, metadata: {name: all}}"},
}

// Breaks makes each mistake once. Where it could be made in several places, the seed chooses.
func Breaks(seed uint64) (breaks []Break) {
	random := rand.New(rand.NewPCG(seed, 0))
	for _, m := range mistakes {
		parts := strings.Split(Manifests, m.right)
		at := 1 + random.IntN(len(parts)-1)
		before, after := strings.Join(parts[:at], m.right), strings.Join(parts[at:], m.right)
		breaks = append(breaks, Break{m.name, before + m.wrong + after})
	}
	return breaks
}
