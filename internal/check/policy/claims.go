package policy

import (
	"slices"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/claim"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/reports"
)

// The check's verdicts are claims like any other, so they have controls and `verify` judges them again.

// catches matches a control arm in which the claim's own judge fails something for the planted cause.
func catches[T any](judge func([]T) []reports.ObjectResult, what string, isPlanted func(T) bool) types.GomegaMatcher {
	return ContainElement(Show(what, func(item T) bool {
		return isPlanted(item) && reports.ObjectResults(judge([]T{item})).Has(reports.ObjectFailed)
	}))
}

func hasReaction(reactions []reaction, policy string, what effect) bool {
	return slices.ContainsFunc(reactions, func(r reaction) bool { return r.Policy.Name == policy && r.Effect == what })
}

func isDeniedByControl(r request) bool {
	return !r.Admitted && hasReaction(r.Reactions, plantedDenial, denied)
}

var (
	requestResults = flatten(request.results)
	errorResults   = flatten(hiddenErrors.results)
	useResults     = check.Each(policyUse.judge)
	denialResults  = check.Each(denialSeen.judge)

	inputsAdmitted = claim.Describe(claim.Claim[[]request]{
		ID:        "check-policy/inputs-are-admitted",
		Revision:  2,
		Statement: "Admission under the policies lets through every input, and the pods that it makes.",
		Method: claim.Method{
			Trial: "Each input is sent as a dry run, and then what its controller would create from the result. " +
				"The evidence has what the policies changed.",
			Control: "A control policy is seen to deny a test object.",
		},
		Remedy: "Fix the policy or the object. If the object should be denied, give it to --expect-denied.",
		Level:  claim.Required, Profile: catalog.Check,
		Control: catches(requestResults, "a denial by the control policy", isDeniedByControl),
		Objects: requestResults,
	})

	updatesAdmitted = claim.Describe(claim.Claim[[]request]{
		ID: "check-policy/updates-are-admitted",
		Statement: "Every admitted input and its pods can be labelled, whether created before the policies or under them, " +
			"and no policy fails on their subresources or their deletion.",
		Method: claim.Method{
			Trial: "Each object is stored as it is with no policy, and as the policies leave it. It then gets dry runs of " +
				"a label change, of updates to its status, scale, size and ephemeral containers, and of its deletion.",
			Control: "A control policy is seen to deny the label change of a test object.",
		},
		Remedy: "Match only CREATE, or let through what oldObject already has. " +
			"Otherwise objects that predate the policy cannot be labelled, or lose a finalizer.",
		Level: claim.Required, Profile: catalog.Check,
		Control: catches(requestResults, "a denial by the control policy", isDeniedByControl),
		Objects: requestResults,
	})

	errorsShown = claim.Describe(claim.Claim[[]hiddenErrors]{
		ID:        "check-policy/no-error-is-hidden",
		Statement: "No policy has an error that failurePolicy: Ignore, or a binding with no Deny action, hides.",
		Method: claim.Method{
			Trial:   "Each request also passes through copies of the policies that report every error.",
			Control: "The error of a control policy with failurePolicy: Ignore is found.",
		},
		Remedy: "Fix the expression. Guard an optional field with has(), or read it with ?. and orValue().",
		Level:  claim.Required, Profile: catalog.Check,
		Control: catches(errorResults, "the control policy's error", func(h hiddenErrors) bool {
			return hasReaction(h.Errors, plantedError, ignored)
		}),
		Objects: errorResults,
	})

	policiesMatch = claim.Describe(claim.Claim[[]policyUse]{
		ID:        "check-policy/every-policy-matches",
		Revision:  2,
		Statement: "Every policy in the files is installed, and matches at least one input.",
		Method: claim.Method{
			Trial:   "Each request also passes through copies of the policies that report what they match.",
			Control: "A control policy whose condition is false is found to match nothing.",
		},
		Remedy: "Check the policy's binding, rules, selectors and conditions, or add an input that it is meant for. " +
			"To leave it untested, name it in --excuse-policy.",
		Level: claim.Required, Profile: catalog.Check,
		Control: catches(useResults, "the control policy to match nothing", func(u policyUse) bool {
			return u.Name == validatingKind+" "+plantedUnmatched && u.InputsInRules > 0
		}),
		Objects: useResults,
	})

	deniedAsExpected = claim.Describe(claim.Claim[[]denialSeen]{
		ID: "check-policy/denials-are-as-expected",
		Statement: "Every object in --expect-denied, or its pods, is denied by a validation or by Pod Security, " +
			"with the policy and the message that were named.",
		Method: claim.Method{
			Trial:   "Each object and its pods are sent as dry runs. A policy's error does not count as a denial.",
			Control: "A test object that the control policy matches and admits is found not to be denied.",
		},
		Remedy: "Check the validation, and that the binding has the Deny action and selects the object's namespace.",
		Level:  claim.Required, Profile: catalog.Check,
		Control: catches(denialResults, "an admitted test object", func(d denialSeen) bool {
			return d.By == plantedDenial && len(d.Requests) == 1 && d.Requests[0].Admitted
		}),
		Objects: denialResults,
	})

	idempotent = comparing(claim.Claim[[]comparison]{
		ID: "check-policy/mutations-are-idempotent", Revision: 2,
		Statement: "Sending a mutated object through the policies again changes nothing more.",
		Method:    claim.Method{Trial: "Each result is sent again, and compared with itself."},
		Remedy: "Guard the mutation with a match condition. " +
			"Admission may invoke a policy twice, and objects are applied again.",
	}, "changes again when its result is sent again (- once, + twice)")

	asExpected = comparing(claim.Claim[[]comparison]{
		ID: "check-policy/results-are-as-expected", Revision: 2,
		Statement: "After admission, every input equals its object in --expect, or is unchanged if it has none there.",
		Method: claim.Method{
			Trial: "Each expected object is sent with no policy, to get the same defaults, " +
				"and compared with its input's result.",
		},
	}, "is not as expected (- expected, + got)")

	containsExpected = comparing(claim.Claim[[]comparison]{
		ID:        "check-policy/results-have-expected-fields",
		Statement: "After admission, every input or its pods has the fields of its objects in --expect-contains.",
		Method:    claim.Method{Trial: "Each stated field is looked up in the result. List elements are found by name."},
	}, "lacks an expected field (- expected, + got)")

	sameAsOld = comparing(claim.Claim[[]comparison]{
		ID: "check-policy/results-match-old-cluster", Revision: 2,
		Statement: "Every input has the same result under the policies as on the cluster that has the old webhook.",
		Method: claim.Method{
			Trial: "Each input and its pods are sent to that cluster as dry runs, and the two results are compared.",
		},
	}, "is not the same on the old cluster (- old cluster, + policies)")
)

