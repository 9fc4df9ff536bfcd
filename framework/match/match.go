// Package match adds to Gomega the matchers that Control and Holds need most.
// Their failures read as one line of a report. Import it with a dot, like Gomega.
package match

import (
	"encoding/json"
	"fmt"

	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/probe"
)

// HaveSucceeded matches a probe.Outcome of an attempt that worked.
func HaveSucceeded() types.GomegaMatcher {
	return Show("success", func(o probe.Outcome) bool { return o == probe.Outcome{Succeeded: true} })
}

// BeDeniedWith matches a probe.Outcome of an attempt that failed with this errno and no other.
func BeDeniedWith(errno string) types.GomegaMatcher {
	return Show(errno, func(o probe.Outcome) bool { return errno != "" && o == probe.Outcome{Errno: errno} })
}

// BeRoot matches a probe.Identity of a root process.
func BeRoot() types.GomegaMatcher { return Show("root", probe.Identity.IsRoot) }

// BeRemapped matches a probe.Identity whose user namespace shares no user or group with the node.
func BeRemapped() types.GomegaMatcher {
	return Show("a user namespace with none of the node's ids", probe.Identity.IsRemapped)
}

// Show matches a value for which holds is true. what completes "expected ...".
func Show[T any](what string, holds func(T) bool) types.GomegaMatcher {
	return Decide(what, func(value T) (bool, error) { return holds(value), nil })
}

// Decide is Show for a check that may be unable to tell. Its error makes the claim inconclusive.
func Decide[T any](what string, holds func(T) (bool, error)) types.GomegaMatcher {
	return predicate[T]{what, holds}
}

type predicate[T any] struct {
	what  string
	holds func(T) (bool, error)
}

func (p predicate[T]) Match(actual any) (bool, error) {
	value, ok := actual.(T)
	if !ok {
		return false, fmt.Errorf("the check for %s takes a %T, not a %T", p.what, value, actual)
	}
	return p.holds(value)
}

func (p predicate[T]) FailureMessage(actual any) string {
	if outcome, ok := actual.(probe.Outcome); ok {
		return fmt.Sprintf("expected %s, but it %s", p.what, outcome)
	}
	seen, _ := json.Marshal(actual) // evidence has been JSON before
	return fmt.Sprintf("expected %s, but saw %s", p.what, seen)
}

func (p predicate[T]) NegatedFailureMessage(actual any) string {
	return predicate[T]{what: "anything but " + p.what}.FailureMessage(actual)
}
