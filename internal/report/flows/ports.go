package flows

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Protocol is one that a network policy can name.
type Protocol string

// The protocols.
const (
	TCP  Protocol = "TCP"
	UDP  Protocol = "UDP"
	SCTP Protocol = "SCTP"
)

// Protocols are all of them.
var Protocols = []Protocol{TCP, UDP, SCTP}

// MaxPort is the highest port. The lowest is 1.
const MaxPort = math.MaxUint16

// Ports is a set of ports of any protocols. The zero value is empty, and no method changes a set.
type Ports struct {
	// edges are where the set starts and stops, in turn. Each protocol has its own part of one line of numbers.
	edges []int
}

// Span is a range of ports, with both ends.
type Span struct {
	Protocol    Protocol
	First, Last int
}

const portsPerProtocol = MaxPort + 1

// Range returns the ports from first to last.
func Range(protocol Protocol, first, last int) Ports {
	base := slices.Index(Protocols, protocol) * portsPerProtocol
	return Ports{[]int{base + first, base + last + 1}}
}

// One returns a single port.
func One(protocol Protocol, port int) Ports { return Range(protocol, port, port) }

// Every returns all the ports of a protocol.
func Every(protocol Protocol) Ports { return Range(protocol, 1, MaxPort) }

// All is every port of every protocol.
var All = Union(Every(TCP), Every(UDP), Every(SCTP))

// Union returns the ports that any of the sets has.
func Union(sets ...Ports) Ports {
	switch half := len(sets) / 2; len(sets) {
	case 0:
		return Ports{}
	case 1:
		return sets[0]
	default:
		return Union(sets[:half]...).Plus(Union(sets[half:]...))
	}
}

// Plus returns the ports that either set has.
func (p Ports) Plus(other Ports) Ports {
	return p.combine(other, func(here, there bool) bool { return here || there })
}

// Minus returns the ports that only p has.
func (p Ports) Minus(other Ports) Ports {
	return p.combine(other, func(here, there bool) bool { return here && !there })
}

// Among returns the ports that both sets have.
func (p Ports) Among(other Ports) Ports {
	return p.combine(other, func(here, there bool) bool { return here && there })
}

func (p Ports) combine(other Ports, keep func(here, there bool) bool) (result Ports) {
	here, there := 0, 0
	for here < len(p.edges) || there < len(other.edges) {
		at := min(p.edge(here), other.edge(there))
		if p.edge(here) == at {
			here++
		}
		if other.edge(there) == at {
			there++
		}
		if isInside := len(result.edges)%2 == 1; keep(here%2 == 1, there%2 == 1) != isInside {
			result.edges = append(result.edges, at)
		}
	}
	return result
}

func (p Ports) edge(i int) int {
	if i == len(p.edges) {
		return math.MaxInt
	}
	return p.edges[i]
}

// IsZero reports whether the set is empty.
func (p Ports) IsZero() bool { return len(p.edges) == 0 }

// Equal reports whether the sets have the same ports.
func (p Ports) Equal(other Ports) bool { return slices.Equal(p.edges, other.edges) }

// Overlaps reports whether the sets share a port.
func (p Ports) Overlaps(other Ports) bool { return !p.Among(other).IsZero() }

// Covers reports whether p has all the ports of the other set.
func (p Ports) Covers(other Ports) bool { return other.Minus(p).IsZero() }

// Spans returns the set's ranges, by protocol and then by number.
func (p Ports) Spans() (spans []Span) {
	for pair := range slices.Chunk(p.edges, 2) {
		protocol := Protocols[pair[0]/portsPerProtocol]
		spans = append(spans, Span{protocol, pair[0] % portsPerProtocol, (pair[1] - 1) % portsPerProtocol})
	}
	return spans
}

// Words are such as "80/TCP", "8000-8100/UDP", "all/SCTP" or just "all". ParsePorts reads each.
func (p Ports) Words() (words []string) {
	if p.Equal(All) {
		return []string{"all"}
	}
	for _, span := range p.Spans() {
		switch {
		case span.First == 1 && span.Last == MaxPort:
			words = append(words, fmt.Sprintf("all/%s", span.Protocol))
		case span.First == span.Last:
			words = append(words, fmt.Sprintf("%d/%s", span.First, span.Protocol))
		default:
			words = append(words, fmt.Sprintf("%d-%d/%s", span.First, span.Last, span.Protocol))
		}
	}
	return words
}

// String is for a reader.
func (p Ports) String() string {
	if p.Equal(All) {
		return "all ports"
	}
	listed, missing := p.Words(), All.Minus(p).Words()
	if len(missing) < len(listed)-1 {
		return "all ports but " + strings.Join(missing, ", ")
	}
	return strings.Join(listed, ", ")
}

// ParsePorts reads one of Words. With no protocol, it stands for all three.
func ParsePorts(word string) (Ports, error) {
	numbers, name, hasProtocol := strings.Cut(word, "/")
	protocols := Protocols
	if hasProtocol {
		protocols = []Protocol{Protocol(strings.ToUpper(name))}
	}
	if !slices.Contains(Protocols, protocols[0]) {
		return Ports{}, fmt.Errorf("the protocol of %.40q is not TCP, UDP or SCTP", word)
	}
	if strings.EqualFold(numbers, "all") {
		numbers = fmt.Sprint("1-", MaxPort)
	}
	from, to, isRange := strings.Cut(numbers, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(to)
	if firstErr != nil || lastErr != nil || first < 1 || last < first || last > MaxPort {
		return Ports{}, fmt.Errorf("%.40q is not a port such as 443, 53/UDP, 8000-8100/TCP or all", word)
	}
	var ports Ports
	for _, protocol := range protocols {
		ports = ports.Plus(Range(protocol, first, last))
	}
	return ports, nil
}

// MarshalText implements encoding.TextMarshaler.
func (p Ports) MarshalText() ([]byte, error) { return []byte(strings.Join(p.Words(), " ")), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Ports) UnmarshalText(text []byte) error {
	var sets []Ports
	for word := range strings.FieldsSeq(string(text)) {
		ports, err := ParsePorts(word)
		if err != nil {
			return err
		}
		sets = append(sets, ports)
	}
	*p = Union(sets...)
	return nil
}
