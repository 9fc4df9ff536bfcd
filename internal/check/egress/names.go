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
		if len(validation.IsDNS1123Label(name)) > 0 || (want == closed || w.isLive) && !w.knowsOfNamespace(name) {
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
func (f *expectFile) madeUpEndpoints(w *world) (all madeUp, _ error) {
	if f == nil {
		return all, nil
	}
	for _, e := range f.entries {
		for _, name := range slices.Concat(e.from, e.to) {
			var err error
			if looksLikeAddresses.MatchString(name) {
				var set addressSet
				set, err = parseAddressSet(name)
				all.ranges = append(all.ranges, set.except...)
				if set.within.IsValid() {
					all.ranges = append(all.ranges, set.within)
				}
			} else if strings.HasPrefix(name, otherPods) {
				var traits podTraits
				traits, err = w.parseOtherPods(name, e.want)
				all.pods = append(all.pods, traits)
				if e.want == closed && f.othersLine == 0 { // with that line, whatever a rule opens must be listed anyway
					all.closedGroups = append(all.closedGroups, traits)
				}
			}
			if err != nil {
				return all, f.errorAt(e.line, "%.100q: %w", name, err)
			}
		}
	}
	return all, nil
}

type madeUp struct {
	ranges             []netip.Prefix
	pods, closedGroups []podTraits
}

// named is what a name stands for.
type named struct {
	members []member
	// service is set if ports are those of a Service.
	service *service
	// isGroup is set if it stands for several workloads, each of which may have only one pod.
	isGroup bool
	// translate is set if it is a Service that the input need not have. It gives a member's ports for its own.
	translate func(m member, own flows.Ports) flows.Ports
	// gap is set if it exists, and cannot be judged.
	gap *gap
}

// member has the ports that the endpoint serves under that name.
type member struct {
	destination
	// distance is above 0 for other pods that are only part of the group that was named. The wider that is, the higher.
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
	if !isGroup {
		inNamespace = ""
	}
	switch {
	case strings.EqualFold(name, dnsName):
		for _, d := range w.dns {
			found.members = append(found.members, member{destination: d})
		}
		found.translate = translateDNS
	case strings.EqualFold(name, apiServerName), isAPIService(name):
		found = membersOf(w.endpointsWhere(func(e *endpoint) bool { return e.kind == flows.APIServer }))
		if isAPIService(name) {
			found.translate = translateAPI
		}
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
		w.addGapsOfGroup(inNamespace)
	default:
		return w.lookUpObject(name)
	}
	if len(found.members) == 0 {
		return found, errors.New("it stands for nothing")
	}
	return found, nil
}

func (w *world) otherPodsWithin(name string) (found named) {
	group := w.endpointsWhere(func(e *endpoint) bool { return e.name == name })[0] // addOtherPods has added it
	for _, e := range w.endpoints {
		if e == group {
			found.members = append(found.members, member{destination{endpoint: e}, 0})
		} else if e.kind == flows.OtherPods && group.group.Includes(e.group) {
			distance := max(1, len(e.group.Terms)+len(e.group.Implied)-len(group.group.Terms))
			found.members = append(found.members, member{destination{endpoint: e}, distance})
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
			found = membersOf(w.endpointsWhere(func(e *endpoint) bool { return e.workload == k }))
			if k.hostNetwork {
				found.gap = new(w.hostNetworkGap(k))
			}
		}
	}
	for _, s := range w.services {
		if isCalled(name, "Service", s.namespace, s.name) {
			titles, found = append(titles, s.Name), membersOf(s.backends)
			found.service = s
			if s.unknown != "" {
				found.gap = new(w.serviceGap(s, s.unknown))
			}
		}
	}
	for _, object := range w.unjudged {
		if isCalled(name, object.GetKind(), object.GetNamespace(), object.GetName()) {
			titles, found = append(titles, object.Title()), named{gap: new(w.unjudgedGap(object))}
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

func isAPIService(name string) bool {
	return isCalled(name, "Service", metav1.NamespaceDefault, apiServiceName)
}
