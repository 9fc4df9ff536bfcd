package check

// This file connects checks to the runner. No other file of this package or of a check imports the runner.

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run/runner"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/foreign"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Execute loads a check, gets a cluster, observes the claims and signs the report. Its error carries the exit status.
func Execute(ctx context.Context, c Check, options runner.Options, stdin io.Reader, display *progress.Display) error {
	options.Cluster.Foreign.ReadOnly = true
	clusters := &namedClusters{options: &options.Cluster}
	in := NewInput(stdin)
	in.Clusters = clusters
	experiment, err := load(ctx, c, in, display)
	if err != nil {
		return clusters.hideCredentials(err)
	}

	r, err := runner.New(ctx, options, display)
	if err != nil {
		return err
	}
	defer r.Close()
	claims := experiment.Claims()
	observe := func(ctx context.Context, draft *runner.Draft, site *provision.Site, s session.Session) error {
		return experiment.Observe(ctx, &liveRun{
			Printer: draft.Printer(), display: display, draft: draft, site: site, session: s,
			claims: claims, started: time.Now(),
		})
	}
	result, err := r.Run(ctx, claims, observe)
	if err != nil {
		return err
	}
	return exit.Quietly(result.ExitStatus())
}

// namedClusters implements Clusters from the flags.
type namedClusters struct {
	options *provision.Options
	// used is set once a check has asked for a cluster.
	used *provision.Plan
}

func (n *namedClusters) Target() (*Cluster, error) { return n.connect(*n.options) }

func (n *namedClusters) Source() (*Cluster, error) {
	if !n.options.Foreign.IsNamed() {
		return n.Target()
	}
	source := provision.Options{Foreign: n.options.Foreign}
	n.options.Foreign = foreign.Options{}
	return n.connect(source)
}

func (n *namedClusters) connect(options provision.Options) (*Cluster, error) {
	plan, err := provision.NewPlan(options)
	if err != nil {
		return nil, err
	}
	n.used = plan
	existing, exists := plan.Existing()
	if !exists {
		return nil, nil
	}
	cluster, err := connect(existing)
	return cluster, Unavailable(err)
}

func (n *namedClusters) hideCredentials(err error) error {
	if n.used == nil {
		return err
	}
	return n.used.HideSecrets(err)
}

// ConnectReadOnly connects to a cluster of the user's that one of a check's own flags names.
func ConnectReadOnly(kubeconfig, contextName string) (*Cluster, error) {
	readOnly := &session.Foreign{Kubeconfig: kubeconfig, Context: contextName, ReadOnly: true}
	return connect(session.Session{Foreign: readOnly})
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
	cluster.UsersOwn = s.Foreign != nil
	return cluster, nil
}

// liveRun implements Run.
type liveRun struct {
	Printer
	display *progress.Display
	draft   *runner.Draft
	site    *provision.Site
	session session.Session
	claims  []*catalog.Claim
	started time.Time
}

var errUsersCluster = errors.New("this check needs a cluster that Haruspex created")

func (r *liveRun) ID() string { return r.session.RunID }

func (r *liveRun) Cluster() (*Cluster, error) { return connect(r.session) }

func (r *liveRun) Lock(ctx context.Context) (unlock func(), err error) {
	if r.site.Cluster == nil {
		return nil, errUsersCluster
	}
	return r.site.Cluster.Lock(ctx)
}

func (r *liveRun) LoadImage(ctx context.Context, reference string) (string, error) {
	if r.site.Cluster == nil {
		return "", errUsersCluster
	}
	return r.site.LoadNamed(ctx, reference)
}

func (r *liveRun) AddOnError(needed need.Need) error {
	if failure := r.session.Failures[needed.AddOn]; failure != "" {
		return errors.New(failure)
	}
	return nil
}

func (r *liveRun) Start(title string) (end func()) {
	r.started = time.Now()
	return r.display.Start(title).End
}

func (r *liveRun) InWorker(ctx context.Context, claimID string, input any) Observation {
	return Observation(worker.ObserveWith(ctx, r.session, r.claim(claimID), input))
}

func (r *liveRun) Record(claimID string, observation Observation) {
	r.draft.Record(r.claim(claimID), worker.Observation(observation), r.started)
}

func (r *liveRun) NoteLeftovers(err error) { r.draft.NoteLeftovers(err) }

// claim does not use the catalog, because an experiment may have added needs to its own copy.
func (r *liveRun) claim(id string) *catalog.Claim {
	i := slices.IndexFunc(r.claims, func(c *catalog.Claim) bool { return c.ID == id })
	if i < 0 {
		panic(id + " is not among the experiment's claims")
	}
	return r.claims[i]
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
