package manifest

import (
	"errors"
	"io"
	"log"

	"github.com/haruspex/haruspex/internal/text/interrupt"
)

// callLibrary runs kustomize or Helm on the user's files. Both log warnings that quote values, both panic on some
// bad input, and neither takes a context.
func callLibrary[T any](call func() (T, error)) (T, error) {
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)
	return interrupt.Read(func() (result T, err error) {
		defer func() {
			if recover() != nil {
				err = errors.New("the library that builds it failed on this input")
			}
		}()
		return call()
	})
}
