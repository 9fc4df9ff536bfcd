package worker

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/kube/dump"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

const diagnoseWithin = 15 * time.Second

// diagnose adds to an observation that will not be proven what it takes to debug it. That changes no verdict.
func (o *Observation) diagnose(ctx context.Context, c *catalog.Claim, s session.Session) {
	ctx, cancel := context.WithTimeout(ctx, timescale.Stretch(diagnoseWithin))
	defer cancel()
	entry := o.Judge(c)
	if entry.Verdict == reports.Proven && c.Profile != catalog.Check {
		return
	}
	source, err := sourceOf(c, s)
	if err != nil { // the claim has failed for the same reason
		return
	}
	// A check's pods stand for the user's own files, which must not be quoted.
	if c.Profile == catalog.Check || !entry.HasFailed() {
		o.Events = source.Warnings(ctx)
		return
	}
	found := source.Collect(ctx)
	o.Events, o.Debug, o.Namespaces = found.Warnings, found.Text, s.Trail.Namespaces()
	changed := s.Trail.Changed()
	if s.Existing != nil && s.Existing.Admission.AssignsIDs { // it does that to every pod
		changed = slices.DeleteFunc(changed, func(field string) bool { return field == "securityContext" })
	}
	o.Cause = likelyCause(entry, found, changed)
	if s.PeerCluster == nil {
		return
	}
	if peer := s.OnPeer(); len(peer.Trail.Namespaces()) > 0 {
		if source, err := sourceOf(c, peer); err == nil {
			o.Debug += "\n==== The peer cluster\n" + source.Collect(ctx).Text
		}
	}
}

func sourceOf(c *catalog.Claim, s session.Session) (dump.Source, error) {
	client, err := s.Client()
	source := dump.Source{
		Client: client, Trail: s.Trail, AgentNamespace: s.AgentNamespace(), Made: s.Made(), Node: s.Trail.Node(),
		Images: slices.AppendSeq(
			[]string{s.Supplies.ProbeImage, s.Supplies.SecondProbeImage}, maps.Values(s.Supplies.Images)),
	}
	if s.Existing != nil {
		source.Since = ginkgo.CurrentSpecReport().StartTime.Truncate(time.Second)
		if s.SharedNamespace() != "" {
			source.Selector = session.RunLabel + "=" + s.RunID
		}
		if s.Existing.HidesNodes {
			source.Node = ""
		}
		return source, err
	}
	source.MayReadSecrets = true
	for _, needed := range c.Needs {
		if selector := addon.Label + "=" + needed.AddOn; needed.AddOn != "" && !slices.Contains(source.AddOns, selector) {
			source.AddOns = append(source.AddOns, selector)
		}
	}
	if s.Kind.PodNetwork == cluster.Cilium {
		source.AddOns = append(source.AddOns, cluster.CiliumAgents)
	}
	return source, err
}
