package worker_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
)

// TestMain makes this binary a worker that knows no claim, and crashes when it is given one.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == worker.Command {
		panic(worker.Main(os.Args[2]))
	}
	os.Exit(m.Run())
}

func TestAWorkerThatCrashesGivesItsReasonAndLeavesNoFiles(t *testing.T) {
	g, run := NewWithT(t), session.Session{Dir: t.TempDir()}
	crashed := And(ContainSubstring("the worker died"), ContainSubstring("panic: no such claim or sabotage"))
	g.Expect(worker.ObserveWith(t.Context(), run, echo(), "input").Failure).To(crashed)
	g.Expect(worker.Sabotage(t.Context(), run, &catalog.Sabotage{ID: "break"})).Error().To(MatchError(crashed))
	g.Expect(os.ReadDir(run.Dir)).To(BeEmpty())
}

func TestAWorkerThatCannotStartIsAFailure(t *testing.T) {
	run := session.Session{Dir: filepath.Join(t.TempDir(), "missing")}
	NewWithT(t).Expect(worker.Observe(t.Context(), run, echo()).Failure).To(HavePrefix("starting a worker"))
}
