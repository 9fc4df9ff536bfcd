package policy

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/target"
)

// harness is an experiment on a testCluster. Once its prerequisites are installed, only nameLocks changes.
type harness struct {
	*testCluster
	*experiment
	finder *manifest.PodFinder
	// defined are the custom kinds that the check installed, and unserved those that it has no definition for.
	defined  map[schema.GroupKind]bool
	unserved map[schema.GroupVersionKind]bool
	// installed are the prerequisites that the user defined, and stubs those that only have a name.
	installed map[identity]manifest.Object
	stubs     []manifest.Object
	// nameLocks has a *sync.Mutex for each identity that is stored.
	nameLocks sync.Map
}

func newHarness(s *testCluster, e *experiment) *harness {
	return &harness{
		testCluster: s, experiment: e, finder: manifest.NewPodFinder(nil, nil), defined: map[schema.GroupKind]bool{},
		unserved: map[schema.GroupVersionKind]bool{}, installed: map[identity]manifest.Object{},
	}
}

func (*experiment) Size() target.Size { return target.APIServerOnly }

// Observe installs the policies, sends every input, prints what happened to it and records the claims.
func (e *experiment) Observe(ctx context.Context, run check.Run) error {
	// Namespaces and parameters keep the user's names, so two checks cannot share a cluster.
	unlock, err := run.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	cluster, err := run.Cluster()
	if err != nil {
		return err
	}
	claims := e.Claims() // before any policy is found to be left out
	end := run.Start(fmt.Sprintf("check %d policies on %d objects", len(e.policies), len(e.inputs)+len(e.denials)))
	defer end()
	s, err := openTestCluster(ctx, cluster, run.ID(), e.flags.user())
	if err != nil {
		return err
	}
	h := newHarness(s, e)
	defer func() { run.NoteLeftovers(h.tearDown(ctx)) }()

	found, control, err := h.observe(ctx)
	if err != nil {
		return e.filter.Error(err)
	}
	h.printSetUp(run)
	h.printUndefinedNamespaces(run, found.uses)
	printFindings(run, found)
	record(run, claims, found, control)
	return nil
}

func (h *harness) observe(ctx context.Context) (found, control findings, err error) {
	planted, err := newControls()
	if err != nil {
		return found, control, err
	}
	if h.old != nil { // with no policy acting, this server can play the old cluster
		planted.old = h.server
	}
	controls := newHarness(h.testCluster, planted)
	if err := h.authorizeUser(ctx); err != nil {
		return found, control, err
	}
	if err := h.installPrerequisites(ctx); err != nil {
		return found, control, err
	}
	if err := h.installPolicies(ctx, controls); err != nil {
		return found, control, err
	}
	if err := h.findUnmutated(ctx); err != nil {
		return found, control, err
	}
	cases, err := h.sendAll(ctx)
	if err != nil {
		return found, control, err
	}
	controlCases, err := controls.sendAll(ctx)
	if err != nil {
		return found, control, err
	}
	return h.findings(ctx, cases), controls.findings(ctx, controlCases), ctx.Err()
}

// record pairs each claim's trial with its control.
func record(run check.Run, claims []*catalog.Claim, found, control findings) {
	observations := map[string]check.Observation{
		inputsAdmitted.ID:   observed(found.creations, control.creations),
		updatesAdmitted.ID:  observed(found.updates, control.updates),
		policiesMatch.ID:    observed(found.uses, control.uses),
		errorsShown.ID:      observed(found.errors, control.errors),
		idempotent.ID:       observed(found.again, control.again),
		deniedAsExpected.ID: observed(found.denials, control.denials),
		asExpected.ID:       observed(found.expected, control.expected),
		containsExpected.ID: observed(found.contained, control.contained),
		sameAsOld.ID:        observed(found.old, control.old),
	}
	for _, c := range claims {
		run.Record(c.ID, observations[c.ID])
	}
}

func observed[T any](trial, control []T) check.Observation {
	if len(trial) == 0 {
		return check.Inconclusive("no input was admitted, so there was nothing to try")
	}
	return check.Observed(trial, control)
}
