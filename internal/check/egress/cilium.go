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

// chooseNetwork asks for Cilium if a policy needs it, unless the user has excused that policy's kind.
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
		return objects[at].Errorf("it takes a cluster whose pod network is Cilium; leave out --cluster and --network, "+
			"or name a cluster from `haruspex cluster up --network cilium`, "+
			"or give --excuse-kind %s", objects[at].GetKind())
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
