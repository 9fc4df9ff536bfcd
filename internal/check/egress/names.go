package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/internal/report/flows"
)

// This file finds what the names in an expectation stand for. They are the names that the matrix shows.

const dnsName, apiServerName, allWorkloads = "dns", "api-server", "workloads"

// addressSet is such as "internet", "10.0.0.0/8 except 10.1.0.0/16" or "private in 0.0.0.0/1".
type addressSet struct {
	scope  scope
	within netip.Prefix
	except []netip.Prefix
}

var looksLikeAddresses = regexp.MustCompile(`^(?i:(internet|private)(-ipv6)?( |$)|api-server at |\d+\.|[0-9a-f]*:)`)

func parseAddressSet(text string) (s addressSet, err error) {
	text = strings.TrimPrefix(strings.ToLower(text), apiServerName+" at ")
	head, exceptions, hasExceptions := strings.Cut(text, " except ")
	if word, rest, _ := strings.Cut(head, " "); slices.Contains(scopes, scope(word)) {
		s.scope, head = scope(word), strings.TrimPrefix(rest, "in ")
	}
	if head != "" {
		if s.within, err = parseRange(head); err != nil {
			return s, err
		}
	}
	if !hasExceptions {
		return s, nil
	}
	for text := range strings.SplitSeq(exceptions, ",") {
		except, err := parseRange(strings.TrimSpace(text))
		if err != nil {
			return s, err
		}
		s.except = append(s.except, except)
	}
	return s, nil
}

// parseRange takes a CIDR or one address.
func parseRange(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		text = fmt.Sprintf("%s/%d", address, address.BitLen())
	}
	return parseCIDR(text)
}

// has takes "internet" and "private" to include IPv6 in what must be closed. Few clusters could have it open.
func (s addressSet) has(c *addressClass, want state) bool {
	inScope := s.scope == "" || s.scope == c.scope || want == closed && s.scope+"-ipv6" == c.scope
	isWithin := !s.within.IsValid() || isInside(c.prefix, s.within)
	return len(c.starts) > 0 && inScope && isWithin && !isInsideAny(c.prefix, s.except)
}

var otherPodsPattern = regexp.MustCompile(
	`^` + otherPods + `(?: with (\S+))? in (?:(\S+)|` + otherNamespaces + `(?: with (\S+))?)$`)

func (w *world) parseOtherPods(text string, want state) (pods podTraits, err error) {
	parts := otherPodsPattern.FindStringSubmatch(text)
	if parts == nil {
		return pods, errors.New(`it must be like "other pods in shop" or "other pods with app=db in other namespaces"`)
	}
	if pods.labels, err = labels.ConvertSelectorToLabelsMap(parts[1]); err != nil {
		return pods, err
	}
	if name := parts[2]; name != "" {
		// A misspelt namespace would be closed, and pass.
		if len(validation.IsDNS1123Label(name)) > 0 || want == closed && !w.knowsOfNamespace(name) {
			return pods, errors.New("nothing in the input names that namespace")
		}
		pods.namespace = w.namespace(name)
		return pods, nil
	}
	set, err := labels.ConvertSelectorToLabelsMap(parts[3])
	pods.namespace = w.madeUpNamespace(set)
	return pods, err
}

func (w *world) knowsOfNamespace(name string) bool {
	selected := selectedLabels{}
	for _, s := range w.selectors() {
		selected.add(s.namespaces)
	}
	return w.findNamespace(name) != nil || slices.Contains(selected[corev1.LabelMetadataName], name)
}

// madeUpEndpoints returns the address ranges and the other pods that the file names. The file may be nil.
func (f *expectFile) madeUpEndpoints(w *world) (ranges []netip.Prefix, pods []podTraits, _ error) {
	if f == nil {
		return nil, nil, nil
	}
	for _, e := range f.entries {
		for _, name := range slices.Concat(e.from, e.to) {
			var err error
			if looksLikeAddresses.MatchString(name) {
				var set addressSet
				set, err = parseAddressSet(name)
				if ranges = append(ranges, set.except...); set.within.IsValid() {
					ranges = append(ranges, set.within)
				}
			} else if strings.HasPrefix(name, otherPods) {
				var traits podTraits
				traits, err = w.parseOtherPods(name, e.want)
				pods = append(pods, traits)
			}
			if err != nil {
				return nil, nil, f.errorAt(e.line, "%.100q: %w", name, err)
			}
		}
	}
	return ranges, pods, nil
}

