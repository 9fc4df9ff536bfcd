package flows

import (
	"net/netip"
	"slices"
	"strings"
)

// Change is the flows from one source that opened, or that closed.
type Change struct {
	From  string
	Lines []Line
}

// Compare returns the flows that opened, and those that closed. It leaves out a source that either run has and
// did not try, as with --as. Any other flow that was not tried counts as closed.
// The address ranges of a redacted report are placeholders, so they are left out: see HasRanges.
func Compare(before, after *Matrix, redacted bool) (opened, closed []Change) {
	matches := match(before, after, redacted)
	was, is := before.bySource(), after.bySource()
	for _, from := range matches {
		if from.before != "" && was[from.before] == nil || from.after != "" && is[from.after] == nil {
			continue
		}
		var gained, lost lines
		for _, to := range matches {
			old, now := was[from.before][to.before], is[from.after][to.after]
			gained.addWidening(old, now, to.title)
			lost.addWidening(now, old, to.title)
		}
		if gained != nil {
			opened = append(opened, Change{from.title, gained})
		}
		if lost != nil {
			closed = append(closed, Change{from.title, lost})
		}
	}
	return opened, closed
}

func (all *lines) addWidening(narrow, wide Flow, to string) {
	all.add("", wide.surelyOpen().Minus(narrow.surelyOpen()), to)
	all.add("perhaps ", wide.Undecided.Minus(narrow.possiblyOpen()), to)
}

// counterparts are the names that one thing has in two matrices. One is empty if that matrix has nothing for it.
type counterparts struct{ title, before, after string }

// HasRanges reports whether a rule or an expectation names a range of addresses.
func (m *Matrix) HasRanges() bool { return slices.ContainsFunc(m.Endpoints, Endpoint.isRange) }

func (e Endpoint) isRange() bool { return e.Kind == Addresses && e.Bits > 0 }

func match(before, after *Matrix, redacted bool) (matches []counterparts) {
	if !redacted {
		matches = matchAddresses(before, after)
	}
	for _, e := range slices.Concat(after.Endpoints, before.Endpoints) {
		if e.Kind == Addresses && !redacted || e.isRange() {
			continue
		}
		c := counterparts{Brief(e.Name), before.counterpartOf(e, redacted), after.counterpartOf(e, redacted)}
		isNewService := e.Kind == Service && (c.before == "" || c.after == "") // it opens nothing that its pods do not show
		isMatched := func(other counterparts) bool { return other.before == c.before && other.after == c.after }
		if !isNewService && !slices.ContainsFunc(matches, isMatched) {
			matches = append(matches, c)
		}
	}
	return matches
}

// counterpartOf returns the name of what stands for an endpoint of either matrix in this one, or "".
func (m *Matrix) counterpartOf(e Endpoint, redacted bool) string {
	scope, _, _ := strings.Cut(e.Name, " except ")
	var nearest Endpoint
	for _, own := range m.Endpoints {
		switch {
		case own.Name == e.Name, e.Kind == Addresses && (own.Name == scope || strings.HasPrefix(own.Name, scope+" except ")):
			return own.Name
		case own.Kind != e.Kind:
		case e.Kind == OtherPods && own.Group.Includes(e.Group) && len(own.Group.Terms) > len(nearest.Group.Terms),
			e.Kind == APIServer, e.Kind == DNS:
			nearest = own
		}
	}
	if e.Kind == APIServer && len(e.Starts) > 0 && len(nearest.Starts) > 0 && !redacted {
		address, _ := netip.ParseAddr(e.Starts[0])
		return rangeAt(m.addressRanges(), address).Name
	}
	return nearest.Name
}

type addressRange struct {
	start netip.Addr
	Endpoint
}

func (m *Matrix) addressRanges() (ranges []addressRange) {
	for _, e := range m.Endpoints {
		for _, text := range e.Starts {
			if start, err := netip.ParseAddr(text); err == nil && len(ranges) < 4*MaxEndpoints {
				ranges = append(ranges, addressRange{start, e})
			}
		}
	}
	slices.SortFunc(ranges, func(a, b addressRange) int { return a.start.Compare(b.start) })
	return ranges
}

func rangeAt(ranges []addressRange, address netip.Addr) (found addressRange) {
	for _, r := range ranges {
		if r.start.Compare(address) <= 0 {
			found = r
		}
	}
	return found
}

// matchAddresses cuts the addresses wherever either matrix does. Each piece is named after the narrower of its ranges.
func matchAddresses(before, after *Matrix) (matches []counterparts) {
	old, now := before.addressRanges(), after.addressRanges()
	for _, e := range slices.Concat(after.Endpoints, before.Endpoints) {
		for _, r := range slices.Concat(now, old) {
			if r.Name != e.Name {
				continue
			}
			was, is := rangeAt(old, r.start), rangeAt(now, r.start)
			c := counterparts{Brief(is.Name), was.Name, is.Name}
			if was.Bits > is.Bits {
				c.title = Brief(was.Name)
			}
			if was.Kind == Addresses && is.Kind == Addresses && !slices.Contains(matches, c) {
				matches = append(matches, c)
			}
		}
	}
	return matches
}
