package flows

import (
	"math/rand/v2"
	"testing"

	. "github.com/onsi/gomega"
)

func TestPortsAreSets(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	some := func() (ports Ports) {
		for range random.IntN(4) {
			first := 1 + random.IntN(8)
			ports = ports.Plus(Range(Protocols[random.IntN(3)], first, first+random.IntN(4)))
		}
		return ports
	}
	for range 200 {
		a, b := some(), some()
		one := One(Protocols[random.IntN(3)], 1+random.IntN(12))
		g.Expect(a.Plus(b).Covers(one)).To(Equal(a.Covers(one) || b.Covers(one)))
		g.Expect(a.Among(b).Covers(one)).To(Equal(a.Covers(one) && b.Covers(one)))
		g.Expect(a.Minus(b).Covers(one)).To(Equal(a.Covers(one) && !b.Covers(one)))
		for _, set := range []Ports{a, All.Minus(a)} {
			var read Ports
			text, _ := set.MarshalText()
			g.Expect(read.UnmarshalText(text)).To(Succeed())
			g.Expect(read.Equal(set)).To(BeTrue(), string(text))
		}
	}
}

func TestWordsForPorts(t *testing.T) {
	g := NewWithT(t)
	for word, want := range map[string]string{
		"53/udp": "53/UDP", "1-65535": "all ports", "all/SCTP": "all/SCTP", "7-8": "7-8/TCP, 7-8/UDP, 7-8/SCTP",
	} {
		g.Expect(ParsePorts(word)).To(WithTransform(Ports.String, Equal(want)))
	}
	for _, word := range []string{"", "0", "65536", "9-8", "80/ICMP", "80/", "-1"} {
		g.Expect(ParsePorts(word)).Error().To(HaveOccurred(), word)
	}
	g.Expect(All.Minus(One(TCP, 22)).String()).To(Equal("all ports but 22/TCP"))
}

func TestRowsAndPicture(t *testing.T) {
	g := NewWithT(t)
	m := Of([]byte(`{"trial": {"matrix": {
		"endpoints": [{"name": "internet", "kind": "addresses"}, {"name": "a", "kind": "workload"},
			{"name": "b", "kind": "workload"}],
		"flows": [{"from": "a", "to": "internet", "open": "443/TCP", "undecided": "53/UDP"}, {"from": "a", "to": "b"},
			{"from": "internet", "to": "a"}]}}}`))
	g.Expect(m.Rows()).To(Equal([]Row{
		{[]string{"a"}, []Line{
			{"443/TCP", []string{"internet"}}, {"undecided: 53/UDP", []string{"internet"}}, {"closed", []string{"b"}},
		}},
		{[]string{"internet"}, []Line{{"closed", []string{"every workload"}}}},
	}))
	g.Expect(m.Picture().Cells).To(HaveExactElements(HaveField("Title", "a to internet: 443/TCP; undecided: 53/UDP")))
	g.Expect(Of([]byte(`{"trial": {"matrix": {"flows": [{"open": "0"}]}}}`))).To(BeNil())
}
