package egress

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"net/netip"
	"slices"
)

func (s *addressSpace) layOut() error {
	if s.sizeOf(everyAddress[0]) > areaSize/2 || s.sizeOf(everyAddress[1]) > areaSize/2 {
		return fmt.Errorf("the address ranges are nested too deeply: they need more than the limit of %d stand-ins",
			areaSize/2)
	}
	start := offset(netip.IPv4Unspecified(), benchmarking+rand.IntN(areas)*2*areaSize)
	s.area = netip.PrefixFrom(start, areaBits)
	s.place(everyAddress[0], start)
	s.place(everyAddress[1], offset(start, areaSize/2))
	return nil
}

// sizeOf is the power of two that has room for a prefix's own classes and for the prefixes inside it.
func (s *addressSpace) sizeOf(prefix netip.Prefix) int {
	size := len(s.classesOf(prefix))
	for _, inner := range s.inside[prefix] {
		size += s.sizeOf(inner)
	}
	return 1 << bits.Len(uint(min(size, areaSize)-1))
}

// place puts the largest first, which keeps each of them aligned.
func (s *addressSpace) place(prefix netip.Prefix, start netip.Addr) {
	s.standIns[prefix] = netip.PrefixFrom(start, 32-bits.TrailingZeros(uint(s.sizeOf(prefix))))
	largestFirst := func(a, b netip.Prefix) int { return s.sizeOf(b) - s.sizeOf(a) }
	for _, inner := range slices.SortedStableFunc(slices.Values(s.inside[prefix]), largestFirst) {
		s.place(inner, start)
		start = offset(start, s.sizeOf(inner))
	}
	for i, c := range s.classesOf(prefix) {
		c.standIn = offset(start, i)
	}
}

// standInFor takes a CIDR of one of the rules.
func (s *addressSpace) standInFor(cidr string) string {
	return s.standIns[netip.MustParsePrefix(cidr).Masked()].String()
}

func (s *addressSpace) standInsFor(cidrs []string) (standIns []string) {
	for _, cidr := range cidrs {
		standIns = append(standIns, s.standInFor(cidr))
	}
	return standIns
}
