package policy

import (
	"cmp"

	"golang.org/x/sync/errgroup"
)

const parallelRequests = 4

// inParallel returns the first error in the order of the items.
func inParallel[T any](items []T, do func(T) error) error {
	problems := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for i, item := range items {
		group.Go(func() error {
			problems[i] = do(item)
			return nil
		})
	}
	_ = group.Wait() // the errors are in problems
	return cmp.Or(problems...)
}
