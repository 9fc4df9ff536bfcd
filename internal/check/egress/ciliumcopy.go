package egress

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ciliumCopy is the part of a rule that can be exercised.
type ciliumCopy struct {
	endpoints []metav1.LabelSelector
	entities  []string
	// cidrs has the user's ranges.
	cidrs                    []ciliumCIDR
	apiServer, isForEveryone bool
	ports                    []ciliumPort
}

// rules has one for each kind of peer. An empty rule allows nothing, and still turns on the default denial.
func (c ciliumCopy) rules(addresses *addressSpace) (rules []ciliumRule) {
	var ports []ciliumPorts
	if len(c.ports) > 0 {
		ports = []ciliumPorts{{Ports: c.ports}}
	}
	var cidrs []ciliumCIDR
	for _, written := range c.cidrs {
		written.CIDR, written.Except = addresses.standInFor(written.CIDR), addresses.standInsFor(written.Except)
		cidrs = append(cidrs, written)
	}
	for _, class := range addresses.classes {
		if c.apiServer && class.isAPIServer {
			cidrs = append(cidrs, ciliumCIDR{CIDR: class.standIn.String() + "/32"})
		}
	}
	for _, r := range []ciliumRule{{Endpoints: c.endpoints}, {Entities: c.entities}, {CIDRSet: cidrs}} {
		if kinds, _ := r.kindsOfPeer(); kinds > 0 {
			r.Ports = ports
			rules = append(rules, r)
		}
	}
	switch {
	case c.isForEveryone:
		return []ciliumRule{{Ports: ports}}
	case rules == nil:
		return []ciliumRule{{}}
	default:
		return rules
	}
}

// copyCiliumPolicy makes a namespaced policy even of a cluster-wide one. The plan has it in each namespace.
func copyCiliumPolicy(
	spec ciliumSpec, copies map[string][]ciliumCopy, addresses *addressSpace,
) (*unstructured.Unstructured, error) {
	outgoing := func(list string) (rules []ciliumRule) {
		for _, c := range copies[list] {
			rules = append(rules, c.rules(addresses)...)
		}
		return rules
	}
	incoming := func(list string) (rules []ciliumIngress) {
		for _, r := range outgoing(list) {
			rules = append(rules, ciliumIngress(r))
		}
		return rules
	}
	spec.Egress, spec.EgressDeny = outgoing("egress"), outgoing("egressDeny")
	spec.Ingress, spec.IngressDeny = incoming("ingress"), incoming("ingressDeny")
	encoded, err := json.Marshal(map[string]any{"apiVersion": ciliumAPI, "kind": ciliumKind, "spec": spec})
	if err != nil {
		return nil, err
	}
	copied := &unstructured.Unstructured{}
	return copied, copied.UnmarshalJSON(encoded)
}
