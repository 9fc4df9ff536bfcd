package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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

// job is a worker's one argument: a claim to observe, or a sabotage to keep in place until released.
type job struct {
	Session  session.Session `json:"session"`
	Claim    string          `json:"claim,omitempty"`
	Sabotage string          `json:"sabotage,omitempty"`
	Settings []string        `json:"settings,omitempty"`
	// Result is the file for the Observation.
	Result string `json:"result"`
}

// Main does one job.
func Main(argument string) error {
	var j job
	if err := json.Unmarshal([]byte(argument), &j); err != nil {
		return err
	}
	if err := session.Settings.Parse(j.Settings); err != nil {
		return err
	}
	if j.Session.Foreign != nil {
		j.Session.Kubeconfig = filepath.Join(filepath.Dir(j.Result), "kubeconfig")
		if err := os.WriteFile(j.Session.Kubeconfig, []byte(deadEnd), 0o600); err != nil {
			return err
		}
	}
	results := &resultFile{path: j.Result}
	if c := catalog.FindClaim(j.Claim); c != nil {
		DeclareClaim(c, &j.Session, results.write)
		go func() {
			<-command.Released()
			_ = syscall.Kill(os.Getpid(), syscall.SIGINT) // Ginkgo cancels the spec and cleans up
		}()
	} else if s := catalog.FindSabotage(j.Sabotage); s != nil {
		declareSabotage(s, &j.Session, results.write)
	} else {
		return errors.New("no such claim or sabotage")
	}
	ginkgo.ReportAfterEach(results.finish)
	gomega.RegisterFailHandler(ginkgo.Fail)
	suite, reporter := types.NewDefaultSuiteConfig(), types.NewDefaultReporterConfig()
	suite.RandomSeed, reporter.NoColor, reporter.Succinct = j.Session.Seed, true, true
	ginkgo.RunSpecs(noTest{}, "haruspex", suite, reporter)
	return results.err
}

type noTest struct{}

func (noTest) Fail() {}

func declareSabotage(s *catalog.Sabotage, run *session.Session, applied func(Observation)) {
	ginkgo.Describe(s.ID, func() {
		f := newFramework("sabotage/"+s.ID, run)
		ginkgo.BeforeEach(ginkgo.NodeTimeout(timescale.Stretch(sabotageWithin)), func(ctx context.Context) {
			s.Apply(run.In(ctx), lab.New(f, *run, chooseNode(ctx, f, *run)))
		})
		ginkgo.It(s.Description, func() {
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
