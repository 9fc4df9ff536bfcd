package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Up creates a cluster that stays, under the name in options. An error of usage carries its exit status.
func Up(ctx context.Context, options target.Options, display *progress.Display) (*Target, error) {
	options.Keep = true
	provider, err := NewProvider(options)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	if slices.Contains(cluster.Names(), options.Name) {
		return nil, exit.With(exit.Usage, fmt.Errorf("%w: %s", cluster.ErrExists, options.Name))
	}
	if err := provider.ExamineHost(ctx, "").Err(); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	id := session.NewID()
	entry, err := ledger.Open(id, provider.Record(id))
	if err != nil {
		return nil, err
	}
	created, err := provider.Get(ctx, id, display, &target.Timeline{})
	if !errors.Is(err, cluster.ErrNotDeleted) {
		_ = entry.Close() // cleanup would remove an entry that stays
	}
	if errors.Is(err, cluster.ErrExists) { // another process took the name meanwhile
		return nil, exit.With(exit.Usage, err)
	}
	if err != nil {
		return nil, err
	}
	return created.(*Target), nil
}
