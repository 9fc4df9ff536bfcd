package match

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/probe"
)

func TestOutcomesMatchOnlyThemselves(t *testing.T) {
	g := NewWithT(t)
	for _, test := range []struct {
		outcome         probe.Outcome
		success, denial bool
	}{
		{probe.Outcome{Succeeded: true}, true, false},
		{probe.Outcome{Errno: "EACCES"}, false, true},
		{probe.Outcome{Errno: "ENOENT"}, false, false},
		{probe.Outcome{Succeeded: true, Errno: "EACCES"}, false, false},
		{probe.Outcome{}, false, false},
	} {
		g.Expect(HaveSucceeded().Match(test.outcome)).To(Equal(test.success), "%v", test.outcome)
		g.Expect(BeDeniedWith("EACCES").Match(test.outcome)).To(Equal(test.denial), "%v", test.outcome)
		g.Expect(BeDeniedWith("").Match(test.outcome)).To(BeFalse())
	}
	g.Expect(probe.Identity{}).NotTo(Or(BeRoot(), BeRemapped()))
	g.Expect(lab.Answer{}).NotTo(BeAccepted())
}

func TestListsNameTheElementThatFails(t *testing.T) {
	g := NewWithT(t)
	even := Show("an even number", func(n int) bool { return n%2 == 0 })
	every := Every(even)
	g.Expect(every.Match([]int{2, 4})).To(BeTrue())
	g.Expect(every.Match([]int{2, 5})).To(BeFalse())
	g.Expect(every.FailureMessage(nil)).To(Equal("element 1: expected an even number, but saw 5"))
	g.Expect(every.Match([]int{})).Error().To(MatchError("there is no element to check"))

	g.Expect([]int{2, 3}).To(InOrder(even, Not(even)))
	g.Expect([]int{3, 2}).NotTo(InOrder(even, Not(even)))
	g.Expect([]int{2, 3, 4}).NotTo(InOrder(even, Not(even)))
}
