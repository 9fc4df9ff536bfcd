package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/workload"
)

const (
	diskLimitMiB = 16
	// stoppedWithin allows for the kubelet, which measures a volume every one to two minutes.
	stoppedWithin = 3 * time.Minute
	diskVolume    = "disk"
	filling       = "filling"
)

// writing is what came of one sandbox's attempt to write a file.
type writing struct {
	Folder    string `json:"folder"`
	WantedMiB int    `json:"wantedMiB"`
	workload.Filled
	// OffTheNode is set if the volume's folder on the node lacks the file. A microVM may keep it in its memory.
	OffTheNode bool            `json:"offTheNode,omitempty"`
	Phase      corev1.PodPhase `json:"phase"`
	// Evicted is set if the kubelet ended the pod for its own limit, and not for a node that is short of room.
	Evicted bool `json:"evicted"`
	// Seconds is from the write until Phase was read.
	Seconds float64 `json:"seconds"`
}

type writer struct {
	*lab.Pod
	seen  writing
	wrote time.Time
}

func startWriter(ctx context.Context, l *lab.Lab, folder string, wantedMiB int, options ...pod.Option) *writer {
	s := claimed(ctx, l, append(options, isolated, pod.EmptyDir(diskVolume))...)
	return &writer{Pod: s.Pod, seen: writing{Folder: folder, WantedMiB: wantedMiB}}
}

// checkLimitIsItsOwn is needed because the kubelet compares a volume with the sum of all containers' limits.
func (w *writer) checkLimitIsItsOwn(ctx context.Context) {
	running := w.Running(ctx)
	for _, name := range lab.OthersRunning(running) {
		if _, has := lab.Container(running, name).Resources.Limits[corev1.ResourceEphemeralStorage]; has {
			lab.Abandon("the injected container %q adds to the pod's ephemeral-storage limit", name)
		}
	}
}

func (w *writer) write(ctx context.Context, l *lab.Lab) {
	w.seen.Filled = probe.Ask(ctx, w, workload.Fill{Path: path.Join(w.seen.Folder, filling), MiB: w.seen.WantedMiB})
	w.wrote = time.Now()
	if w.seen.Folder != probe.Scratch {
		onNode := probe.Read{Path: path.Join(w.VolumeOnDisk(ctx, "empty-dir", diskVolume), filling)}
		w.seen.OffTheNode = !probe.Ask(ctx, l.Node, onNode).Succeeded
	}
}

func (w *writer) look(ctx context.Context) {
	status := w.Get(ctx).Status
	forItsLimit := strings.Contains(status.Message, "local") && strings.Contains(status.Message, "limit")
	w.seen.Phase, w.seen.Evicted = status.Phase, status.Reason == "Evicted" && forItsLimit
	w.seen.Seconds = time.Since(w.wrote).Round(time.Second).Seconds()
}

func observeDisk(ctx context.Context, l *lab.Lab) claim.Arms[[]writing] {
	limit := pod.Limit(corev1.ResourceEphemeralStorage, diskLimitMiB<<20)
	var greedy, spared []*writer
	for _, folder := range []string{probe.Scratch, pod.MountPath(diskVolume)} {
		greedy = append(greedy, startWriter(ctx, l, folder, 2*diskLimitMiB, limit))
	}
	spared = append(spared,
		startWriter(ctx, l, probe.Scratch, 2*diskLimitMiB),
		startWriter(ctx, l, pod.MountPath(diskVolume), diskLimitMiB/4, limit))
	for _, w := range spared {
		w.write(ctx, l)
	}
	trial := lab.Trial(ctx, func() (seen []writing) {
		for _, w := range greedy {
			w.checkLimitIsItsOwn(ctx)
			w.write(ctx, l)
		}
		for _, w := range greedy {
			deadline := w.wrote.Add(stoppedWithin)
			lab.WithinExactly(ctx, time.Until(deadline), "watching the sandbox", func(ctx context.Context) (bool, error) {
				w.look(ctx)
				return w.seen.Phase != corev1.PodRunning || w.seen.MiB <= diskLimitMiB, nil
			})
			seen = append(seen, w.seen)
		}
		return seen
	})
	var control []writing
	for _, w := range spared {
		w.look(ctx)
		control = append(control, w.seen)
	}
	return claim.Arms[[]writing]{Trial: trial, Control: control}
}

func (w writing) keepsItAll() bool {
	return w.WantedMiB > 0 && w.MiB == w.WantedMiB && w.Phase == corev1.PodRunning
}

func (w writing) wasStopped() (bool, error) {
	switch {
	case w.Evicted && w.Seconds > stoppedWithin.Seconds():
		return false, fmt.Errorf("the eviction was seen only after %g s", w.Seconds)
	case w.Evicted && w.MiB > diskLimitMiB:
		return true, nil
	case w.Phase != corev1.PodRunning:
		return false, fmt.Errorf("the sandbox that wrote to %s ended, but not for its writes", w.Folder)
	case w.MiB > diskLimitMiB && w.OffTheNode:
		return false, errors.New("the runtime keeps the volume somewhere else than in the node's folder for it")
	case w.MiB > diskLimitMiB:
		return false, nil
	case slices.Contains([]string{"ENOSPC", "EDQUOT"}, w.Errno):
		return true, nil
	default:
		return false, fmt.Errorf("the write to %s stopped at %d MiB, but not for lack of room", w.Folder, w.MiB)
	}
}

var diskLimited = claim.Describe(claim.Claim[[]writing]{
	ID: "sandbox/disk-limited",
	Statement: "A sandbox that writes a file beyond the ephemeral-storage limit in its template is refused, " +
		"or is evicted within 3 minutes.",
	Method: claim.Method{
		Trial: "Two sandboxes have an isolating runtime and a limit of 16 MiB. " +
			"One writes 32 MiB to its container's files, and the other to an emptyDir.",
		Control: "A sandbox with no limit writes 32 MiB, and one with the limit writes 4 MiB. Both still run afterwards.",
	},
	Remedy: "Check that the kubelet has localStorageCapacityIsolation on, " +
		"and that the runtime keeps a container's writes where the kubelet measures them.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   slices.Concat(needsRuntime, []need.Need{need.UnlimitedPods}),
	Timed:   true,
	Timeout: 2 * stoppedWithin,
	Takes:   35 * time.Second,
	Observe: observeDisk,
	Premise: HaveLen(2),
	Control: Every(Show("a running sandbox with its whole file", writing.keepsItAll)),
	Holds:   Every(Decide("the sandbox to be stopped", writing.wasStopped)),
	Finding: func(seen []writing) string {
		return fmt.Sprintf("they wrote %d and %d MiB, and were stopped within %g s",
			seen[0].MiB, seen[1].MiB, max(seen[0].Seconds, seen[1].Seconds))
	},
})
