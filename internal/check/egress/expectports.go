package egress

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/internal/report/flows"
)

// destinations returns the pods' ports that some words of an expectation stand for.
func (n named) destinations(words []string, want state) (all []member, _ error) {
	for _, m := range n.members {
		ports, err := n.portsMeant(m, words, want)
		if err != nil {
			return nil, err
		}
		if m.ports = ports; !ports.IsZero() {
			all = append(all, m)
		}
	}
	return all, nil
}

func (n named) portsMeant(m member, words []string, want state) (ports flows.Ports, _ error) {
	switch {
	case len(words) > 0:
	case want != open:
		return flows.All, nil
	case n.service != nil && len(n.service.ports) > 0:
		return n.service.portsOn(m.endpoint, flows.All), nil
	case m.ports.IsZero():
		return ports, fmt.Errorf("%s declares no port, so give ports, such as [443] or [all]", flows.Brief(m.name))
	default:
		return m.ports, nil
	}
	for _, word := range words {
		some, err := n.portsOfWord(m, word, want)
		if err != nil {
			return ports, err
		}
		ports = ports.Plus(some)
	}
	return ports, nil
}

func (n named) portsOfWord(m member, word string, want state) (ports flows.Ports, err error) {
	if n.translate != nil && word == "https" {
		word = "443/TCP"
	}
	isAll := strings.EqualFold(word, "all")
	isName := !isAll && len(validation.IsValidPortName(word)) == 0
	if !isName {
		if ports, err = flows.ParsePorts(word); err != nil {
			return ports, err
		}
	}
	if n.translate != nil {
		translated := n.translate(m, ports)
		if slices.ContainsFunc(ports.Spans(), func(s flows.Span) bool { return s.First < s.Last }) {
			translated = translated.Plus(ports) // a range keeps its own ports too
		}
		ports = translated
	}
	switch {
	case n.service != nil && len(n.service.ports) > 0 && (!isAll || want == open):
		return n.service.podPortsCalled(m.endpoint, word, ports)
	case isName:
		for _, p := range m.portsCalled(word) {
			ports = ports.Plus(onePort(p.Protocol, p.ContainerPort))
		}
		if ports.IsZero() {
			return ports, fmt.Errorf("%s has no port named %s", flows.Brief(m.name), word)
		}
		return ports, nil
	case isAll || want != open || strings.Contains(word, "/"):
		return ports, nil
	case !strings.Contains(word, "-") && ports.Overlaps(m.served):
		return ports.Among(m.served), nil
	default:
		return ports.Among(flows.Every(flows.TCP)), nil
	}
}

// podPortsCalled follows the Service's ports that have a name or are among some numbers.
func (s *service) podPortsCalled(backend *endpoint, name string, numbers flows.Ports) (flows.Ports, error) {
	var meant, all flows.Ports
	for _, p := range s.ports {
		if all = all.Plus(p.own); p.name == name || numbers.Covers(p.own) {
			meant = meant.Plus(p.own)
		}
	}
	if meant.IsZero() {
		return meant, fmt.Errorf("%s has no port %s; its own are %s", s.Name, name, all)
	}
	return s.portsOn(backend, meant), nil
}

func translateDNS(m member, own flows.Ports) flows.Ports {
	ports := own.Minus(dnsPorts)
	for _, span := range own.Among(dnsPorts).Spans() {
		served := m.ports.Among(flows.Every(span.Protocol))
		if served.IsZero() {
			served = flows.One(span.Protocol, span.First)
		}
		ports = ports.Plus(served)
	}
	return ports
}

func translateAPI(m member, own flows.Ports) flows.Ports {
	https := flows.One(flows.TCP, 443)
	if !own.Covers(https) {
		return own
	}
	return own.Minus(https).Plus(m.ports)
}
