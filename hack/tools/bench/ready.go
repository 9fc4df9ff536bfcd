package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/median"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// ready takes turns with kind alone. Its nodes get our adjustments too: without them they would
// write the host's kernel settings, and on some hosts they would not start.
func (b *bench) ready(ctx context.Context) error {
	display := progress.New(io.Discard)
	defer display.Close()
	spec, err := b.plainKind(ctx, display)
	if err != nil {
		return err
	}
	var ours, kinds []float64
	for range 3 {
		if err := b.down(ctx); err != nil {
			return err
		}
		kind, err := seconds(func() error {
			_, err := cluster.Create(ctx, spec, display.Start("kind"))
			return err
		})
		if err := errors.Join(err, b.down(ctx)); err != nil {
			return err
		}
		own, err := b.haruspex(ctx, "cluster", "up", b.cluster)
		if err != nil {
			return err
		}
		ours, kinds = append(ours, own), append(kinds, kind)
	}
	b.rows = append(b.rows, row{
		"a ready cluster, over kind's own creation", "times", median.OfRatios(ours, kinds, 0).Median, 1.15,
		fmt.Sprintf("%.1f s, and %.1f s for kind, which waits for no node or pod",
			median.Of(ours).Median, median.Of(kinds).Median),
	})
	return nil
}

func (b *bench) plainKind(ctx context.Context, display *progress.Display) (cluster.Spec, error) {
	spec := cluster.Spec{Name: b.cluster, OnlyKind: true}
	store, storeErr := target.Options{}.Store()
	release, releaseErr := images.FindRelease(images.DefaultVersion, images.Auto)
	preferred, err := engine.Preferred()
	if err := cmp.Or(err, storeErr, releaseErr); err != nil {
		return spec, err
	}
	var findings doctor.Findings
	spec.Engine, findings = doctor.Engine(ctx, preferred)
	if err := findings.Err(); err != nil {
		return spec, err
	}
	if spec.Shape, err = cluster.LoadShape(""); err != nil {
		return spec, err
	}
	store.Arch, store.Display = spec.Engine.Arch, display
	spec.NodeImage, err = store.Node(ctx, release)
	return spec, err
}
