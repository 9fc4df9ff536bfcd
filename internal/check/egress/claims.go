package egress

import (
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/reports"
)

// evidence is one arm of the check.
type evidence struct {
	reach.Matrix
	// Checked names what was read from the user's files. The control has none.
	Checked *subject `json:"checked,omitempty"`
	// Ports head the matrix's columns. Paths has a row for each test server, and in it TCP and UDP for each port.
	// After them come the two paths to the server outside the cluster, unless an ipBlock names it.
	Ports        []string `json:"ports"`
	NotExercised []string `json:"notExercised,omitempty"`
}

const outsideTitle = "a server outside the cluster"

const control = "An unrestricted pod reaches every test server on every port, just before and just after."

func (e evidence) finding() string {
	if len(e.NotExercised) == 0 {
		return e.Tally()
	}
	return e.Tally() + "; not exercised: " + strings.Join(e.NotExercised, "; ")
}

// Both claims judge the same matrix.
var (
	followsRules = claim.Describe(claim.Claim[evidence]{
		ID:        "check-egress/matrix-follows-rules",
		Revision:  3,
		Statement: "Among the test servers, the workload reaches exactly what its rules allow.",
		Method: claim.Method{
			Trial: "A probe with the workload's labels tries, by TCP and UDP, " +
				"test servers that each rule selects and others that it should not.",
			Control: control,
		},
		Level: claim.Required, Profile: catalog.Check,
		Needs:    []need.Need{need.NetworkPolicies, need.OutsideServer},
		Timeout:  8 * time.Minute,
		Observe:  observeMatrix,
		Premise:  HaveField("Matrix", reach.BeWellWitnessed()),
		Control:  reach.GetEverywhere(),
		Emulated: evidence.Emulated,
		Holds:    reach.FollowThePolicy(),
		Objects:  evidence.destinationResults,
		Finding:  evidence.finding,
	})

	isRestricted = claim.Describe(claim.Claim[evidence]{
		ID:        "check-egress/workload-is-restricted",
		Revision:  3,
		Statement: "The policies block the workload from at least one test server or port.",
		Method:    claim.Method{Trial: "The same matrix has a path that is meant to be blocked, and is.", Control: control},
		Remedy: "Check that a policy is in the workload's namespace, " +
			"selects its pods' labels and has Egress among its policyTypes, and that no rule allows everything.",
		Level: claim.Required, Profile: catalog.Check,
		Needs:    []need.Need{need.NetworkPolicies, need.OutsideServer},
		Premise:  HaveField("Matrix", reach.BeWellWitnessed()),
		Control:  reach.GetEverywhere(),
		Emulated: evidence.Emulated,
		Objects:  evidence.restrictionResult,
		Finding: func(e evidence) string {
			if len(e.NotExercised) > 0 {
				return "it may also reach whatever the rules that were not exercised allow"
			}
			return reports.AsStated
		},
	})
)

func (e *experiment) Claims() []*catalog.Claim {
	claims := check.Claims(followsRules.ID, isRestricted.ID)
	if e.plan.Template != nil {
		withController := *claims[0]
		withController.Needs = append(slices.Clone(withController.Needs), need.AgentSandbox)
		claims[0] = &withController
	}
	return claims
}

func (*experiment) NeedsNodes() bool { return true }
