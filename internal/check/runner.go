package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/apiserver"
	"github.com/haruspex/haruspex/internal/target/existing"
	"github.com/haruspex/haruspex/internal/target/kind"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/redact"
)

// This file connects checks to the runner. No other file of this package or of a check imports the runner.

// Execute loads a check, gets a cluster, observes the claims and signs the report. Its error carries the exit status.
func Execute(ctx context.Context, c Check, options run.Options, in *Input, display *progress.Display) error {
	options.Cluster.Existing.ReadOnly = true
	clusters := &namedClusters{options: &options.Cluster}
	in.Clusters, in.Consent, in.PodNetwork = clusters, clusters, clusters.podNetwork
	if err := in.setRelease(options.Cluster.Version); err != nil {
		return Invalid(err)
	}
	experiment, err := load(ctx, c, in, display)
	if err != nil {
		return clusters.redact(err, options)
	}

	if preview, isPreview := experiment.(Preview); isPreview {
		preview.PrintPreview(display)
		return nil
	}
	options.Cluster.Size = experiment.Size()
	provider, err := options.Provider()
	if err != nil {
		return Invalid(err)
	}
	result, err := run.Run(ctx, loaded{experiment}, provider, options, display)
	if err != nil {
		return clusters.redact(err, options)
	}
	return exit.Quietly(result.ExitStatus())
}

// loaded is a check's Experiment as a run.Experiment.
type loaded struct{ experiment Experiment }

func (l loaded) Select() ([]*catalog.Claim, error) { return l.experiment.Claims(), nil }

func (l loaded) Observe(ctx context.Context, setup run.Setup) iter.Seq2[run.Observed, error] {
	return func(yield func(run.Observed, error) bool) {
		wanted := true
		record := func(observed run.Observed) { wanted = wanted && yield(observed, nil) }
		err := l.experiment.Observe(ctx, &liveRun{Printer: setup.Printer, setup: setup, record: record, started: time.Now()})
		if err != nil && wanted {
			yield(run.Observed{}, err)
		}
	}
}

// namedClusters implements Clusters and Consent from the flags.
type namedClusters struct {
	options *target.Options
	// used is set once a check has asked for a cluster.
	used target.Provider
}

func (n *namedClusters) Target() (*Cluster, error) { return n.connect(*n.options) }

func (n *namedClusters) Source() (*Cluster, error) {
	if !n.options.Existing.IsNamed() {
		return n.Target()
	}
	source := target.Options{Existing: n.options.Existing}
	n.options.Existing = target.ExistingOptions{}
	return n.connect(source)
}

func (n *namedClusters) KeepTo(namespace string) {
	if n.options.Existing.IsNamed() {
		n.options.Existing.Namespace = namespace
	}
}

func (n *namedClusters) Disrupt(
	ctx context.Context, cluster *Cluster, workloads []disrupt.Workload, rights []need.Right,
) error {
	n.options.Existing.ReadOnly, n.options.Existing.Workloads = false, workloads
	terms, err := n.options.Existing.Terms()
	if err != nil {
		return err
	}
	if !terms.Disruptive {
		return errors.New("faults on a cluster of your own take --allow disruptive; --dry-run lists what they could touch")
	}
	access := &existing.Access{Terms: terms, Client: cluster.Typed}
	lacking, err := access.Lacks(ctx, slices.Concat(existing.BaseRights(terms), rights)...)
	if len(lacking) > 0 {
		err = errors.New(access.Refusal(lacking) + "; grant the role that `haruspex rbac resilience` prints")
	}
	return Unavailable(err)
}

func (n *namedClusters) podNetwork(wanted string) (string, error) {
	if n.options.Kept == "" {
		n.options.Network = cmp.Or(n.options.Network, wanted)
		return n.options.Network, nil
	}
	kept, err := cluster.Find(n.options.Kept)
	if err != nil {
		return "", err
	}
	return kept.PodNetwork, nil
}

func (n *namedClusters) connect(options target.Options) (*Cluster, error) {
	provider, err := run.NewProvider(options)
	if err != nil {
		return nil, err
	}
	n.used = provider
	reader, exists := provider.Reader()
	if !exists {
		return nil, nil
	}
	cluster, err := connect(reader)
	return cluster, Unavailable(err)
}

