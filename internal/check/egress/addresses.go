package egress

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/report/flows"
)

// scope is one of the four parts of all addresses.
type scope string

const (
	internet     scope = "internet"
	internetIPv6 scope = "internet-ipv6"
	private      scope = "private"
	privateIPv6  scope = "private-ipv6"
)

var scopes = []scope{internet, internetIPv6, private, privateIPv6}

func (s scope) isPublic() bool { return s == internet || s == internetIPv6 }

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

var (
	everyAddress = prefixes("0.0.0.0/0", "::/0")
	// notPublic leaves out the ranges for documentation, which examples use for servers on the internet.
	notPublic = prefixes("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12",
		"192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3")
	publicIPv6     = netip.MustParsePrefix("2000::/3")
	usualPodRanges = prefixes("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")
	linkLocal      = prefixes("169.254.0.0/16", "fe80::/10")
)

func anyContains(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}

func isInside(inner, outer netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

func isInsideAny(inner netip.Prefix, ranges []netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(outer netip.Prefix) bool { return isInside(inner, outer) })
}

func scopeOf(address netip.Addr) scope {
	switch {
	case publicIPv6.Contains(address):
		return internetIPv6
	case address.Is6():
		return privateIPv6
	case anyContains(notPublic, address):
		return private
	default:
		return internet
	}
}

// addressClass is the addresses of one scope that are in a prefix, and in no narrower one that anything names.
type addressClass struct {
	prefix netip.Prefix
	scope  scope
	// starts has the first address of each of its ranges. It is empty for an API server whose address is not known.
	starts      []netip.Addr
	mayHavePods bool
	isAPIServer bool
	standIn     netip.Addr
}

func (b *block) covers(c *addressClass) bool {
	return isInside(c.prefix, b.cidr) && !isInsideAny(c.prefix, b.except)
}

// addressSpace maps the user's ranges onto stand-ins. A range that is inside another stays so.
type addressSpace struct {
	// area has all the stand-ins. It exists only on a link inside one node.
	area     netip.Prefix
	classes  []*addressClass
	inside   map[netip.Prefix][]netip.Prefix
	standIns map[netip.Prefix]netip.Prefix
}

const (
	areaBits = 21
	areaSize = 1 << (32 - areaBits)
	// benchmarking is the start of 198.18.0.0/15. It has room for 32 areas, each followed by its link's addresses.
	benchmarking, areas = 198<<24 | 18<<16, 32
)

func offset(base netip.Addr, by int) netip.Addr {
	bytes := base.As4()
	binary.BigEndian.PutUint32(bytes[:], binary.BigEndian.Uint32(bytes[:])+uint32(by))
	return netip.AddrFrom4(bytes)
}

// addAddressEndpoints has an endpoint for each class that the rules and the named prefixes tell apart.
func (w *world) addAddressEndpoints(named []netip.Prefix) error {
	for _, r := range w.allRules() {
		for _, p := range r.peers {
			if p.block != nil {
				named = append(append(named, p.block.cidr), p.block.except...)
			}
		}
	}
	for _, server := range w.apiServers {
		named = append(named, netip.PrefixFrom(server.Addr(), server.Addr().BitLen()))
	}
	named = slices.Compact(slices.SortedFunc(slices.Values(append(named, everyAddress...)), netip.Prefix.Compare))
	if len(named) > flows.MaxEndpoints {
		return fmt.Errorf("the rules and expectations name more than the limit of %d address ranges", flows.MaxEndpoints)
	}
	s := newAddressSpace(named, w.podRanges)
	for _, c := range s.classes {
		w.endpoints = append(w.endpoints, w.endpointOf(c, s))
	}
	if len(w.apiServers) == 0 {
		unknown := &addressClass{prefix: everyAddress[0], isAPIServer: true}
		s.classes = append(s.classes, unknown)
		usual := flows.One(flows.TCP, 443).Plus(flows.One(flows.TCP, 6443))
		w.endpoints = append(w.endpoints,
			&endpoint{name: apiServerName, kind: flows.APIServer, addresses: unknown, served: usual})
	}
	w.addresses = s
	for _, r := range w.allRules() {
		for _, p := range r.peers {
			if p.block != nil {
				p.block.doubtAboutPods = w.doubtAboutPods(p.block, r.policy)
			}
		}
	}
	return s.layOut()
}

