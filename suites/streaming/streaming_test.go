package streaming

import (
	"slices"
	"testing"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/perf"
)

func scale(series *perf.Series, factor float64) {
	for round := range series.Samples {
		series.Samples[round] *= factor
	}
}

func constant(value float64) perf.Series {
	return perf.Series{Samples: slices.Repeat([]float64{value}, perf.MinRounds)}
}

func checkSaving[E any](t *testing.T, c *claim.Claim[E], part func(*E) *saving) *claimtest.Recording[E] {
	t.Helper()
	r := claimtest.Recorded(t, c)
	r.RefutedWhen("both ways cost the same", func(e *E) {
		part(e).Cost.Denominator.Samples = part(e).Cost.Numerator.Samples
	})
	r.RefutedWhen("the cheap reply lacks an item", func(e *E) { part(e).Cheap.Items-- })
	r.RefutedWhen("the replies differ", func(e *E) { part(e).Cheap.SHA256 = "other" })
	r.InconclusiveWhen("half of the rounds show no saving", func(trial, _ *E) {
		cost := part(trial).Cost
		copy(cost.Denominator.Samples, cost.Numerator.Samples[:len(cost.Numerator.Samples)/2])
	})
	r.InconclusiveWhen("an arm disagrees with itself", func(_, control *E) { scale(&part(control).Cost.Denominator, 3) })
	r.InconclusiveWhen("there are too few rounds", func(trial, _ *E) {
		cost := &part(trial).Cost
		cost.Numerator.Samples = cost.Numerator.Samples[:perf.MinRounds-1]
		cost.Denominator.Samples = cost.Denominator.Samples[:perf.MinRounds-1]
	})
	r.InconclusiveWhen("both replies are empty", func(trial, _ *E) {
		part(trial).Costly.Items, part(trial).Cheap.Items = 0, 0
	})
	return r
}

func itself(s *saving) *saving { return s }

func TestListMemory(t *testing.T) {
	r := checkSaving(t, listMemory, itself)
	r.RefutedWhen("the saving is 19 times", func(s *saving) {
		s.Cost.Denominator.Samples = slices.Clone(s.Cost.Numerator.Samples)
		scale(&s.Cost.Denominator, 1.0/19)
	})
	r.InconclusiveWhen("the list is too small to show the factor", func(trial, _ *saving) {
		scale(&trial.Cost.Numerator, 0.1)
	})
}

func TestFirstByte(t *testing.T) {
	checkSaving(t, firstByte, itself).InconclusiveWhen("the list is tiny", func(trial, _ *saving) {
		trial.Size.ObjectKiB = 1
	})
}

func TestListsComeFromCache(t *testing.T) { checkSaving(t, listsComeFromCache, itself) }

func TestProtobufAndCustomResources(t *testing.T) {
	for part := range 2 {
		r := checkSaving(t, protobufAndCustomResources, func(both *[]saving) *saving { return &(*both)[part] })
		r.InconclusiveWhen("one of them is missing", func(trial, _ *[]saving) { *trial = (*trial)[part : part+1] })
	}
}

func TestWatchList(t *testing.T) {
	r := checkSaving(t, watchList, func(i *informed) *saving { return &i.Saving })
	r.RefutedWhen("an informer falls back to a list", func(i *informed) { i.Informers[1].Listed = true })
	r.RefutedWhen("an informer ends with other objects", func(i *informed) { i.Informers[0].SHA256 = "other" })
	r.InconclusiveWhen("the gate changes nothing", func(_, control *informed) { control.Informers[0].Listed = false })
}

func TestMemoryStaysFlat(t *testing.T) {
	r := claimtest.Recorded(t, memoryStaysFlat)
	for i := range 2 {
		r.RefutedWhen("the heap grows", func(s *sweeps) { scale(&s.Sweeps[i].LiveHeap.Points[2].Series, 100) })
		r.RefutedWhen("the heap peaks in the middle", func(s *sweeps) { scale(&s.Sweeps[i].LiveHeap.Points[1].Series, 100) })
		r.RefutedWhen("resident memory grows", func(s *sweeps) { scale(&s.Sweeps[i].PeakResident.Points[2].Series, 2) })
		r.InconclusiveWhen("the range is not tenfold", func(trial, _ *sweeps) { trial.Sweeps[i].LiveHeap.Points[2].At /= 2 })
		r.InconclusiveWhen("buffered memory is flat too", func(trial, control *sweeps) {
			control.Sweeps[i] = trial.Sweeps[i]
		})
	}
}

func TestSurvivesMemoryLimit(t *testing.T) {
	r := claimtest.Recorded(t, survivesMemoryLimit)
	r.RefutedWhen("it is killed too", func(b *burst) { b.Ended = "OOMKilled" })
	r.RefutedWhen("one list is cut off", func(b *burst) { b.Answered-- })
	r.InconclusiveWhen("the other dies of something else", func(_, control *burst) { control.Ended = "Error" })
	r.InconclusiveWhen("the burst fits in the limit", func(trial, _ *burst) { trial.LimitMiB *= 2 })
}

func TestSomeFormatsStillBuffer(t *testing.T) {
	r := claimtest.Recorded(t, someFormatsStillBuffer)
	streamed := func(e *formatCosts, formats ...int) {
		for _, format := range formats {
			scale(&e.Held[format].Numerator, 0.01)
		}
	}
	r.RefutedWhen("every format streams", func(e *formatCosts) { streamed(e, 0, 1, 2) })
	r.InconclusiveWhen("two stream, and the third is in doubt", func(trial, _ *formatCosts) {
		streamed(trial, 0, 1)
		trial.Held[2].Numerator.Samples[0] = 0
	})
	oneLeft := formatCosts{Held: slices.Repeat([]perf.Comparison{against(constant(1), 100)}, 3)}
	oneLeft.Held[1] = against(constant(100), 100)
	if buffered, err := oneLeft.anyIsBuffered(); !buffered {
		t.Errorf("one format is still buffered, and the hazard is not found: %v", err)
	}
	r.InconclusiveWhen("JSON is buffered too", func(trial, control *formatCosts) { control.Held = trial.Held[:1] })
}
