package egress

import (
	"fmt"
	"time"

	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/claim"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/catalog"
)

// arm is what the evidence of all four claims starts with.
type arm struct {
	Attempts int `json:"attempts"`
	Arrived  int `json:"arrived"`
	// Missed is the first attempt of the control that did not arrive.
	Missed string `json:"missed,omitempty"`
	reach.Enforcement
}

func (a arm) allArrived() bool { return a.Attempts > 0 && a.Arrived == a.Attempts }

func (a arm) String() string {
	if a.Missed != "" {
		return fmt.Sprintf("%d of %d attempts arrived, but not %s", a.Arrived, a.Attempts, a.Missed)
	}
	return fmt.Sprintf("%d of %d attempts arrived", a.Arrived, a.Attempts)
}

func arrive[E interface{ allArrived() bool }]() types.GomegaMatcher {
	return Show("every attempt to arrive", func(e E) bool { return e.allArrived() })
}

const control = "Before any policy exists, every one of the same attempts arrives."

var needs = []need.Need{need.NetworkPolicies, need.NodeAccess}

var (
	followsRules = claim.Describe(claim.Claim[matrixEvidence]{
		ID:        "check-egress/matrix-follows-rules",
		Revision:  4,
		Statement: "Every rule is exercised, and each flow is open exactly where the rules of both its ends allow.",
		Method: claim.Method{
			Trial: "Test pods have the workloads' labels, and stand-ins have the place of outside addresses. " +
				"Each flow is tried by TCP, UDP and SCTP, on every class of ports that the rules tell apart.",
			Control: control,
		},
		Level: claim.Required, Profile: catalog.Check, Needs: needs,
		Timeout:  15 * time.Minute,
		Observe:  observeCopy,
		Control:  arrive[matrixEvidence](),
		Emulated: matrixEvidence.Emulated,
		Objects:  matrixEvidence.results,
		Finding:  matrixEvidence.String,
	})

	isRestricted = claim.Describe(claim.Claim[restrictionEvidence]{
		ID:        "check-egress/workload-is-restricted",
		Revision:  4,
		Statement: "No workload reaches the internet on every port.",
		Method:    claim.Method{Trial: "Each workload has a TCP port that is closed to the internet.", Control: control},
		Remedy: "Check that a policy is in the workload's namespace, selects its pods' labels and has Egress among its " +
			"policyTypes, and that no rule allows everything. If that is meant, say so with --expect.",
		Level: claim.Required, Profile: catalog.Check, Needs: needs,
		Control:  arrive[restrictionEvidence](),
		Emulated: restrictionEvidence.Emulated,
		Objects:  restrictionEvidence.results,
	})

	asExpected = claim.Describe(claim.Claim[expectedEvidence]{
		ID:        "check-egress/flows-are-as-expected",
		Statement: "Each flow in the file of --expect is open or closed as that file says.",
		Method:    claim.Method{Trial: "Each expectation is compared with all the flows that it covers.", Control: control},
		Remedy:    "Change the rule that is named or, if the flow is meant to be as it is, the expectation.",
		Level:     claim.Required, Profile: catalog.Check, Needs: needs,
		Control:  arrive[expectedEvidence](),
		Emulated: expectedEvidence.Emulated,
		Objects:  expectedEvidence.results,
	})

	noMistakes = claim.Describe(claim.Claim[mistakeEvidence]{
		ID:        "check-egress/no-common-mistakes",
		Statement: "The policies have none of the common mistakes, apart from any that the other claims judge.",
		Method: claim.Method{
			Trial: "It looks for workloads with no policy, with no DNS or with the internet open, " +
				"and for rules that select nothing or open no port that is served.",
			Control: control,
		},
		Remedy: "These findings do not affect the result. To make a flow do so, list it in the file of --expect.",
		Level:  claim.Advisory, Profile: catalog.Check, Needs: needs,
		Control:  arrive[mistakeEvidence](),
		Emulated: mistakeEvidence.Emulated,
		Objects:  mistakeEvidence.results,
	})
)
