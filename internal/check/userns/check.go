// Package userns shows what would break if the user's workloads had hostUsers: false.
// docs/check-userns.md describes the method.
package userns

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
)

// readerScale makes room for a whole fleet's manifests: 20,000 objects in 80 MiB.
const readerScale = 10

// Check is `haruspex check userns`. Its fields are the command's flags.
type Check struct {
	Files, FromNamespaces []string
	AllNamespaces         bool
	Namespace             string
	IDsPerPod             int64
	Excuses, ExcusedKinds []string
	Run                   bool
}

// Describe implements check.Check.
func (*Check) Describe() check.Description {
	return check.Description{
		Name:    "userns",
		Usage:   "(-f MANIFESTS | --from-namespace NS | -A) [--run]",
		Summary: "Show what would break if your workloads had hostUsers: false",
		Details: `Lists what forbids, breaks or weakens a user namespace for each workload. Prints the patch for each
workload that can have one, and signs a report. Exits 1 if a workload cannot have one.
Exits 3 if the input does not show whether a volume, device or runtime class works, or if an object's
pods cannot be found. --excuse and --excuse-kind accept those by name, and the report says so.
A cluster that --kubeconfig names gets only reads and dry runs.

--run also starts each workload with and without a user namespace, on a cluster that Haruspex created
and with all egress denied. It never starts a pod that is privileged or has a hostPath.
A pod that it starts without its storage, devices or runtime class is incomplete.`,
		AcceptsUsersCluster: true,
	}
}

// AddFlags implements check.Check.
func (c *Check) AddFlags(flags check.Flags) {
	flags.Files(&c.Files, "the workloads, with their PersistentVolumeClaims, PersistentVolumes and StorageClasses")
	flags.StringArrayVar(&c.FromNamespaces, "from-namespace", nil,
		"read the workloads from this `namespace` of --kubeconfig or --cluster; may be repeated")
	flags.BoolVarP(&c.AllNamespaces, "all-namespaces", "A", false,
		"read the workloads from every namespace of --kubeconfig or --cluster")
	flags.Namespace(&c.Namespace)
	flags.StringSliceVar(&c.Excuses, "excuse", nil, "pass although the support of `TYPE=NAME` is unknown; TYPE is one of "+
		strings.Join(nameKinds, ", ")+"; may be repeated")
	flags.ExcusedKinds(&c.ExcusedKinds)
	flags.Int64Var(&c.IDsPerPod, "ids-per-pod", defaultIDs, "the `number` in your kubelets' idsPerPod")
	flags.BoolVar(&c.Run, "run", false, "start each workload with and without a user namespace, and compare")
}

// Load implements check.Check.
func (c *Check) Load(ctx context.Context, in *check.Input) (check.Experiment, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	if c.readsCluster() {
		return c.loadFromCluster(ctx, in.Clusters)
	}
	return c.loadFromFiles(in)
}

func (c *Check) readsCluster() bool { return c.AllNamespaces || len(c.FromNamespaces) > 0 }

func (c *Check) validate() error {
	if (len(c.Files) > 0) == c.readsCluster() || c.AllNamespaces && len(c.FromNamespaces) > 0 {
		return errors.New("give one of -f, --from-namespace and -A")
	}
	if _, err := parseExcuses(c.Excuses); err != nil {
		return err
	}
	if c.IDsPerPod < defaultIDs || c.IDsPerPod%defaultIDs != 0 || c.IDsPerPod > maxIDs {
		return fmt.Errorf("--ids-per-pod is %d; it must be a multiple of %d, up to %d", c.IDsPerPod, defaultIDs, maxIDs)
	}
	for _, namespace := range c.FromNamespaces {
		if err := check.ValidateNamespace("--from-namespace", namespace); err != nil {
			return err
		}
	}
	return check.ValidateNamespace("--namespace", c.Namespace)
}

func (c *Check) loadFromFiles(in *check.Input) (*experiment, error) {
	if c.Run {
		target, err := in.Clusters.Target()
		if err != nil {
			return nil, err
		}
		if target != nil && target.UsersOwn {
			return nil, errors.New("--run starts workloads only on a cluster that Haruspex created; leave out --kubeconfig")
		}
	}
	in.Scale = readerScale
	objects, err := in.Read(c.Files)
	if errors.Is(err, manifest.ErrNoObject) && len(in.Sources) > 0 { // a chart or a kustomization may have none
		return nil, errNothingJudged
	}
	if err != nil {
		return nil, err
	}
	e, err := c.newExperiment(objects)
	if err != nil {
		return nil, err
	}
	if len(e.workloads) == 0 {
		return nil, errNothingJudged
	}
	e.unread = passedOver(in.Unjudged())
	return e, nil
}

func (c *Check) loadFromCluster(ctx context.Context, clusters check.Clusters) (*experiment, error) {
	connect := clusters.Target
	if c.Run {
		connect = clusters.Source // workloads are never started on the user's own cluster
	}
	cluster, err := connect()
	if err != nil {
		return nil, err
	}
	if cluster == nil {
		return nil, errors.New("-A or --from-namespace takes --kubeconfig or --cluster")
	}
	found, err := takeInventory(ctx, cluster, c.FromNamespaces)
	if err != nil {
		return nil, check.Unavailable(err)
	}
	e, err := c.newExperiment(found.objects)
	if err != nil {
		return nil, err
	}
	e.storage.forbidden, e.unread = found.forbidden, found.unread(c.ExcusedKinds, e.excuses)
	if cluster.UsersOwn {
		e.source = cluster
	}
	slices.SortStableFunc(e.workloads, func(a, b *workload) int {
		return strings.Compare(a.GetNamespace(), b.GetNamespace())
	})
	if err := c.requireWorkloads(e); err != nil {
		return nil, err
	}
	return e, nil
}

// requireWorkloads tells a cluster that hides its workloads from one that has none.
func (c *Check) requireWorkloads(e *experiment) error {
	if len(e.workloads) == 0 && len(e.unread) > 0 {
		first := e.unread[0]
		return check.Unavailable(fmt.Errorf("no workload could be read: %s: %s", first.Name, first.Findings[0].Why))
	}
	for _, namespace := range c.FromNamespaces { // a misspelt namespace looks like an empty one
		hasWorkload := slices.ContainsFunc(e.workloads, func(w *workload) bool { return w.GetNamespace() == namespace })
		isUnread := slices.ContainsFunc(e.unread, func(a assessment) bool { return a.Namespace == namespace })
		if !hasWorkload && !isUnread {
			return fmt.Errorf("--from-namespace %s: %w", namespace, errNoWorkload)
		}
	}
	if len(e.workloads) == 0 {
		return errNothingJudged
	}
	return nil
}
