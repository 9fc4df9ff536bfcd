package selinux

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/setting"
	"github.com/haruspex/haruspex/internal/protocol/volumelabel"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/perf"
)

const (
	margin, fewFiles, startsWithin = 1.5, 10, 25 * time.Second
	// rounds are the fewest at which one stray sample does not widen the interval.
	rounds = 9
)

var manyFiles = setting.Int("selinux-files", 300_000, 1000, 2_000_000, "SELinux claims: files in the large volume")

type growth struct {
	origin
	Files int `json:"files"`
	// Starts is a pod's start with that many files, over one with few.
	Starts perf.Comparison `json:"starts"`
	// Itself is the start with few files and a context mount, over the same again.
	Itself perf.Comparison `json:"itself"`
}

// endingSoon has the kubelet end a pod that an injected sidecar would keep running, with its volume mounted.
func endingSoon(p *corev1.Pod) { p.Spec.ActiveDeadlineSeconds = new(int64(timescale.Count(30))) }

// acquaintNode leaves a finished pod with each volume. A kubelet may read only the claims of its own pods. If it
// asks before the API server's authorizer has heard of a new one, it tries again ten seconds later,
// and that would be timed.
func (s storage) acquaintNode(ctx context.Context, volumes ...volume) {
	var pods []*lab.Pod
	for _, v := range volumes {
		pods = append(pods, v.mount(ctx, at(level(0)), pod.Doing(lab.Arguments(volumelabel.ReadLabels{})), endingSoon))
	}
	for _, p := range pods {
		p.Await(ctx, "finish", func(current *corev1.Pod) bool {
			return current.Status.Phase == corev1.PodSucceeded || current.Status.Phase == corev1.PodFailed
		})
	}
	s.awaitUnmounted(ctx)
}

func observeStarts(ctx context.Context, l *lab.Lab) claim.Arms[growth] {
	s := openStorage(ctx, l)
	small := s.volume(ctx, corev1.ReadWriteOncePod, fewFiles)
	large := s.volume(ctx, corev1.ReadWriteOncePod, *manyFiles)
	started := 0
	s.acquaintNode(ctx, small, large)
	arm := func(name string, v volume, options ...pod.Option) perf.Arm {
		return perf.Arm{Name: name, Sample: func() float64 {
			started++ // files that have the label already would not be relabelled
			begun := time.Now()
			p := v.mount(ctx, append(options, at(level(started)))...)
			// The pod's status would lag by up to a second.
			probe.Ask(ctx, l.Node, probe.Find{Marker: p.Name, Patience: startsWithin})
			took := time.Since(begun)
			s.leave(ctx, p)
			return float64(took.Milliseconds())
		}}
	}
	l.AwaitQuiet(ctx)
	few := arm("few files", small)
	// The pods that wrote the files were the warm-up.
	times := perf.Plan{Unit: "ms", Rounds: rounds, Seed: l.Seed(), Warm: true}.Interleave(
		arm("many files", large),
		few,
		arm("many files, relabelled", large, recursively),
		arm("few files, relabelled", small, recursively),
		few.Again())
	over := func(many, few int) perf.Comparison {
		return perf.Comparison{Numerator: times[many], Denominator: times[few]}
	}
	return claim.Arms[growth]{
		Trial:   growth{s.origin, *manyFiles, over(0, 1), over(4, 1)},
		Control: growth{s.origin, *manyFiles, over(2, 3), over(4, 1)},
	}
}

var startTimeIsFlat = claim.Describe(claim.Claim[growth]{
	ID: "selinux/start-time-is-flat",
	Statement: "With a context mount, a pod takes at most 1.5 times as long to start with a volume of many files " +
		"as with one of few.",
	Method: claim.Method{
		Trial: "Pods start one at a time, each with a new SELinux level. Each has a ReadWriteOncePod volume with either " +
			"10 files or --selinux-files files. A start is timed until the pod's process exists on the node.",
		Control: "With seLinuxChangePolicy: Recursive, in the same rounds, the start with many files takes at least 1.5 " +
			"times as long. Two measurements with few files must agree within that factor.",
	},
	Remedy: "Check that the CSIDriver has seLinuxMount: true, and that no admission step sets " +
		"seLinuxChangePolicy: Recursive or an fsGroup.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    slices.Concat(needsVolumes, []need.Need{need.NodeAccess}),
	Alone:    true,
	Timeout:  12 * time.Minute,
	Emulated: func(g growth) bool { return g.OurDriver },
	Observe:  observeStarts,
	Premise:  HaveField("Itself", perf.NoEffect(margin)),
	Control:  HaveField("Starts", perf.RatioAtLeast(margin)),
	Holds:    HaveField("Starts", perf.RatioAtMost(margin)),
	Finding:  func(g growth) string { return fmt.Sprintf("with %d files: %s", g.Files, g.Starts) },
})
