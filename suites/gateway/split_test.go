package gateway

import (
	"math/big"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/reports"
)

// chanceOf sums the binomial distribution in whole numbers: the chance that the canary's count is one of those picked,
// if each request goes to it with a chance of percent in 100.
func chanceOf(requests, percent int, picked func(canary int) bool) float64 {
	number := func(n int) *big.Int { return big.NewInt(int64(n)) }
	ways, sum := new(big.Int).Exp(number(100-percent), number(requests), nil), new(big.Int)
	for canary := 0; canary <= requests; canary++ {
		if picked(canary) {
			sum.Add(sum, ways)
		}
		ways.Mul(ways, number((requests-canary)*percent))
		ways.Quo(ways, number((canary+1)*(100-percent)))
	}
	chance, _ := new(big.Rat).SetFrac(sum, new(big.Int).Exp(number(100), number(requests), nil)).Float64()
	return chance
}

func splitOf(requests, canary int) (s split) {
	answers(map[string]int{"stable": requests - canary, "canary": canary})(&s)
	return s
}

func TestTheErrorRatesOfTheSplit(t *testing.T) {
	g := NewWithT(t)
	var control split
	answers(map[string]int{"stable": 100, "canary": 100, "retired": 100})(&control)
	verdicts := make([]reports.Verdict, splitRequests+1)
	for canary := range verdicts {
		arms := claim.Arms[split]{Trial: splitOf(splitRequests, canary), Control: control}
		verdicts[canary] = weightedSplit.Judge(arms).Verdict
		if verdicts[canary] == reports.Proven {
			g.Expect(100*float64(canary)/splitRequests).To(BeNumerically("~", 10, 1.5), "as the statement says")
		}
	}
	g.Expect(chanceOf(splitRequests, 10, func(int) bool { return true })).To(Equal(1.0))

	falseAlarm := chanceOf(splitRequests, 10, func(canary int) bool { return verdicts[canary] != reports.Proven })
	t.Logf("a fair gateway is not proven with a chance of %.2g", falseAlarm)
	g.Expect(falseAlarm).To(BeNumerically("<", 1e-6))

	for _, percent := range []int{5, 7, 8, 9, 11, 12, 13, 15} {
		missed := chanceOf(splitRequests, percent, func(canary int) bool { return verdicts[canary] != reports.Refuted })
		// Revision 1 sent 2,000 requests, and passed these counts.
		before := chanceOf(2000, percent, func(canary int) bool { return 156 <= canary && canary <= 244 })
		t.Logf("a share of %d%% is missed with a chance of %.2g, and was with %.2g", percent, missed, before)
		g.Expect(missed).To(BeNumerically("<", before), "a share of %d%%", percent)
	}
}

func TestAFairControlAlmostAlwaysLeavesOutATenth(t *testing.T) {
	// 33% is nearer to a tenth than a third is, so this is an upper bound.
	undecided := chanceOf(evenRequests, 33, func(canary int) bool {
		tenth, err := splitOf(evenRequests, canary).givesCanaryATenth()
		return tenth || err != nil
	})
	NewWithT(t).Expect(undecided).To(BeNumerically("<", 1e-7))
}
