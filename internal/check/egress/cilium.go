package egress

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/report/flows"
)

// This file reads Cilium's policies. What the copy cannot exercise is left out of it, and is a gap.

const ciliumNetwork, ciliumAPI, ciliumKind = "cilium", "cilium.io/v2", "CiliumNetworkPolicy"

func isCiliumPolicy(object manifest.Object) bool {
	kind := object.GetKind()
	return object.GetAPIVersion() == ciliumAPI && (kind == ciliumKind || kind == "CiliumClusterwideNetworkPolicy")
}

// These types are Cilium's API. Its own module would bring much of the agent with it.
type (
	ciliumSpec struct {
		EndpointSelector  *metav1.LabelSelector `json:"endpointSelector,omitempty"`
		NodeSelector      *metav1.LabelSelector `json:"nodeSelector,omitempty"`
		Ingress           []ciliumIngress       `json:"ingress,omitempty"`
		IngressDeny       []ciliumIngress       `json:"ingressDeny,omitempty"`
		Egress            []ciliumRule          `json:"egress,omitempty"`
		EgressDeny        []ciliumRule          `json:"egressDeny,omitempty"`
		EnableDefaultDeny map[direction]bool    `json:"enableDefaultDeny,omitempty"`
		Description       string                `json:"description,omitempty"`
		Labels            json.RawMessage       `json:"labels,omitempty"`
		Log               json.RawMessage       `json:"log,omitempty"`
	}
	// ciliumRule is an egress rule. An ingress rule converts to one.
	ciliumRule struct {
		Endpoints      []metav1.LabelSelector `json:"toEndpoints,omitempty"`
		CIDR           []string               `json:"toCIDR,omitempty"`
		CIDRSet        []ciliumCIDR           `json:"toCIDRSet,omitempty"`
		Entities       []string               `json:"toEntities,omitempty"`
		Services       []ciliumService        `json:"toServices,omitempty"`
		FQDNs          []json.RawMessage      `json:"toFQDNs,omitempty"`
		Groups         []json.RawMessage      `json:"toGroups,omitempty"`
		Nodes          []json.RawMessage      `json:"toNodes,omitempty"`
		Ports          []ciliumPorts          `json:"toPorts,omitempty"`
		ICMPs          []json.RawMessage      `json:"icmps,omitempty"`
		Authentication json.RawMessage        `json:"authentication,omitempty"`
	}
	ciliumIngress struct {
		Endpoints      []metav1.LabelSelector `json:"fromEndpoints,omitempty"`
		CIDR           []string               `json:"fromCIDR,omitempty"`
		CIDRSet        []ciliumCIDR           `json:"fromCIDRSet,omitempty"`
		Entities       []string               `json:"fromEntities,omitempty"`
		Services       []ciliumService        `json:"-"`
		FQDNs          []json.RawMessage      `json:"-"`
		Groups         []json.RawMessage      `json:"fromGroups,omitempty"`
		Nodes          []json.RawMessage      `json:"fromNodes,omitempty"`
		Ports          []ciliumPorts          `json:"toPorts,omitempty"`
		ICMPs          []json.RawMessage      `json:"icmps,omitempty"`
		Authentication json.RawMessage        `json:"authentication,omitempty"`
	}
	ciliumCIDR struct {
		CIDR          string          `json:"cidr,omitempty"`
		Except        []string        `json:"except,omitempty"`
		GroupRef      string          `json:"cidrGroupRef,omitempty"`
		GroupSelector json.RawMessage `json:"cidrGroupSelector,omitempty"`
	}
	ciliumService struct {
		ByName *struct {
			Name      string `json:"serviceName"`
			Namespace string `json:"namespace"`
		} `json:"k8sService"`
		ByLabels *struct {
			Selector  metav1.LabelSelector `json:"selector"`
			Namespace string               `json:"namespace"`
		} `json:"k8sServiceSelector"`
	}
	ciliumPorts struct {
		Ports          []ciliumPort    `json:"ports,omitempty"`
		Rules          json.RawMessage `json:"rules,omitempty"`
		TerminatingTLS json.RawMessage `json:"terminatingTLS,omitempty"`
		OriginatingTLS json.RawMessage `json:"originatingTLS,omitempty"`
		ServerNames    json.RawMessage `json:"serverNames,omitempty"`
		Listener       json.RawMessage `json:"listener,omitempty"`
	}
	ciliumPort struct {
		Port     string `json:"port"`
		EndPort  int32  `json:"endPort,omitempty"`
		Protocol string `json:"protocol,omitempty"`
	}
)

