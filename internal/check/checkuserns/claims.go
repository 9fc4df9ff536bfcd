package checkuserns

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/claim"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
)

func (s survey) has(wanted effect) bool {
	return slices.ContainsFunc(s.Findings, func(f finding) bool { return f.Effect == wanted })
}

func lack(what string, wanted effect) types.GomegaMatcher {
	return Every(Show(what, func(s survey) bool { return !s.has(wanted) }))
}

func find(wanted effect, fields ...string) types.GomegaMatcher {
	return InOrder(Show(fmt.Sprintf("findings for %q", fields), func(s survey) bool {
		return !slices.ContainsFunc(fields, func(field string) bool {
			return !slices.ContainsFunc(s.Findings, func(f finding) bool { return f.Effect == wanted && f.Field == field })
		})
	}))
}

var (
	admitted = claim.Describe(claim.Claim[[]survey]{
		ID:        "check-userns/workloads-are-admitted",
		Statement: "The API server admits every workload's pod with hostUsers: false.",
		Method: claim.Method{
			Trial:   "Each pod is sent with hostUsers: false as a dry run. One that is refused is sent without it too.",
			Control: "A planted pod with a raw block device is admitted without it, and refused with it.",
		},
		Remedy: "Take out the host namespace or the block device, or leave that workload in the node's user namespace.",
		Level:  claim.Required, Profile: catalog.Check,
		Control: find(forbids, plantedDevice),
		Holds: And(
			lack("nothing to forbid it", forbids),
			Every(Decide("the pod to be admitted", func(s survey) (bool, error) {
				if s.NotJudged != "" {
					return false, fmt.Errorf("%s: %s", s.Workload, s.NotJudged)
				}
				return s.Admitted, nil
			})),
		),
	})

	fit = claim.Describe(claim.Claim[[]survey]{
		ID: "check-userns/ids-and-volumes-fit",
		Statement: "No workload names an id above a pod's range, " +
			"or mounts a type of volume that is known to have no idmapped mounts.",
		Method: claim.Method{
			Trial:   "Each pod is read, with the claims, volumes and classes that were given. Ids inside images are not seen.",
			Control: "In a planted pod, a high id and an NFS volume are found.",
		},
		Remedy: "Use lower ids or raise the kubelet's idsPerPod, and move the data to a file system with idmapped mounts.",
		Level:  claim.Required, Profile: catalog.Check,
		Control: find(breaks, "spec.securityContext.runAsUser", "volume share"),
		Holds: And(
			lack("nothing to break its start", breaks),
			Every(Decide("its volumes to be seen", func(s survey) (bool, error) {
				if s.has(hidden) {
					return false, fmt.Errorf("%s has a volume whose type this user may not read", s.Workload)
				}
				return true, nil
			})),
		),
		Finding: func(all []survey) string {
			count := len(slices.DeleteFunc(slices.Clone(all), func(s survey) bool { return !s.has(unknown) }))
			return fmt.Sprintf("%d of %d workloads have a volume or a runtime whose support is not known", count, len(all))
		},
	})

	unweakened = claim.Describe(claim.Claim[[]survey]{
		ID:        "check-userns/nothing-weakens",
		Statement: "No workload has a hostPath, a privileged container or a capability that is meant for the node.",
		Method:    claim.Method{Trial: "Each pod is read.", Control: "In a planted pod, a hostPath is found."},
		Remedy: "A user namespace does not protect a hostPath, " +
			"and takes a privileged container's power over the node away. Review those workloads by hand.",
		Level: claim.Advisory, Profile: catalog.Check,
		Control: find(weakens, "volume node"),
		Holds:   lack("nothing to weaken it", weakens),
	})

	startAlike = claim.Describe(claim.Claim[[]starts]{
		ID:        "check-userns/workloads-start-alike",
		Statement: "Every workload's pod becomes ready with hostUsers: false, as it does without.",
		Method: claim.Method{
			Trial: "Each pod is started both ways under a policy that is first seen to deny all egress. " +
				"It must be ready for 5 s, or complete.",
			Control: "A planted pod with an id above the range becomes ready only without.",
		},
		Remedy: "The evidence says how each pod failed.",
		Level:  claim.Required, Profile: catalog.Check,
		Needs:   []need.Need{need.UserNamespaces, need.NetworkPolicies},
		Timeout: 2 * time.Hour, // for maxStarted workloads that all wait out readyWithin
		Observe: observeStarts,
		Control: InOrder(Show("a pod that is ready only without", starts.differ)),
		Holds: And(
			Every(Show("the pod to be ready with a user namespace", func(s starts) bool { return !s.differ() })),
			Every(Decide("the two to be compared", func(s starts) (bool, error) {
				if !s.Without.Ready {
					return false, fmt.Errorf("%s is not ready without a user namespace either: %s", s.Workload, s.Without.Why)
				}
				return s.With.Ready, nil
			})),
		),
	})
)

// Claims returns those that this check decides.
func (c *Check) Claims() []*catalog.Claim {
	claims := []*catalog.Claim{catalog.FindClaim(admitted.ID), catalog.FindClaim(fit.ID), catalog.FindClaim(unweakened.ID)}
	if c.Run {
		claims = append(claims, catalog.FindClaim(startAlike.ID))
	}
	return claims
}
