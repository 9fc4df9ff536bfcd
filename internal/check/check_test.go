package check

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
)

var hasOneObject = claim.Describe(claim.Claim[int]{
	ID:        "check-fake/has-one-object",
	Statement: "The input has one object.",
	Method:    claim.Method{Trial: "The objects are counted.", Control: "An empty input is counted."},
	Level:     claim.Required, Profile: catalog.Check,
	Control: BeZero(),
	Holds:   Equal(1),
})

// fakeCheck counts the objects in -f. It is its own Experiment.
type fakeCheck struct {
	files   []string
	objects []manifest.Object
	// onLoad runs after the files are read, and onObserve before the claim is recorded.
	onLoad    func(*Input) error
	onObserve func(Run) error
}

func (*fakeCheck) Describe() Description { return Description{Name: "fake", AcceptsUsersCluster: true} }

func (f *fakeCheck) AddFlags(flags Flags) { flags.Files(&f.files, "the objects") }

func (f *fakeCheck) Load(_ context.Context, in *Input) (_ Experiment, err error) {
	f.objects, err = in.Read(f.files)
	if err != nil || f.onLoad == nil {
		return f, err
	}
	return f, f.onLoad(in)
}

func (*fakeCheck) Claims() []*catalog.Claim { return Claims(hasOneObject.ID) }

func (*fakeCheck) Size() target.Size { return target.Nodes }

func (f *fakeCheck) Observe(_ context.Context, run Run) error {
	if f.onObserve != nil {
		if err := f.onObserve(run); err != nil {
			return err
		}
	}
	run.Record(hasOneObject.ID, Observed(len(f.objects), 0))
	return nil
}

const oneObject = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n"

// loadFake loads the check with -f -, and returns what was printed.
func loadFake(ctx context.Context, t *testing.T, f *fakeCheck, stdin string) (string, error) {
	t.Helper()
	flags := pflag.NewFlagSet("fake", pflag.ContinueOnError)
	f.AddFlags(Flags{flags})
	NewWithT(t).Expect(flags.Parse([]string{"-f", "-"})).To(Succeed())
	var out bytes.Buffer
	display := progress.New(&out)
	_, err := load(ctx, f, NewInput(strings.NewReader(stdin)), display)
	display.Close()
	return out.String(), err
}

func TestNotesArePrintedOnceTheCheckHasLoaded(t *testing.T) {
	f := &fakeCheck{onLoad: func(in *Input) error {
		in.Note("a is not used")
		return nil
	}}
	g := NewWithT(t)
	g.Expect(loadFake(t.Context(), t, f, oneObject)).To(MatchRegexp(`^read .*\nnote +a is not used\n$`))
	g.Expect(f.objects).To(HaveExactElements(HaveField("Title()", "ConfigMap a")))
}

func TestAnErrorOfLoadHasTheRightStatus(t *testing.T) {
	g := NewWithT(t)
	_, err := loadFake(t.Context(), t, &fakeCheck{}, "junk")
	g.Expect(err).To(And(HaveField("Status", exit.Usage), MatchError(ContainSubstring("standard input:1"))))

	unavailable := &fakeCheck{onLoad: func(*Input) error { return Unavailable(errors.New("no answer")) }}
	_, err = loadFake(t.Context(), t, unavailable, oneObject)
	g.Expect(err).To(And(HaveField("Status", exit.Incomplete), MatchError("no answer")))

	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("interrupted"))
	_, err = loadFake(ctx, t, &fakeCheck{}, "cut short")
	g.Expect(err).To(And(HaveField("Status", exit.Incomplete), MatchError("interrupted")))
}

func TestAFailedObservationHasNoArms(t *testing.T) {
	g := NewWithT(t)
	observation := Observed(1, 2)
	arms, ok := ArmsOf[int](observation)
	g.Expect(ok).To(BeTrue())
	g.Expect(arms).To(Equal(claim.Arms[int]{Trial: 1, Control: 2}))

	observation.Failure = "the worker died"
	for _, failed := range []Observation{observation, Inconclusive("no pod"), {}} {
		_, ok = ArmsOf[int](failed)
		g.Expect(ok).To(BeFalse())
	}
}