// redact does for an error what the runner does for a report.
func (n *namedClusters) redact(err error, options run.Options) error {
	redactor := redact.Redactor{Places: options.Redact, Paths: options.Paths}
	if n.used != nil {
		n.used.AddSecrets(&redactor)
	}
	options.AddSecretsOfSecondCluster(&redactor)
	return exit.Reworded(err, redactor.Text)
}

// ConnectReadOnly connects to a cluster of the user's that one of a check's own flags names.
func ConnectReadOnly(kubeconfig, contextName string) (*Cluster, error) {
	readOnly := &session.Existing{Kubeconfig: kubeconfig, Context: contextName, ReadOnly: true}
	return connect(session.Session{Existing: readOnly})
}

func connect(s session.Session) (*Cluster, error) {
	config, err := s.Config()
	if err != nil {
		return nil, err
	}
	cluster, err := NewCluster(config)
	if err != nil {
		return nil, err
	}
	cluster.UsersOwn = s.Existing != nil
	return cluster, nil
}

// liveRun implements Run.
type liveRun struct {
	Printer
	setup   run.Setup
	record  func(run.Observed)
	started time.Time
}

var errUsersCluster = errors.New("this check needs a cluster that Haruspex created")

func (r *liveRun) ID() string { return r.setup.Session.RunID }

func (r *liveRun) Cluster() (*Cluster, error) { return connect(r.setup.Session) }

func (r *liveRun) Lock(ctx context.Context) (unlock func(), err error) {
	switch ours := r.setup.Target.(type) {
	case *kind.Target:
		return ours.Cluster.Lock(ctx)
	case *apiserver.Target: // no other check can reach it
		return func() {}, nil
	default:
		return nil, errUsersCluster
	}
}

func (r *liveRun) LoadImage(ctx context.Context, reference string) (string, error) {
	switch ours := r.setup.Target.(type) {
	case *kind.Target:
		return ours.LoadImage(ctx, reference)
	case *apiserver.Target:
		return "", apiserver.ErrNoNodes
	default:
		return "", errUsersCluster
	}
}

func (r *liveRun) AddOnError(needed need.Need) error {
	if failure := r.setup.Session.Supplies.Failures[needed.AddOn]; failure != "" {
		return errors.New(failure)
	}
	return nil
}

func (r *liveRun) Start(title string) (end func()) {
	r.started = time.Now()
	return r.setup.Printer.Start(title).End
}

func (r *liveRun) InWorker(ctx context.Context, claimID string, input any) Observation {
	return Observation(worker.ObserveWith(ctx, r.setup.Session, r.claim(claimID), input))
}

func (r *liveRun) Record(claimID string, observation Observation) {
	r.record(run.Observed{
		Claim: r.claim(claimID), Observation: worker.Observation(observation), Duration: time.Since(r.started),
	})
}

func (r *liveRun) NoteLeftovers(err error) { r.setup.NoteLeftovers(err) }

// claim does not use the catalog, because an experiment may have added needs to its own copy.
func (r *liveRun) claim(id string) *catalog.Claim {
	i := slices.IndexFunc(r.setup.Claims, func(c *catalog.Claim) bool { return c.ID == id })
	if i < 0 {
		panic(id + " is not among the experiment's claims")
	}
	return r.setup.Claims[i]
}

// WorkerInput returns the input of Run.InWorker. Call it from a claim's Observe.
func WorkerInput[I any](ctx context.Context) I {
	var input I
	lab.Check(session.From(ctx).ReadInput(&input), "reading the input")
	return input
}

// Observation is the evidence of a claim's two arms, or the reason why there is none.
type Observation worker.Observation

// Observed is the observation of an experiment that gathered both arms itself.
func Observed[E any](trial, control E) Observation {
	return Observation(worker.Observed(trial, control))
}

// Inconclusive is the observation of a claim that could not be tested.
func Inconclusive(reason string) Observation { return Observation{Failure: reason} }

// ArmsOf decodes an observation's evidence. It returns false if the attempt failed or was skipped.
func ArmsOf[E any](o Observation) (arms claim.Arms[E], ok bool) {
	if o.Failure != "" {
		return arms, false
	}
	err := json.Unmarshal(o.Evidence, &arms)
	return arms, err == nil
}

// FilterMessages passes all the free text of an observation through filter. The evidence stays as it is.
func (o *Observation) FilterMessages(filter func(string) string) {
	(*worker.Observation)(o).FilterMessages(filter)
}