// chooseNetwork asks for Cilium if a policy needs it, unless the user has excused that policy.
func (w *world) chooseNetwork(in *check.Input, objects []manifest.Object) error {
	needsCilium := func(o manifest.Object) bool { return isCiliumPolicy(o) && !o.IsOfKind(w.excuses.kinds) }
	at, wanted := slices.IndexFunc(objects, needsCilium), ""
	if at >= 0 {
		wanted = ciliumNetwork
	}
	network, err := in.PodNetwork(wanted)
	if err != nil {
		return err
	}
	if w.isCilium = network == ciliumNetwork; at >= 0 && !w.isCilium {
		return objects[at].Errorf("it takes a cluster whose pod network is Cilium; leave out --cluster and --network, " +
			"or name a cluster from `haruspex cluster up --network cilium`")
	}
	return nil
}

// addCiliumPolicy comes after the Services, which its rules may name.
func (w *world) addCiliumPolicy(object manifest.Object) error {
	var whole struct {
		Spec  *ciliumSpec  `json:"spec"`
		Specs []ciliumSpec `json:"specs"`
	}
	fields := object.DeepCopy().Object
	for _, other := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(fields, other)
	}
	encoded, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	if err := unmarshalStrictly(encoded, &whole); err != nil {
		return err
	}
	if whole.Spec == nil && len(whole.Specs) == 0 {
		return errors.New("it has neither spec nor specs")
	}
	if whole.Spec != nil {
		if err := w.addCiliumSpec(object, manifest.FieldPath{"spec"}, *whole.Spec); err != nil {
			return err
		}
	}
	for i, spec := range whole.Specs {
		if err := w.addCiliumSpec(object, manifest.FieldPath{"specs", fmt.Sprintf("[%d]", i)}, spec); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) addCiliumSpec(object manifest.Object, field manifest.FieldPath, spec ciliumSpec) error {
	p := &policy{Object: check.ObjectOf(object), name: object.GetName()}
	if object.GetKind() == ciliumKind {
		p.namespace = object.GetNamespace()
	}
	if len(field) > 1 {
		p.Name, p.Line = p.Name+" "+field.String(), object.LineOf(field...)
	}
	if (spec.EndpointSelector == nil) == (spec.NodeSelector == nil) {
		return fmt.Errorf("%s: it must have either an endpointSelector or a nodeSelector", field)
	}
	if spec.NodeSelector != nil {
		w.gaps = append(w.gaps, w.excuses.gap(p.Object, p.excuse(), "it is for nodes, which are not in the matrix"))
		return nil
	}
	subject, err := newCiliumSelector(*spec.EndpointSelector, p.namespace, true)
	if err != nil {
		return fmt.Errorf("%s.endpointSelector: %w", field, err)
	}
	if subject.unknownKey != "" {
		why := fmt.Sprintf("it selects by the label %s, which the test pods cannot be given", subject.unknownKey)
		w.gaps = append(w.gaps, w.excuses.gap(p.Object, p.excuse(), why).thatMayDecide())
		return nil
	}
	p.subject = subject.podSelector
	copies := map[string][]ciliumCopy{}
	for _, list := range spec.lists() {
		isolates, isSet := spec.EnableDefaultDeny[list.direction]
		if len(list.rules) > 0 && (isolates || !isSet) {
			p.isolates = append(p.isolates, list.direction)
		}
		for i, written := range list.rules {
			path := append(slices.Clone(field), list.name, fmt.Sprintf("[%d]", i))
			r := &rule{policy: p, direction: list.direction, denies: list.name != string(list.direction)}
			r.title, r.line = fmt.Sprintf("%s rule %d", list.name, i+1), object.LineOf(path...)
			copied, err := w.readCiliumRule(r, written)
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			p.rules, copies[list.name] = append(p.rules, r), append(copies[list.name], copied)
		}
	}
	if len(p.rules) == 0 {
		return fmt.Errorf("%s: it must have a rule under ingress, ingressDeny, egress or egressDeny", field)
	}
	p.copyFor = func(addresses *addressSpace) (*unstructured.Unstructured, error) {
		return copyCiliumPolicy(ciliumSpec{EndpointSelector: &subject.copied, EnableDefaultDeny: spec.EnableDefaultDeny},
			copies, addresses)
	}
	w.policies = append(w.policies, p)
	return nil
}