func newAddressSpace(named, podRanges []netip.Prefix) *addressSpace {
	s := &addressSpace{inside: map[netip.Prefix][]netip.Prefix{}, standIns: map[netip.Prefix]netip.Prefix{}}
	for _, p := range named {
		if p.Bits() > 0 {
			parent := narrowest(named, netip.PrefixFrom(p.Addr(), p.Bits()-1))
			s.inside[parent] = append(s.inside[parent], p)
		}
	}
	possiblePods := podRanges
	if len(podRanges) == 0 {
		possiblePods = usualPodRanges
	}
	var previous *addressClass
	for _, start := range boundariesOf(slices.Concat(named, notPublic, possiblePods, []netip.Prefix{publicIPv6})) {
		c := s.class(narrowest(named, netip.PrefixFrom(start, start.BitLen())), scopeOf(start))
		if c != previous {
			c.starts, previous = append(c.starts, start), c
		}
		// Pods often have public IPv6 addresses, though hardly in a range that a rule names.
		isAnyPublicIPv6 := len(podRanges) == 0 && c.scope == internetIPv6 && c.prefix.Bits() <= publicIPv6.Bits()
		c.mayHavePods = c.mayHavePods || anyContains(possiblePods, start) || isAnyPublicIPv6
	}
	slices.SortStableFunc(s.classes, func(a, b *addressClass) int {
		byScope := slices.Index(scopes, a.scope) - slices.Index(scopes, b.scope)
		return cmp.Or(byScope, a.prefix.Addr().Compare(b.prefix.Addr()), a.prefix.Bits()-b.prefix.Bits())
	})
	return s
}

// narrowest returns the narrowest of the prefixes that has all of p.
func narrowest(all []netip.Prefix, p netip.Prefix) (found netip.Prefix) {
	for _, outer := range all {
		if isInside(p, outer) && outer.Bits() > found.Bits() {
			found = outer
		}
	}
	return found
}

// boundariesOf returns, in order, every address at which one of the prefixes starts, or that follows the end of one.
func boundariesOf(all []netip.Prefix) (boundaries []netip.Addr) {
	for _, p := range all {
		bytes := p.Addr().AsSlice()
		for bit := p.Bits(); bit < p.Addr().BitLen(); bit++ {
			bytes[bit/8] |= 0x80 >> (bit % 8)
		}
		last, _ := netip.AddrFromSlice(bytes)
		boundaries = append(boundaries, p.Addr())
		if last.Next().IsValid() {
			boundaries = append(boundaries, last.Next())
		}
	}
	return slices.Compact(slices.SortedFunc(slices.Values(boundaries), netip.Addr.Compare))
}

func (s *addressSpace) classesOf(prefix netip.Prefix) []*addressClass {
	return slices.DeleteFunc(slices.Clone(s.classes), func(c *addressClass) bool { return c.prefix != prefix })
}

func (s *addressSpace) class(prefix netip.Prefix, of scope) *addressClass {
	for _, c := range s.classesOf(prefix) {
		if c.scope == of {
			return c
		}
	}
	s.classes = append(s.classes, &addressClass{prefix: prefix, scope: of})
	return s.classes[len(s.classes)-1]
}

// endpointOf gives a class a name that an expectation can use for exactly those addresses.
func (w *world) endpointOf(c *addressClass, s *addressSpace) *endpoint {
	e := &endpoint{name: c.prefix.String(), kind: flows.Addresses, addresses: c}
	for _, server := range w.apiServers {
		if c.prefix.IsSingleIP() && server.Addr() == c.prefix.Addr() {
			c.isAPIServer = true
			e.kind, e.served = flows.APIServer, e.served.Plus(flows.One(flows.TCP, int(server.Port())))
		}
	}
	hasOtherAddress := func(server netip.AddrPort) bool { return server.Addr() != c.prefix.Addr() }
	switch {
	case e.kind == flows.APIServer && slices.ContainsFunc(w.apiServers, hasOtherAddress):
		e.name = apiServerName + " at " + c.prefix.Addr().String()
	case e.kind == flows.APIServer:
		e.name = apiServerName
	case c.prefix.Bits() == 0:
		e.name = string(c.scope)
	case len(s.classesOf(c.prefix)) > 1:
		e.name = fmt.Sprintf("%s in %s", c.scope, c.prefix)
	}
	var exceptions []string
	for _, p := range s.inside[c.prefix] {
		isOfThisScope := func(other *addressClass) bool { return other.scope == c.scope && isInside(other.prefix, p) }
		if e.name == c.prefix.String() || slices.ContainsFunc(s.classes, isOfThisScope) {
			exceptions = append(exceptions, p.String())
		}
	}
	if len(exceptions) > 0 {
		e.name += " except " + strings.Join(exceptions, ", ")
	}
	return e
}
