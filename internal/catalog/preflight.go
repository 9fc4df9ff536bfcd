package catalog

import (
	"context"
	"fmt"
)

// Preflight finds, before any slow work, a need of the claims that this host rules out.
func Preflight(ctx context.Context, claims []*Claim) error {
	for _, c := range claims {
		for _, needed := range c.Needs {
			if needed.Preflight == nil {
				continue
			}
			if err := needed.Preflight(ctx); err != nil {
				return fmt.Errorf("%s: %w", c.ID, err)
			}
		}
	}
	return nil
}
