package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/median"
	"github.com/haruspex/haruspex/reports"
)

// bench has at most one cluster at a time.
type bench struct {
	program, dir, cluster string
	earlier               installed // the baseline, once a cold run has built it
	rows                  []row
	reports               int
}

func seconds(do func() error) (float64, error) {
	began := time.Now()
	err := do()
	return time.Since(began).Seconds(), err
}

func timed(ctx context.Context, c command.Command) (float64, error) {
	return seconds(func() error {
		_, err := c.Run(ctx)
		return err
	})
}

func (b *bench) haruspex(ctx context.Context, args ...string) (float64, error) {
	return timed(ctx, command.New(append([]string{b.program}, args...)...))
}

func middle(rounds int, sample func() (float64, error)) (_ float64, err error) {
	samples := make([]float64, rounds)
	for i := range samples {
		if samples[i], err = sample(); err != nil {
			return 0, err
		}
	}
	return median.Of(samples).Median, nil
}

func (b *bench) newReport() string {
	b.reports++
	return b.lastReport()
}

func (b *bench) lastReport() string { return filepath.Join(b.dir, fmt.Sprint("report-", b.reports)) }

// keep makes a cluster that stays for the next measure.
func (b *bench) keep(ctx context.Context) (err error) {
	if !slices.Contains(cluster.Names(), b.cluster) {
		_, err = b.haruspex(ctx, "cluster", "up", b.cluster)
	}
	return err
}

func (b *bench) runKept(ctx context.Context, flags ...string) (float64, *reports.Report, error) {
	if err := b.keep(ctx); err != nil {
		return 0, nil, err
	}
	took, err := b.haruspex(ctx, append([]string{"run", "--cluster", b.cluster, "--out", b.newReport()}, flags...)...)
	if err != nil {
		return 0, nil, err
	}
	report, _, err := reports.Read(b.lastReport())
	return took, report, err
}

func (b *bench) down(ctx context.Context) (err error) {
	if slices.Contains(cluster.Names(), b.cluster) {
		_, err = b.haruspex(context.WithoutCancel(ctx), "cluster", "down", b.cluster)
	}
	return err
}

func phase(report *reports.Report, name string) float64 {
	for _, p := range report.Phases {
		if p.Name == name {
			return p.DurationSeconds
		}
	}
	return 0
}