type ciliumList struct {
	name      string
	direction direction
	rules     []ciliumRule
}

func (s ciliumSpec) lists() []ciliumList {
	converted := func(incoming []ciliumIngress) (rules []ciliumRule) {
		for _, r := range incoming {
			rules = append(rules, ciliumRule(r))
		}
		return rules
	}
	return []ciliumList{
		{"egress", egress, s.Egress}, {"egressDeny", egress, s.EgressDeny},
		{"ingress", ingress, converted(s.Ingress)}, {"ingressDeny", ingress, converted(s.IngressDeny)},
	}
}

func (w *world) readCiliumRule(r *rule, written ciliumRule) (copied ciliumCopy, _ error) {
	kinds, selectsNothing := written.kindsOfPeer()
	if kinds > 1 {
		return copied, errors.New("it combines several kinds of peer, which Cilium refuses; write a rule for each")
	}
	if written.Authentication != nil {
		r.unexercised = append(r.unexercised, "authentication")
	}
	if len(written.ICMPs) > 0 {
		r.unexercised = append(r.unexercised, "icmps")
		return copied, nil
	}
	for _, ports := range written.Ports {
		if err := r.readCiliumPorts(ports); err != nil {
			return copied, err
		}
		copied.ports = append(copied.ports, ports.Ports...)
	}
	switch {
	case selectsNothing, len(copied.ports) == 0 && (kinds == 0 || len(written.Ports) > 0):
		return ciliumCopy{}, nil
	case kinds == 0:
		r.peers, copied.isForEveryone = []peer{{}}, true
		return copied, nil
	}
	reader := ciliumPeers{world: w, rule: r, copied: &copied}
	err := reader.read(written)
	return copied, err
}

// kindsOfPeer counts the lists that a rule has. To Cilium, one that is there and empty selects nothing.
func (r ciliumRule) kindsOfPeer() (kinds int, selectsNothing bool) {
	for _, length := range []int{
		len(r.Endpoints), len(r.CIDR), len(r.CIDRSet), len(r.Entities), len(r.Nodes), len(r.Services), len(r.FQDNs),
		len(r.Groups),
	} {
		kinds += min(length, 1)
	}
	return kinds, isEmptyList(r.Endpoints) || isEmptyList(r.CIDR) || isEmptyList(r.CIDRSet) ||
		isEmptyList(r.Entities) || isEmptyList(r.Nodes)
}

func isEmptyList[T any](list []T) bool { return list != nil && len(list) == 0 }

func (r *rule) readCiliumPorts(written ciliumPorts) error {
	if written.Rules != nil || written.TerminatingTLS != nil || written.OriginatingTLS != nil ||
		written.ServerNames != nil || written.Listener != nil {
		r.unexercised = append(r.unexercised, "its rules for DNS, HTTP or TLS, so the matrix has the whole port")
	}
	for _, p := range written.Ports {
		protocols := []flows.Protocol{flows.Protocol(p.Protocol)}
		if cmp.Or(p.Protocol, "ANY") == "ANY" {
			protocols = flows.Protocols
		}
		port, endPort := new(intstr.FromString(strings.ToLower(p.Port))), (*int32)(nil)
		if number, err := strconv.ParseUint(p.Port, 0, 16); err == nil && number == 0 {
			port = nil
		} else if err == nil {
			port = new(intstr.FromInt32(int32(number)))
		}
		if p.EndPort != 0 {
			endPort = &p.EndPort
		}
		for _, protocol := range protocols {
			read, err := newPortRule(corev1.Protocol(protocol), port, endPort)
			if err != nil {
				return fmt.Errorf("toPorts: %w", err)
			}
			r.ports = append(r.ports, read)
		}
	}
	return nil
}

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
