package policy

import (
	"github.com/haruspex/haruspex/internal/kube/objectdiff"
	"github.com/haruspex/haruspex/reports"
)

// These types are the claims' evidence. All their text has passed the filter.

// subject is one of the user's objects, or something that was sent for it.
type subject struct {
	reports.Object
	// Part is such as "its pods, label update of an old object". It is empty for the creation of the object itself.
	Part string `json:"part,omitempty"`
	// Gap is set if it could not be judged.
	Gap *gap `json:"gap,omitempty"`
}

type gap struct {
	Reason  string `json:"reason"`
	Excused bool   `json:"excused,omitempty"`
}

// request is what the policies did with one request.
type request struct {
	subject
	// Unmatched is set if it was not sent, because no policy has a rule for it.
	Unmatched bool `json:"unmatched,omitempty"`
	Admitted  bool `json:"admitted"`
	// Refusal is the server's message, if no reaction explains it.
	Refusal string `json:"refusal,omitempty"`
	// MayBeDenied is set if only an error counts against the policies.
	MayBeDenied bool `json:"mayBeDenied,omitempty"`
	// Mutators and Validators are the policies that matched it.
	Mutators   []string            `json:"mutators,omitempty"`
	Validators []string            `json:"validators,omitempty"`
	Reactions  []reaction          `json:"reactions,omitempty"`
	Changes    []objectdiff.Change `json:"changes,omitempty"`
	Notes      []string            `json:"notes,omitempty"`
}

// hiddenErrors are those that policies had on one request, and that did not deny it.
type hiddenErrors struct {
	subject
	Errors []reaction `json:"errors,omitempty"`
}

// denialSeen is what became of an object of --expect-denied, and of its pods.
type denialSeen struct {
	subject
	By           string    `json:"by,omitempty"`
	NeedsMessage bool      `json:"needsMessage,omitempty"`
	Requests     []request `json:"requests,omitempty"`
}

// policyUse is how far the inputs tested one policy.
type policyUse struct {
	subject
	Bindings int `json:"bindings"`
	// InputsInRules is how many inputs are of a kind that it has a rule for.
	InputsInRules int `json:"inputsInRules"`
	InputsMatched int `json:"inputsMatched"`
	// Excused is set if the user lets it match nothing.
	Excused bool `json:"excused,omitempty"`
	// JudgedAs is set if the server does not have the version in its file.
	JudgedAs string `json:"judgedAs,omitempty"`
}

// comparison is a result against what it should be.
type comparison struct {
	subject
	// Compared is not set if either side was refused.
	Compared    bool                `json:"compared"`
	Refusal     string              `json:"refusal,omitempty"`
	Differences []objectdiff.Change `json:"differences,omitempty"`
	// Order is set when the difference shows only if the policies run in that order.
	Order []string `json:"order,omitempty"`
	// Blamed are the mutating policies that may have caused it.
	Blamed []reaction `json:"blamed,omitempty"`
}

func (c comparison) agrees() bool { return c.Gap == nil && c.Compared && len(c.Differences) == 0 }