func comparing(c claim.Claim[[]comparison], problem string) *claim.Claim[[]comparison] {
	c.Level, c.Profile, c.Objects = claim.Required, catalog.Check, check.Each(comparisonResult(problem))
	c.Method.Control = "Under a control policy that lengthens an annotation each time, " +
		"the comparison finds that annotation."
	c.Control = catches(c.Objects, "the control policy's annotation as a difference", comparison.showsDrift)
	return claim.Describe(c)
}

// Claims leaves out those that the files give nothing to test.
func (e *experiment) Claims() []*catalog.Claim {
	hasInputs := len(e.inputs) > 0
	var ids []string
	for _, c := range []struct {
		id      string
		applies bool
	}{
		{inputsAdmitted.ID, hasInputs},
		{updatesAdmitted.ID, hasInputs && e.anyPolicy((*policy).matchesStoredObjects)},
		{policiesMatch.ID, true},
		{errorsShown.ID, e.anyPolicy((*policy).canHideErrors)},
		{idempotent.ID, hasInputs && e.anyPolicy((*policy).mutates)},
		{deniedAsExpected.ID, len(e.denials) > 0},
		{asExpected.ID, e.hasExpected},
		{containsExpected.ID, e.hasContained},
		{sameAsOld.ID, e.old != nil},
	} {
		if c.applies {
			ids = append(ids, c.id)
		}
	}
	return check.Claims(ids...)
}
