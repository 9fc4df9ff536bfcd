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
		Revision:  2,
		Statement: "The API server admits every workload's pod with hostUsers: false.",
		Method: claim.Method{
			Trial:   "Each pod is sent with hostUsers: false as a dry run. One that is rejected is also sent unchanged.",
			Control: "A test pod with a raw block device is admitted without hostUsers: false, and rejected with it.",
		},
		Remedy: "Remove the host namespace or the block device, or leave that workload in the node's user namespace.",
		Level:  claim.Required, Profile: catalog.Check,
		Control: haveFindings(forbids, plantedDevice),
		Objects: resultsFor(forbids, unanswered),
	})

	fit = claim.Describe(claim.Claim[[]assessment]{
		ID:       "check-userns/ids-and-volumes-fit",
		Revision: 2,
		Statement: "No workload names an id above a pod's range, " +
			"or has a volume, device or runtime class that is known to fail in a user namespace or is unknown.",
		Method: claim.Method{
			Trial: "Each pod is read, with the claims, volumes and classes that were given, and compared with a table of " +
				"drivers. An ordinary hostPath is taken to be on the node's own disk. Ids inside images are not seen.",
			Control: "A high id, an NFS volume, a mount of /sys and a device are found in a test pod.",
		},
		Remedy: "Use lower ids or raise the kubelet's idsPerPod, and move the data to a file system with idmapped mounts. " +
			"For what is unknown, add its claim and class to the input, or test it and name it in --excuse.",
		Level: claim.Required, Profile: catalog.Check,
		Control: And(
			haveFindings(breaks, "spec.securityContext.runAsUser", "volume sys", "volume share"),
			haveFindings(unknown, "container planted: resources"),
		),
		Objects: resultsFor(breaks, unknown),
	})

	unweakened = claim.Describe(claim.Claim[[]assessment]{
		ID:        "check-userns/nothing-weakens",
		Revision:  2,
		Statement: "No workload has a hostPath, a privileged container or a capability that is meant for the node.",
		Method:    claim.Method{Trial: "Each pod is read.", Control: "A hostPath is found in a test pod."},
		Remedy: "A user namespace does not protect a hostPath, " +
			"and it removes a privileged container's access to the node. Review those workloads by hand.",
		Level: claim.Advisory, Profile: catalog.Check,
		Control: haveFindings(weakens, "volume node"),
		Objects: resultsFor(weakens),
	})

	startAlike = claim.Describe(claim.Claim[[]startPair]{
		ID:        "check-userns/workloads-start-alike",
		Revision:  2,
		Statement: "Every workload's pod becomes ready with hostUsers: false, as it does without that setting.",
		Method: claim.Method{
			Trial: "Each pod is started with and without a user namespace, after a policy is seen to deny all egress. " +
				"It must be ready for 5 s, or complete. " +
				"One that was started without its storage, devices or runtime class is incomplete.",
			Control: "A test pod with an id above the range becomes ready only without a user namespace.",
		},
		Remedy: "The evidence says how each pod failed.",
		Level:  claim.Required, Profile: catalog.Check,
		Needs:   []need.Need{need.UserNamespaces, need.NetworkPolicies},
		Timeout: 2 * time.Hour, // for maxStarted workloads that all wait out readyWithin
		Observe: observeStarts,
		Control: InOrder(Show("a pod that is ready only without a user namespace", startPair.differ)),
		Objects: startResults,
	})
)

func (e *experiment) Claims() []*catalog.Claim {
	ids := []string{admitted.ID, fit.ID, unweakened.ID}
	if e.startsPods {
		ids = append(ids, startAlike.ID)
	}
	return check.Claims(ids...)
}
