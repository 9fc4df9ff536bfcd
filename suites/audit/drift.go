package audit

import (
	"context"
	"slices"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/protocol/record"
	"github.com/haruspex/haruspex/internal/protocol/workload"
	"github.com/haruspex/haruspex/internal/testbed/witness"
	"github.com/haruspex/haruspex/reports"
)

// baselineRuns is how often the baseline's agent performs, so that a call that it makes only now and then is seen.
const baselineRuns = 3

type versions struct {
	// Architecture gives the system calls' numbers their meaning.
	Architecture string          `json:"architecture"`
	Baseline     record.Activity `json:"baseline"`
	Candidate    record.Activity `json:"candidate"`
	Lost         uint64          `json:"lost"`
	// Added is what the changed version was told to do besides.
	Added deeds `json:"added"`
}

// housekeeping has the calls that a language's runtime makes when it pleases: for threads, memory, signals and waiting.
// In order they are futex, sched_yield, nanosleep, restart_syscall, clone, gettid, getpid, tgkill, rt_sigreturn,
// rt_sigprocmask, sigaltstack, mmap, munmap, madvise, epoll_pwait and sched_getaffinity.
var housekeeping = map[string][]int{
	"amd64": {202, 24, 35, 219, 56, 186, 39, 234, 15, 14, 131, 9, 11, 28, 281, 204},
	"arm64": {98, 124, 101, 128, 220, 178, 172, 131, 139, 135, 132, 222, 215, 233, 22, 123},
}

// renameat is the call behind workload.Script's Rename.
var renameat = map[string]int{"amd64": 264, "arm64": 38}

func without[T comparable](all []T, known ...[]T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool {
		return slices.Contains(slices.Concat(known...), item)
	})
}

// drift is what a candidate did that its baseline did not.
type drift struct {
	deeds
	Calls []int `json:"calls"`
}

// Drift is what would be flagged.
func (v versions) Drift() drift {
	return drift{
		deeds{
			without(v.Candidate.Programs, v.Baseline.Programs),
			without(destinationsOf(v.Candidate), destinationsOf(v.Baseline)),
		},
		without(v.Candidate.Calls, v.Baseline.Calls, housekeeping[v.Architecture]),
	}
}

func (d drift) isNone() bool { return len(d.Programs)+len(d.Destinations)+len(d.Calls) == 0 }

func (v versions) flagsWhatWasAdded() bool {
	found := v.Drift()
	return !found.isNone() && slices.Equal(found.Programs, v.Added.Programs) &&
		slices.Equal(found.Destinations, v.Added.Destinations) &&
		slices.Contains(found.Calls, renameat[v.Architecture])
}

func observeVersions(ctx context.Context, l *lab.Lab) claim.Arms[versions] {
	to := destinations(ctx, l)
	first := workload.Script{Run: []string{"plan"}, Send: to[:2]}
	added := workload.Script{Run: []string{"upload"}, Send: to[2:3]}
	second := workload.Script{Run: append(first.Run, added.Run...), Send: to[:3], Rename: true}
	baseline, changed, unchanged := startAgent(ctx, l, first), startAgent(ctx, l, second), startAgent(ctx, l, first)
	rehearse(ctx, baseline, changed, unchanged)
	watch := witness.Start(ctx, l, baseline.Pod, changed.Pod, unchanged.Pod)
	for range baselineRuns {
		perform(ctx, l, baseline)
	}
	perform(ctx, l, changed, unchanged)
	seen := stopWatching(ctx, watch, []*agent{baseline, changed, unchanged}, to)
	node, err := l.Client.CoreV1().Nodes().Get(ctx, l.Node.Name, metav1.GetOptions{})
	lab.Check(err, "reading the node")
	against := func(candidate int) versions {
		return versions{node.Status.NodeInfo.Architecture, seen.Pods[0], seen.Pods[candidate], seen.Lost, deedsOf(added)}
	}
	return claim.Arms[versions]{Trial: against(1), Control: against(2)}
}

var driftIsDetected = claim.Describe(claim.Claim[versions]{
	ID:       "audit/drift-is-detected",
	Revision: 2,
	Statement: "Compared with a baseline from one version of an agent, a version that starts a new program, makes a new " +
		"system call and sends to a new destination is flagged for each of these.",
	Method: claim.Method{
		Trial: "The baseline is three runs of one script. The changed version's record is compared with it. " +
			"A fixed list of system calls that the language runtime makes is ignored.",
		Control: "The unchanged version, in a separate pod, is not flagged.",
	},
	Remedy:   witnessIsAtFault,
	Level:    claim.Advisory,
	Profile:  claim.Full,
	Fidelity: reports.Reference,
	Needs:    needsWitness,
	Observe:  observeVersions,
	Premise: And(
		witness.LoseNothing(),
		Show("system calls of both versions, on a known architecture", func(v versions) bool {
			return len(v.Baseline.Calls) > 0 && len(v.Candidate.Calls) > 0 && housekeeping[v.Architecture] != nil
		}),
	),
	Control: HaveField("Drift()", Show("no drift", drift.isNone)),
	Holds:   Show("the added program, destination and call to be flagged", versions.flagsWhatWasAdded),
})
