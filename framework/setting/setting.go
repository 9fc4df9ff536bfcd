// Package setting gives claims flags of their own on `haruspex run` and `selftest`. Declare one as a package
// variable, and read it in Observe or in a need. Put its value in the evidence: judging must not read it.
package setting

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/haruspex/haruspex/internal/session"
)

// Int declares a whole number from low to high.
func Int(name string, value, low, high int, usage string) *int {
	return declare(name, "number", value, usage, func(text string) (int, error) {
		number, err := strconv.Atoi(text)
		if err != nil || number < low || number > high {
			return 0, fmt.Errorf("it must be a whole number from %d to %d", low, high)
		}
		return number, nil
	})
}

// Text declares a string that check accepts.
func Text(name, value, usage string, check func(string) error) *string {
	return declare(name, "string", value, usage, func(text string) (string, error) { return text, check(text) })
}

// Choice declares one of several words. The first is the default.
func Choice(name, usage string, words ...string) *string {
	return Text(name, words[0], usage, func(text string) error {
		if !slices.Contains(words, text) {
			return errors.New("it must be one of " + strings.Join(words, ", "))
		}
		return nil
	})
}

func declare[T any](name, kind string, value T, usage string, parse func(string) (T, error)) *T {
	f := &flag[T]{value: value, kind: kind, parse: parse}
	session.Settings.Var(f, name, usage)
	return &f.value
}

type flag[T any] struct {
	value T
	kind  string
	parse func(string) (T, error)
}

func (f *flag[T]) String() string { return fmt.Sprint(f.value) }
func (f *flag[T]) Type() string   { return f.kind }

func (f *flag[T]) Set(text string) error {
	value, err := f.parse(text)
	if err != nil {
		return err
	}
	f.value = value
	return nil
}
