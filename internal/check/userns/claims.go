package userns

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
	"github.com/haruspex/haruspex/internal/check"
)

func (a assessment) has(wanted effect) bool {
	return slices.ContainsFunc(a.Findings, func(f finding) bool { return f.Effect == wanted })
}

func haveNo(what string, wanted effect) types.GomegaMatcher {
	return Every(Show(what, func(a assessment) bool { return !a.has(wanted) }))
}

func haveFindings(wanted effect, fields ...string) types.GomegaMatcher {
	return InOrder(Show(fmt.Sprintf("findings for %q", fields), func(a assessment) bool {
		for _, field := range fields {
			if !slices.ContainsFunc(a.Findings, func(f finding) bool { return f.Effect == wanted && f.Field == field }) {
				return false
			}
		}
		return true
	}))
}

var (
	admitted = claim.Describe(claim.Claim[[]assessment]{
		ID:        "check-userns/workloads-are-admitted",
		Statement: "The API server admits every workload's pod with hostUsers: false.",
		Method: claim.Method{
			Trial:   "Each pod is sent with hostUsers: false as a dry run. One that is rejected is also sent unchanged.",
			Control: "A test pod with a raw block device is admitted without hostUsers: false, and rejected with it.",
		},
		Remedy: "Remove the host namespace or the block device, or leave that workload in the node's user namespace.",
		Level:  claim.Required, Profile: catalog.Check,
		Control: haveFindings(forbids, plantedDevice),
		Holds: And(
			haveNo("nothing to forbid it", forbids),
			Every(Decide("the pod to be admitted", func(a assessment) (bool, error) {
				if a.NotJudged != "" {
					return false, fmt.Errorf("%s: %s", a.Workload, a.NotJudged)
				}
				return a.Admitted, nil
			})),
		),
	})

	fit = claim.Describe(claim.Claim[[]assessment]{
		ID: "check-userns/ids-and-volumes-fit",
		Statement: "No workload names an id above a pod's range, " +
			"or mounts a type of volume that is known to have no idmapped mounts.",
		Method: claim.Method{
			Trial:   "Each pod is read, with the claims, volumes and classes that were given. Ids inside images are not seen.",
			Control: "A high id and an NFS volume are found in a test pod.",
		},
		Remedy: "Use lower ids or raise the kubelet's idsPerPod, and move the data to a file system with idmapped mounts.",
		Level:  claim.Required, Profile: catalog.Check,
		Control: haveFindings(breaks, "spec.securityContext.runAsUser", "volume share"),
		Holds: And(
			haveNo("nothing to break its start", breaks),
			Every(Decide("its volumes to be seen", func(a assessment) (bool, error) {
				if a.has(hidden) {
					return false, fmt.Errorf("%s has a volume whose type this user may not read", a.Workload)
				}
				return true, nil
			})),
		),
		Finding: func(all []assessment) string {
			count := len(slices.DeleteFunc(slices.Clone(all), func(a assessment) bool { return !a.has(unknown) }))
			return fmt.Sprintf("%d of %d workloads have a volume or a runtime whose support is not known", count, len(all))
		},
	})

	unweakened = claim.Describe(claim.Claim[[]assessment]{
		ID:        "check-userns/nothing-weakens",
		Statement: "No workload has a hostPath, a privileged container or a capability that is meant for the node.",
		Method:    claim.Method{Trial: "Each pod is read.", Control: "A hostPath is found in a test pod."},
		Remedy: "A user namespace does not protect a hostPath, " +
			"and it removes a privileged container's access to the node. Review those workloads by hand.",
		Level: claim.Advisory, Profile: catalog.Check,
		Control: haveFindings(weakens, "volume node"),
		Holds:   haveNo("nothing to weaken it", weakens),
	})

	startAlike = claim.Describe(claim.Claim[[]startPair]{
		ID:        "check-userns/workloads-start-alike",
		Statement: "Every workload's pod becomes ready with hostUsers: false, as it does without that setting.",
		Method: claim.Method{
			Trial: "Each pod is started with and without a user namespace, after a policy is seen to deny all egress. " +
				"It must be ready for 5 s, or complete.",
			Control: "A test pod with an id above the range becomes ready only without a user namespace.",
		},
		Remedy: "The evidence says how each pod failed.",
		Level:  claim.Required, Profile: catalog.Check,
		Needs:   []need.Need{need.UserNamespaces, need.NetworkPolicies},
		Timeout: 2 * time.Hour, // for maxStarted workloads that all wait out readyWithin
		Observe: observeStarts,
		Control: InOrder(Show("a pod that is ready only without a user namespace", startPair.differ)),
		Holds: And(
			Every(Show("the pod to be ready with a user namespace", func(s startPair) bool { return !s.differ() })),
			Every(Decide("the two to be compared", func(s startPair) (bool, error) {
				if !s.Without.Ready {
					return false, fmt.Errorf("%s is not ready without a user namespace either: %s", s.Workload, s.Without.Why)
				}
				return s.With.Ready, nil
			})),
		),
	})
)

func (e *experiment) Claims() []*catalog.Claim {
	ids := []string{admitted.ID, fit.ID, unweakened.ID}
	if e.startsPods {
		ids = append(ids, startAlike.ID)
	}
	return check.Claims(ids...)
}
