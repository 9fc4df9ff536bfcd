package policy

import (
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/objectdiff"
)

// The check's verdicts are claims like any other, so they have controls and `verify` judges them again.

// admission is what the policies did to one input.
type admission struct {
	Input    string `json:"input"`
	Source   string `json:"source"`
	Admitted bool   `json:"admitted"`
	Refusal  string `json:"refusal,omitempty"`
	// Policies are those that matched it.
	Policies []string            `json:"policies,omitempty"`
	Changes  []objectdiff.Change `json:"changes,omitempty"`
	Notes    []string            `json:"notes,omitempty"`
}

// policyUse is how many inputs one policy matched.
type policyUse struct {
	Policy        string `json:"policy"`
	Bindings      int    `json:"bindings"`
	InputsMatched int    `json:"inputsMatched"`
}

// comparison is an input's result against what it should be.
type comparison struct {
	Input string `json:"input"`
	// Compared is not set if either side was refused.
	Compared    bool                `json:"compared"`
	Refusal     string              `json:"refusal,omitempty"`
	Differences []objectdiff.Change `json:"differences,omitempty"`
	// Order is set when the difference shows only if the policies run in that order.
	Order []string `json:"order,omitempty"`
}

func (c comparison) agrees() bool { return c.Compared && len(c.Differences) == 0 }

func (c comparison) showsDrift() bool {
	return slices.ContainsFunc(c.Differences, func(change objectdiff.Change) bool {
		return strings.Contains(change.Path+string(change.After), driftAnnotation)
	})
}

var (
	inputsAdmitted = claim.Describe(claim.Claim[[]admission]{
		ID:        "check-policy/inputs-are-admitted",
		Statement: "The API server admits every input under the policies.",
		Method: claim.Method{
			Trial:   "Each input is sent as a dry run, with the policies and without. The evidence has what they changed.",
			Control: "A control policy whose expression fails causes an input to be rejected.",
		},
		Level: claim.Required, Profile: catalog.Check,
		Control: InOrder(Show("a rejection with the control policy's error", func(a admission) bool {
			return !a.Admitted && strings.Contains(a.Refusal, plantedError)
		})),
		Holds: Every(Show("the input to be admitted", func(a admission) bool { return a.Admitted })),
	})

	policiesMatch = claim.Describe(claim.Claim[[]policyUse]{
		ID:        "check-policy/every-policy-matches",
		Statement: "Every policy matches at least one input.",
		Method: claim.Method{
			Trial:   "Each input is sent under copies of the policies that mark what they match.",
			Control: "A control policy whose condition is false is found to match nothing.",
		},
		Remedy: "Check the policy's binding, rules, selectors and conditions, or add an input that it is meant for. " +
			"Inputs are only ever created, not updated.",
		Level: claim.Required, Profile: catalog.Check,
		Control: Equal([]policyUse{{Policy: unmatchedName, Bindings: 1}}),
		Holds:   Every(Show("the policy to match an input", func(u policyUse) bool { return u.InputsMatched > 0 })),
	})

	idempotent = comparing("mutations-are-idempotent",
		"Sending a mutated object through the policies again changes nothing more.",
		"Each result is sent again, and compared with itself.",
		"Guard the mutation with a match condition. Admission may invoke a policy twice, and objects are applied again.")

	asExpected = comparing("results-are-as-expected",
		"After admission, every input equals its object in --expect, or is unchanged if it has none there.",
		"Each expected object is sent with no policy, to get the same defaults, and compared with its input's result.", "")

	sameAsOld = comparing("results-match-old-cluster",
		"Every input has the same result under the policies as on the cluster that has the old webhook.",
		"Each input is sent to that cluster as a dry run, and the two results are compared.", "")
)

func comparing(name, statement, trial, remedy string) *claim.Claim[[]comparison] {
	return claim.Describe(claim.Claim[[]comparison]{
		ID: "check-policy/" + name, Statement: statement, Remedy: remedy, Level: claim.Required, Profile: catalog.Check,
		Method: claim.Method{
			Trial:   trial,
			Control: "Under a control policy that lengthens an annotation each time, the comparison finds that annotation.",
		},
		Control: InOrder(Show("the control policy's annotation as a difference", comparison.showsDrift)),
		Holds:   Every(Show("no difference", comparison.agrees)),
	})
}

func (e *experiment) Claims() []*catalog.Claim {
	ids := []string{inputsAdmitted.ID, policiesMatch.ID, idempotent.ID}
	if e.hasExpected {
		ids = append(ids, asExpected.ID)
	}
	if e.old != nil {
		ids = append(ids, sameAsOld.ID)
	}
	return check.Claims(ids...)
}
