package match_test

import (
	"errors"
	"fmt"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
)

// Show makes a matcher of any check. Its words become the reason in the report.
func ExampleShow() {
	c := claim.Claim[probe.Limits]{
		Control: match.Show("no memory limit", func(l probe.Limits) bool { return l.MemoryBytes == 0 }),
		Holds:   match.Show("a limit of 64 MiB", func(l probe.Limits) bool { return l.MemoryBytes == 64<<20 }),
	}
	fmt.Println(c.Judge(claim.Arms[probe.Limits]{Trial: probe.Limits{MilliCPU: 500}}).Reason)
	// Output: the trial broke the claim: expected a limit of 64 MiB, but saw {"memoryBytes":0,"milliCPU":500}
}

// Evidence that shows nothing either way should not refute a claim.
func ExampleDecide() {
	c := claim.Claim[probe.Answer]{
		Control: match.Show("a 200", func(a probe.Answer) bool { return a.Status == 200 }),
		Holds: match.Decide("a 401", func(a probe.Answer) (bool, error) {
			if a.Failure != "" {
				return false, errors.New("the server did not answer")
			}
			return a.Status == 401, nil
		}),
	}
	for _, trial := range []probe.Answer{{Status: 401}, {Status: 200}, {Failure: "timeout"}} {
		fmt.Println(c.Judge(claim.Arms[probe.Answer]{Trial: trial, Control: probe.Answer{Status: 200}}).Verdict)
	}
	// Output:
	// proven
	// refuted
	// inconclusive
}

func ExampleEvery() {
	c := claim.Claim[[]probe.Outcome]{
		Control: match.Every(match.HaveSucceeded()),
		Holds:   match.Every(match.BeDeniedWith("EPERM")),
	}
	denied, succeeded := probe.Outcome{Errno: "EPERM"}, probe.Outcome{Succeeded: true}
	control := []probe.Outcome{succeeded, succeeded}
	for _, trial := range [][]probe.Outcome{{denied, succeeded}, {}} {
		judged := c.Judge(claim.Arms[[]probe.Outcome]{Trial: trial, Control: control})
		fmt.Printf("%s: %s\n", judged.Verdict, judged.Reason)
	}
	// Output:
	// refuted: the trial broke the claim: element 1: expected EPERM, but it succeeded
	// inconclusive: the evidence does not decide: there is no element to check
}
