package ai

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

const (
	// heldMiB is more than a driver's reserve and a context together, and shareMiB leaves room for that context.
	heldMiB, shareMiB = 3 << 10, 4 << 10
	// A GPU is idle up to the one utilisation, and busy from the other.
	idlePercent, busyPercent = 10, 50
	// exportsWithin has three of the DCGM exporter's default intervals.
	exportsWithin = 90 * time.Second
	burst         = 10 * time.Second
)

// usage is what a pod did with its GPU, and what the exporter then said.
type usage struct {
	Card     gpu.Card `json:"card"`
	HeldMiB  int64    `json:"heldMiB"`
	Computed bool     `json:"computed"`
	// Before is what the exporter said while the pod was idle. Only the trial has it.
	Before reading `json:"before,omitzero"`
	// Exported is the first reading that matched that use, or else the last.
	Exported reading `json:"exported"`
}

// showsNoUse holds for a reading that lacks a figure, so that the trial can refute an exporter which never has it.
func (r reading) showsNoUse() bool {
	return (r.BusyPercent == nil || *r.BusyPercent <= idlePercent) && (r.UsedMiB == nil || *r.UsedMiB < heldMiB)
}

func (r reading) showsIdle() bool { return r.BusyPercent != nil && r.UsedMiB != nil && r.showsNoUse() }

func (r reading) showsUse() bool {
	return r.BusyPercent != nil && *r.BusyPercent >= busyPercent && r.UsedMiB != nil && *r.UsedMiB >= heldMiB
}

// whileComputing keeps a GPU busy during watch, and reports whether every result was right.
func whileComputing(ctx context.Context, p gpu.Process, watch func()) (correct bool) {
	var computing sync.WaitGroup
	var enough atomic.Bool
	defer computing.Wait()
	defer enough.Store(true)
	computing.Go(func() {
		defer ginkgo.GinkgoRecover()
		for correct = true; correct && !enough.Load(); {
			correct = probe.Ask(ctx, p, cuda.Compute{For: burst}).Correct
		}
	})
	watch()
	enough.Store(true)
	computing.Wait()
	return correct
}

func observeUsage(ctx context.Context, l *lab.Lab) claim.Arms[usage] {
	b := gpu.AnyCard.Open(ctx, l)
	process, reader := b.Admit(ctx, gpu.Share{MiB: shareMiB}).Main(), l.Pod(ctx)
	url, seen := exporterOn(ctx, l, b.Node), process.Inspect(ctx)
	if !b.Shows(seen) {
		lab.Abandon("the pod did not get its GPU: the driver answered %q, with %d devices", seen.Status, len(seen.Devices))
	}
	read := func(wanted func(reading) bool) (last reading) {
		watchPage(ctx, reader, url, exportsWithin, func(body []byte) bool {
			last = readingOf(lab.ParseMetrics(body, "the exporter's metrics"), seen.Devices[0].UUID)
			return wanted(last)
		})
		return last
	}
	// The control comes first, so that what an earlier pod left in the metrics cannot pass for the trial's use.
	control := usage{Card: b.Card, Exported: read(reading.showsIdle)}
	trial := usage{Card: b.Card, Before: control.Exported}
	trial.HeldMiB = probe.Ask(ctx, process, cuda.Allocate{UpToMiB: heldMiB}).MiB
	trial.Computed = lab.Trial(ctx, func() bool {
		return whileComputing(ctx, process, func() { trial.Exported = read(reading.showsUse) })
	})
	return claim.Arms[usage]{Trial: trial, Control: control}
}

func (u usage) isExported() (bool, error) {
	if u.HeldMiB < heldMiB || !u.Computed {
		return false, errors.New("the pod could not allocate its memory and compute")
	}
	if u.Exported.Dialect == "" {
		return false, errors.New("the exporter has neither DCGM's metrics of utilisation and memory, nor HAMi's")
	}
	if u.Exported.showsUse() && !u.Before.showsIdle() {
		return false, errors.New("the exporter did not have both figures while the GPU was idle, so no rise was seen")
	}
	return u.Exported.showsUse(), nil
}

var gpuMetricsFollowUse = claim.Describe(claim.Claim[usage]{
	ID: "ai/gpu-metrics-follow-use",
	Statement: "The GPU exporter has a GPU's utilisation and memory use in Prometheus's format, and both rise when a " +
		"pod uses that GPU.",
	Method: claim.Method{
		Trial: "A pod allocates 3 GiB of a GPU, and runs a CUDA kernel without pause. Within 90 s, the exporter on " +
			"its node must show that GPU's UUID with at least 3 GiB in use and a utilisation of at least 50%.",
		Control: "Before that, with the same pod idle, it shows less than 3 GiB and at most 10%.",
	},
	Remedy: "Check that the exporter can reach the driver, that it collects both utilisation and memory, " +
		"and that it does so at least every 30 s.",
	Level:    claim.Required,
	Profile:  claim.AI,
	Needs:    gpu.AnyCard.Needs(needsExporter...),
	Emulated: func(u usage) bool { return u.Card.IsEmulated() },
	Timeout:  8 * time.Minute,
	Observe:  observeUsage,
	Control: Show("an idle GPU", func(u usage) bool {
		return u.Card.Node != "" && !u.Computed && u.Exported.showsNoUse()
	}),
	Holds: Decide("at least 50% and 3072 MiB", usage.isExported),
	Finding: func(u usage) string {
		return fmt.Sprintf("%.0f%% and %.0f MiB under %s's names, on %s",
			*u.Exported.BusyPercent, *u.Exported.UsedMiB, u.Exported.Dialect, u.Card)
	},
})
