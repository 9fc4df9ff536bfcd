package apiserver

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/reports"
)

// Name is what a report calls the cluster.
const Name = "local-api-server"

// ErrNoNodes is the answer to whatever needs a pod to run.
var ErrNoNodes = errors.New("this run has only an API server, and no nodes")

// adjustments are the differences from a kind cluster that a request can meet.
var adjustments = []reports.Adjustment{
	{
		Name:   "api-server-only",
		Reason: "This check starts no pods.",
		Change: "etcd and kube-apiserver run as plain processes on loopback. There are no nodes and no scheduler.",
	},
	{
		Name:   "stand-in-controllers",
		Reason: "There is no controller manager.",
		Change: "Haruspex gives each namespace its default ServiceAccount and root CA, finishes deletions, " +
			"aggregates ClusterRoles, and starts each ResourceQuota with nothing used.",
	},
	{
		Name:   "no-outgoing-calls",
		Reason: "An object under test must not make this host send a request.",
		Change: "Every call to a webhook or to an aggregated API server fails.",
	},
}

// Target is a target.Target.
type Target struct {
	options  target.Options
	programs images.Servers
	server   *server
}

// NewSession returns one with an administrator's kubeconfig.
func (t *Target) NewSession(seed int64) session.Session {
	return session.Session{
		RunID:    session.NewID(),
		Seed:     seed,
		Kind:     session.Kind{Name: Name, Kubeconfig: t.server.kubeconfig(), Disposable: true},
		Supplies: session.Supplies{Adjustments: target.AdjustmentNames(adjustments)},
	}
}

// Prepare can install no add-on, and notes that for each one that is wanted.
func (*Target) Prepare(_ context.Context, needs []need.Need, s session.Session) (session.Session, error) {
	s.Supplies.Failures = map[string]string{}
	for _, needed := range needs {
		if needed.WantsAddOn() {
			s.Supplies.Failures[needed.AddOn] = ErrNoNodes.Error()
		}
	}
	return s, nil
}

// Obstacle is always nil: the run may do anything here.
func (*Target) Obstacle(context.Context, []need.Need) (*reports.Skip, string, error) {
	return nil, "", nil
}

// Nodes is empty.
func (*Target) Nodes() []corev1.Node { return nil }

// EligibleNodes always fails.
func (*Target) EligibleNodes() ([]corev1.Node, error) { return nil, ErrNoNodes }

// Describe names the two programs, and no engine or node.
func (t *Target) Describe([]string) (reports.Target, reports.Environment) {
	return t.server.facts.Target(Name), reports.Environment{
		Kubernetes:  t.server.facts.Kubernetes,
		Images:      []reports.Image{t.programs.APIServer.Origin, t.programs.Etcd.Origin},
		Adjustments: adjustments,
	}
}

// RerunFlags describe a server like this one.
func (t *Target) RerunFlags() []string { return t.options.Flags() }

// Crash says which of the two processes has ended by itself. It is nil while both run.
func (t *Target) Crash() error { return t.server.crash() }

// Sweep has nothing to do, because Close removes it all.
func (*Target) Sweep(context.Context, session.Session) error { return nil }

// Close kills both processes and removes their files.
func (t *Target) Close(context.Context) error { return t.server.stop() }
