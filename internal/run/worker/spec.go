package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"k8s.io/kubernetes/test/e2e/framework"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/testbed/fault"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

// gracePeriod is how long an Observe that ignores its context is waited for.
const gracePeriod = 2 * time.Second

// DeclareClaim adds a claim's spec to Ginkgo's tree. observed is called before the clean-up starts.
func DeclareClaim(c *catalog.Claim, s *session.Session, observed func(Observation)) {
	labels := ginkgo.Labels{"suite:" + c.Suite(), "profile:" + string(c.Profile), "level:" + string(c.Level)}
	for _, name := range c.NeedNames() {
		labels = append(labels, "need:"+name)
	}
	decorators := []any{labels}
	if c.Alone || c.Lane() != "" {
		decorators = append(decorators, ginkgo.Serial)
	}
	ginkgo.Describe(c.ID, decorators, func() {
		ginkgo.BeforeEach(s.BeginTrails)
		f := newFramework(c.ID, s)
		// An Observe that was given up on may still be running when AfterEach reads this.
		var mu sync.Mutex
		var observation Observation
		ginkgo.It(c.Statement, ginkgo.NodeTimeout(timeoutOf(c, *s)), ginkgo.GracePeriod(gracePeriod),
			func(ctx context.Context) {
				seen := observe(s.In(ctx), c, f, *s)
				mu.Lock()
				defer mu.Unlock()
				observation = seen
			})
		// Only here is it known whether an assertion failed on another goroutine, or the deadline passed.
		ginkgo.AfterEach(ginkgo.NodeTimeout(timescale.Stretch(2*diagnoseWithin)), func(ctx context.Context) {
			mu.Lock()
			final := observation
			mu.Unlock()
			report := ginkgo.CurrentSpecReport()
			if report.Failed() {
				final = Observation{Failure: describeFailure(report, timeoutOf(c, *s))}
			}
			if f.Namespace != nil && report.State != types.SpecStateInterrupted { // then the clean-up needs the time
				final.diagnose(ctx, c, *s)
			}
			observed(final)
		})
	})
}

func observe(ctx context.Context, c *catalog.Claim, f *framework.Framework, s session.Session) Observation {
	node := chooseNode(ctx, f, s)
	s.NeedsRoot = slices.ContainsFunc(c.Needs, func(n need.Need) bool { return n.Root })
	l := lab.New(f, s, node)
	var scouts []*lab.Pod
	start := func(ctx context.Context, options ...pod.Option) probe.Target {
		scout := l.Pod(ctx, options...)
		scouts = append(scouts, scout)
		return scout
	}
	cluster := need.Cluster{
		Client: f.ClientSet, Node: node, Namespace: l.Namespace, Existing: l.OnExistingCluster(), Start: start,
	}
	if skipped := checkNeeds(ctx, c.Needs, s, cluster); skipped != nil {
		return *skipped
	}
	for _, scout := range scouts { // a need's pod must not be taken for the claim's, as by a fault that picks one to kill
		scout.Delete(ctx)
	}
	if slices.Contains(c.NeedNames(), need.PeerCluster.Name) {
		l.Peer = newPeerLab(ctx, s, l.Namespace)
	}
	if l.OnExistingCluster() && slices.Contains(c.NeedNames(), need.NetworkPolicies.Name) {
		l.GivePodsAnOwner(ctx)
	}
	var observation Observation
	try := func(ctx context.Context) {
		evidence, err := c.Observe(ctx, l)
		lab.Check(err, "recording the evidence")
		observation.Evidence, observation.Nodes = evidence, l.NodesProbed()
	}
	if s.Under == "" {
		try(ctx)
		return observation
	}
	if lacking := checkNeeds(ctx, fault.Find(s.Under).Needs, s, cluster); lacking != nil {
		lab.Abandon("the fault %s is not available: %s", s.Under, lacking.Finding)
	}
	exposure := fault.Under(ctx, l, s.Under, timescale.Stretch(c.Timeout), try)
	if exposure.Fault == nil { // whatever was seen, it was seen with no fault
		lab.Abandon("%s", exposure.Missed)
	}
	observation.Exposure = exposure
	return observation
}

// timeoutOf adds time for the cluster to recover from a fault.
func timeoutOf(c *catalog.Claim, s session.Session) time.Duration {
	if s.Under != "" {
		return timescale.Stretch(c.Timeout + 5*time.Minute)
	}
	return timescale.Stretch(c.Timeout)
}

func checkNeeds(ctx context.Context, needs []need.Need, s session.Session, cluster need.Cluster) *Observation {
	for _, needed := range needs {
		if failure := s.Supplies.Failures[needed.AddOn]; failure != "" && needed.WantsAddOn() {
			lab.Abandon("the add-on %s could not be installed: %s", needed.AddOn, failure)
		}
		if needed.Check == nil {
			continue
		}
		missing, err := needed.Check(ctx, cluster)
		lab.Check(err, "checking the need "+needed.Name)
		if missing != nil {
			skip := &reports.Skip{Kind: reports.NotChecked, Need: needed.Name, Supply: missing.Supply}
			if missing.NotApplicable {
				skip.Kind = reports.NotApplicable
			}
			return &Observation{Skip: skip, Finding: cmp.Or(missing.Finding, needed.Name+" is missing")}
		}
	}
	return nil
}

func describeFailure(report types.SpecReport, timeout time.Duration) string {
	switch report.State {
	case types.SpecStatePanicked:
		return fmt.Sprintf("the claim panicked: %s", report.Failure.ForwardedPanic)
	case types.SpecStateInterrupted:
		return "the run was interrupted"
	case types.SpecStateTimedout:
		if during := report.Failure.AdditionalFailure; during != nil {
			return fmt.Sprintf("no result within %s, while %s", timeout, during.Failure.Message)
		}
		return fmt.Sprintf("no result within %s", timeout)
	default:
		return cmp.Or(strings.TrimSpace(report.Failure.Message), "the observation failed")
	}
}
