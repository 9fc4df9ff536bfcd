package match

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/onsi/gomega/types"
)

// Every matches a list whose elements all match. An empty list shows nothing,
// so it is an error and the claim is inconclusive.
func Every(matcher types.GomegaMatcher) types.GomegaMatcher {
	return &elements{matchers: func(length int) ([]types.GomegaMatcher, error) {
		if length == 0 {
			return nil, errors.New("there is no element to check")
		}
		return slices.Repeat([]types.GomegaMatcher{matcher}, length), nil
	}}
}

// InOrder matches a list with one element for each matcher.
func InOrder(matchers ...types.GomegaMatcher) types.GomegaMatcher {
	return &elements{matchers: func(int) ([]types.GomegaMatcher, error) { return matchers, nil }}
}

// elements reports only the first element that fails, where Gomega's own would print the whole list.
type elements struct {
	matchers func(length int) ([]types.GomegaMatcher, error)
	failure  string
}

func (e *elements) Match(actual any) (bool, error) {
	list := reflect.ValueOf(actual)
	if list.Kind() != reflect.Slice {
		return false, fmt.Errorf("a %T is not a list", actual)
	}
	matchers, err := e.matchers(list.Len())
	if err != nil || len(matchers) != list.Len() {
		e.failure = fmt.Sprintf("expected %d elements, but saw %d", len(matchers), list.Len())
		return false, err
	}
	for i, matcher := range matchers {
		element := list.Index(i).Interface()
		matched, err := matcher.Match(element)
		if err != nil {
			return false, err
		}
		if !matched {
			e.failure = fmt.Sprintf("element %d: %s", i, matcher.FailureMessage(element))
			return false, nil
		}
	}
	return true, nil
}

func (e *elements) FailureMessage(any) string      { return e.failure }
func (*elements) NegatedFailureMessage(any) string { return "expected an element that does not match" }