// named is what a name stands for.
type named struct {
	members []member
	// service is set if ports are those of a Service.
	service *service
	// isGroup is set if it stands for several workloads, whose flows to themselves are not meant.
	isGroup bool
	// gap is set if it exists, and cannot be judged.
	gap *gap
}

// member has the ports that the endpoint serves under that name.
type member struct {
	destination
	// distance is above 0 for other pods that are within the group that was named.
	distance int
}

func membersOf(endpoints []*endpoint) (all named) {
	for _, e := range endpoints {
		all.members = append(all.members, member{destination: destination{e, e.served}})
	}
	return all
}

func (w *world) lookUp(name string, want state) (found named, err error) {
	inNamespace, isGroup := strings.CutPrefix(name, allWorkloads+" in ")
	switch {
	case strings.EqualFold(name, dnsName):
		for _, d := range w.dns {
			found.members = append(found.members, member{destination: d})
		}
	case strings.EqualFold(name, apiServerName), isCalled(name, "Service", metav1.NamespaceDefault, apiServiceName):
		found = membersOf(w.endpointsWhere(func(e *endpoint) bool { return e.kind == flows.APIServer }))
	case looksLikeAddresses.MatchString(name):
		set, _ := parseAddressSet(name) // madeUpEndpoints has checked it
		found = membersOf(w.endpointsWhere(func(e *endpoint) bool {
			return e.addresses != nil && set.has(e.addresses, want)
		}))
	case strings.HasPrefix(name, otherPods):
		pods, _ := w.parseOtherPods(name, want) // the same
		found = w.otherPodsWithin(otherPodsName(pods.namespace, pods.labels))
	case name == allWorkloads || isGroup:
		found = membersOf(w.endpointsWhere(func(e *endpoint) bool {
			return e.workload != nil && (!isGroup || e.workload.namespace == inNamespace)
		}))
		found.isGroup = true
	default:
		return w.lookUpObject(name)
	}
	if len(found.members) == 0 {
		return found, errors.New("it stands for nothing")
	}
	return found, nil
}

func (w *world) otherPodsWithin(name string) (found named) {
	for _, e := range w.endpoints {
		for group, distance := e, 0; group != nil; group, distance = group.within, distance+1 {
			if group.name == name {
				found.members = append(found.members, member{destination{endpoint: e}, distance})
			}
		}
	}
	return found
}

func (w *world) lookUpObject(name string) (named, error) {
	if exact := w.endpointsWhere(func(e *endpoint) bool { return e.name == name }); len(exact) > 0 {
		return membersOf(exact), nil
	}
	var titles []string
	var found named
	for _, k := range w.workloads {
		if isCalled(name, k.kind, k.namespace, k.name) {
			titles = append(titles, k.Name)
			if found = membersOf(w.endpointsWhere(func(e *endpoint) bool { return e.workload == k })); k.hostNetwork {
				found.gap = new(w.hostNetworkGap(k))
			}
		}
	}
	for _, s := range w.services {
		if isCalled(name, "Service", s.namespace, s.name) {
			titles, found = append(titles, s.Name), membersOf(s.backends)
			if found.service = s; s.unknown != "" {
				found.gap = new(w.serviceGap(s, s.unknown))
			}
		}
	}
	switch len(titles) {
	case 0:
		return found, errors.New("the input has no such workload or Service; names are like Deployment/web, " +
			"Service/shop/db, dns, api-server, internet or 10.0.0.0/8")
	case 1:
		return found, nil
	default:
		return found, fmt.Errorf("it could be %s", strings.Join(titles, " or "))
	}
}

func (w *world) serviceGap(s *service, why string) gap {
	return w.excuses.gap(s.Object, excuseFor(serviceType, s.namespace, s.name), why)
}

// destinations returns the pods' ports that some words of an expectation stand for.
func (n named) destinations(words []string, want state) (all []member, _ error) {
	for _, m := range n.members {
		ports, err := n.portsOf(m, words, want)
		if err != nil {
			return nil, err
		}
		if m.ports = ports; !ports.IsZero() {
			all = append(all, m)
		}
	}
	return all, nil
}

func (n named) portsOf(m member, words []string, want state) (ports flows.Ports, _ error) {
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
		some, err := n.portsCalled(m, word, want)
		if err != nil {
			return ports, err
		}
		ports = ports.Plus(some)
	}
	return ports, nil
}

func (n named) portsCalled(m member, word string, want state) (ports flows.Ports, err error) {
	isAll := strings.EqualFold(word, "all")
	isName := !isAll && len(validation.IsValidPortName(word)) == 0
	if !isName {
		if ports, err = flows.ParsePorts(word); err != nil {
			return ports, err
		}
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
