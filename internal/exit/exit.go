// Package exit ties errors to the documented exit statuses.
package exit

import (
	"errors"
	"fmt"
)

// The statuses other than success. Programs rely on them, so they never change.
const (
	Refuted    = 1
	Usage      = 2
	Incomplete = 3
	NotGenuine = 4
)

// Error ends the program with a status. Without a Cause, all has been said already.
type Error struct {
	Status int
	Cause  error
}

func (e *Error) Error() string {
	if e.Cause == nil {
		return fmt.Sprintf("exit status %d", e.Status)
	}
	return e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// With gives err a status, unless it is nil or has one.
func With(status int, err error) error {
	if _, has := errors.AsType[*Error](err); has || err == nil {
		return err
	}
	return &Error{Status: status, Cause: err}
}

// Quietly is a status with no message. Status 0 is nil.
func Quietly(status int) error {
	if status == 0 {
		return nil
	}
	return &Error{Status: status}
}

// Reworded returns err with the same status, and its text passed through reword. With no status, it gets Incomplete.
func Reworded(err error, reword func(string) string) error {
	if err == nil {
		return nil
	}
	text := reword(err.Error())
	if text == err.Error() {
		return err
	}
	failure, _ := errors.AsType[*Error](With(Incomplete, err))
	return With(failure.Status, errors.New(text))
}
