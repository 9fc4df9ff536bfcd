// Package interrupt ends the wait for input that may never come. Opening or reading a pipe takes no context,
// and a command that catches signals to clean up would otherwise wait there for ever.
package interrupt

import (
	"context"
	"os"
)

// Like the signal that it stands for, this is one for the whole process.
var interrupted, cancel = context.WithCancelCause(context.Background())

// Reads makes every Read, now and later, fail with cause.
func Reads(cause error) { cancel(cause) }

// Read returns the result of read, unless Reads is called first. read is then left to end with the process.
func Read[T any](read func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := read()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-interrupted.Done():
		var none T
		return none, context.Cause(interrupted)
	}
}

// ReadPath is Read for a function that opens and reads path. A regular file makes nobody wait, and is always
// read to its end: the clean-up after a signal needs the kubeconfig.
func ReadPath[T any](path string, read func() (T, error)) (T, error) {
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
		return read()
	}
	return Read(read)
}
