package sandbox

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claimtest"
)

func TestDiskLimited(t *testing.T) {
	r := claimtest.Recorded(t, diskLimited)
	spare := func(w *writing) { w.Phase, w.Evicted = corev1.PodRunning, false }
	for i := range 2 {
		r.RefutedWhen("it keeps the file", func(e *[]writing) { spare(&(*e)[i]) })
		for what, doctor := range map[string]func(*writing){
			"it ends of something else":   func(w *writing) { w.Evicted = false },
			"it is evicted for no writes": func(w *writing) { w.MiB = 1 },
			"it is seen late":             func(w *writing) { w.Seconds = 200 },
			"the file is in a VM":         func(w *writing) { spare(w); w.OffTheNode = true },
			"the write fails":             func(w *writing) { spare(w); w.MiB, w.Errno = 1, "EIO" },
		} {
			r.InconclusiveWhen(what, func(trial, _ *[]writing) { doctor(&(*trial)[i]) })
		}
		r.InconclusiveWhen("every sandbox is evicted", func(trial, control *[]writing) { (*control)[i] = (*trial)[i] })
	}
}
