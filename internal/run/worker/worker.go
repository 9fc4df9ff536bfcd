// Package worker turns claims into Ginkgo specs and runs them, one to a process.
//
// A worker only observes. What it saw travels to the runner as a file, and the
// runner judges it, so no state of Ginkgo's is ever taken for a verdict.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
)

// Command is the hidden subcommand that calls Main.
const Command = "internal-worker"

// Plan is all that a worker is told.
type Plan struct {
	Session session.Session
	// Claim is one to observe. Otherwise Sabotage is one to keep in place until the worker is released.
	Claim, Sabotage string
	// Pause keeps the objects of a claim that has failed, until the worker is released.
	Pause bool
	// Settings are the claims' own flags that the user gave.
	Settings     []string
	TimeoutScale float64
}

// The files in a worker's folder.
const (
	planFile        = "plan.json"
	observationFile = "observation.json"
	kubeconfigFile  = "kubeconfig"
)

func readPlan(dir string) (plan Plan, _ error) {
	encoded, err := os.ReadFile(filepath.Join(dir, planFile))
	if err != nil {
		return plan, err
	}
	err = json.Unmarshal(encoded, &plan)
	return plan, err
}

// Main carries out the plan in dir, and writes its observation there.
func Main(dir string) error {
	plan, err := readPlan(dir)
	if err != nil {
		return err
	}
	timescale.Set(plan.TimeoutScale)
	if err := session.Settings.Parse(plan.Settings); err != nil {
		return err
	}
	if plan.Session.Existing != nil {
		plan.Session.Kind.Kubeconfig = filepath.Join(dir, kubeconfigFile)
		if err := os.WriteFile(plan.Session.Kind.Kubeconfig, []byte(deadEnd), 0o600); err != nil {
			return err
		}
	}
	results := &resultFile{path: filepath.Join(dir, observationFile)}
	if c := catalog.FindClaim(plan.Claim); c != nil {
		declarePlanned(c, &plan, results.write)
	} else if s := catalog.FindSabotage(plan.Sabotage); s != nil {
		declareSabotage(s, &plan.Session, results.write)
	} else {
		return errors.New("no such claim or sabotage")
	}
	ginkgo.ReportAfterEach(results.finish)
	gomega.RegisterFailHandler(ginkgo.Fail)
	suite, reporter := types.NewDefaultSuiteConfig(), types.NewDefaultReporterConfig()
	suite.RandomSeed, reporter.NoColor, reporter.Succinct = plan.Session.Seed, true, true
	suite.Timeout = 0 // each claim has its own, and a pause has none
	ginkgo.RunSpecs(noTest{}, "haruspex", suite, reporter)
	return results.err
}

// declarePlanned is DeclareClaim for a claim that the runner can end, or have wait before its clean-up.
func declarePlanned(c *catalog.Claim, plan *Plan, write func(Observation)) {
	var paused atomic.Bool
	ginkgo.AfterEach(func() { // this runs after the claim's own, and before its clean-up
		if paused.Load() {
			<-command.Released()
		}
	})
	DeclareClaim(c, &plan.Session, func(observation Observation) {
		observation.Paused = plan.Pause && observation.Judge(c).HasFailed()
		paused.Store(observation.Paused)
		write(observation)
	})
	go func() {
		<-command.Released()
		if !paused.Load() {
			_ = syscall.Kill(os.Getpid(), syscall.SIGINT) // Ginkgo cancels the spec and cleans up
		}
	}()
}

type noTest struct{}

func (noTest) Fail() {}

func declareSabotage(sabotage *catalog.Sabotage, s *session.Session, applied func(Observation)) {
	ginkgo.Describe(sabotage.ID, func() {
		f := newFramework("sabotage/"+sabotage.ID, s)
		ginkgo.BeforeEach(ginkgo.NodeTimeout(timescale.Stretch(sabotageWithin)), func(ctx context.Context) {
			l := lab.New(f, *s, chooseNode(ctx, f, *s))
			if s.PeerCluster != nil {
				l.Peer = newPeerLab(ctx, *s, l.Namespace)
			}
			sabotage.Apply(s.In(ctx), l)
		})
		ginkgo.It(sabotage.Description, func() {
			applied(Observation{})
			<-command.Released()
		})
	})
}

type resultFile struct {
	path    string
	written *Observation
	err     error
}

func (r *resultFile) write(observation Observation) {
	r.written = &observation
	encoded, err := json.Marshal(observation)
	if err == nil {
		err = os.WriteFile(r.path+".new", encoded, 0o600)
	}
	if err == nil {
		err = os.Rename(r.path+".new", r.path)
	}
	if err != nil {
		r.err = fmt.Errorf("writing the observation: %w", err)
	}
}

// finish records a failure that came before there was anything to write, or after.
func (r *resultFile) finish(report ginkgo.SpecReport) {
	switch {
	case !report.Failed():
	case r.written == nil:
		r.write(Observation{Failure: describeFailure(report, timescale.Stretch(sabotageWithin))})
	case r.written.Failure == "":
		r.written.CleanupError = report.Failure.Message
		r.write(*r.written)
	case len(report.AdditionalFailures) > 0:
		r.written.CleanupError = report.AdditionalFailures[0].Failure.Message
		r.write(*r.written)
	}
}
