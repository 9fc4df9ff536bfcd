package multicluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/canary"
)

type importing struct {
	// ReachedAfter is the seconds from the export to the first attempt that worked. It is null if none did.
	ReachedAfter *float64 `json:"reachedAfter"`
	// Last is an attempt after that, or after the wait for it.
	Last attempt `json:"last"`
	// DNSWorks is whether the client can look up a Service of its own cluster.
	DNSWorks bool `json:"dnsWorks"`
	// Policies counts the NetworkPolicies, in both clusters, that select the run's pods.
	Policies int `json:"policies"`
	// WorksInsideEachCluster is tried only if the name has an address that leads nowhere.
	WorksInsideEachCluster bool `json:"worksInsideEachCluster,omitempty"`
	// Declined is set if the status of the ServiceExport or the ServiceImport says that it was turned down.
	Declined bool `json:"declined,omitempty"`
}

func (i importing) isReachedInTime() (bool, error) {
	inTime := i.ReachedAfter != nil && *i.ReachedAfter <= importWithin.Seconds()
	switch {
	case i.Declined && i.Last.noneArrived():
		return false, errors.New("the implementation turned the Service down; " +
			"if only some namespaces are in the cluster set, name one with --namespace")
	case !i.Last.importsThePort(), i.Last.Answered > i.Last.Logged: // then something else has answered
		return false, nil
	case i.Last.allArrived():
		return inTime, nil
	case inTime || !i.Last.noneArrived():
		return false, errors.New("the Service was reached only some of the time")
	case i.Last.Lookup == hasAddress && !i.WorksInsideEachCluster:
		return false, errors.New("the Service was not reached, but nor are Services inside one of the clusters")
	case i.Last.Lookup == hasAddress && i.Policies > 0:
		return false, errors.New("the Service was not reached, and a NetworkPolicy that selects the run's pods may be why")
	default:
		return false, nil
	}
}

var serviceIsImported = claim.Describe(claim.Claim[importing]{
	ID: "multicluster/service-is-imported",
	Statement: "Within five minutes, a Service that the peer cluster exports has a ServiceImport in this cluster, " +
		"and its clusterset.local name leads to the peer's pod.",
	Method: claim.Method{
		Trial: "The peer exports a Service. A pod here looks up its name, and sends tokens to it over TCP. " +
			"Each must be answered, and be in the log of the peer's pod.",
		Control: "Another Service in the peer has the same pod, and no ServiceExport. It is not imported or reached. " +
			"A failure to connect counts only if Services work inside each cluster.",
	},
	Remedy: "With no ServiceImport, check the link between the clusters' controllers. With no address, give cluster DNS " +
		"the zone clusterset.local. With no answer, check the routes, firewalls and policies between the clusters' pods.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   []need.Need{need.PeerCluster, need.Rights(need.To("list", "networkpolicies.networking.k8s.io"))},
	Timed:   true,
	Timeout: importWithin + 8*time.Minute,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[importing] {
		c := newCrossing(ctx, l)
		exported, unexported := lab.Unique("exported"), lab.Unique("unexported")
		c.peer.expose(ctx, unexported, c.canary)
		trial := lab.Trial(ctx, func() (seen importing) {
			began := time.Now()
			c.peer.export(ctx, exported, c.canary)
			if lab.WithinExactly(ctx, importWithin, "waiting for the import", c.reaches(ctx, exported)) {
				seen.ReachedAfter = new(seconds(time.Since(began)))
			}
			seen.Last = c.try(ctx, exported)
			return seen
		})
		if trial.Last.Lookup == hasAddress && trial.Last.noneArrived() {
			trial.WorksInsideEachCluster = c.worksInsideEachCluster(ctx)
		}
		trial.Declined = c.peer.isTurnedDown(ctx, "ServiceExport", exported, "Valid") ||
			trial.Last.Import != nil && c.isTurnedDown(ctx, "ServiceImport", exported, "Ready")
		trial.DNSWorks = probe.Ask(ctx, c.probe, canary.Locate{Name: "kubernetes.default"}).Address != ""
		trial.Policies = policiesOnOurPods(ctx, l, c.canary) + policiesOnOurPods(ctx, l.Peer, c.canary)
		control := importing{Last: c.try(ctx, unexported), DNSWorks: trial.DNSWorks, Policies: trial.Policies}
		return claim.Arms[importing]{Trial: trial, Control: control}
	},
	Premise: Show("cluster DNS to work", func(i importing) bool { return i.DNSWorks }),
	Control: Show("no import and no answer", func(i importing) bool {
		return i.Last.Import == nil && i.Last.noneArrived()
	}),
	Holds: Decide("a ServiceImport with the port, and answers from the peer's pod in time", importing.isReachedInTime),
	Finding: func(i importing) string {
		return fmt.Sprintf("the peer's pod answered %.1f s after the export", *i.ReachedAfter)
	},
})

// isTurnedDown is false for an object that is only pending, as it is in a mesh that is stuck.
func (m member) isTurnedDown(ctx context.Context, kind, name, condition string) bool {
	status := lab.StatusOf[struct{ Conditions []metav1.Condition }](ctx, m.Object(m.api.WithKind(kind), m.Namespace, name))
	found := meta.FindStatusCondition(status.Conditions, condition)
	return found != nil && found.Status == metav1.ConditionFalse && found.Reason != "Pending"
}

func policiesOnOurPods(ctx context.Context, l *lab.Lab, b backend) (count int) {
	policies, err := l.Client.NetworkingV1().NetworkPolicies(l.Namespace).List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the NetworkPolicies")
	for _, policy := range policies.Items {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		lab.Check(err, "reading the NetworkPolicy "+policy.Name)
		if selector.Matches(labels.Set{lab.RunLabel: l.RunID(), backendLabel: b.label}) {
			count++
		}
	}
	return count
}

func seconds(d time.Duration) float64 { return d.Round(10 * time.Millisecond).Seconds() }
