package kubelet

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/sabotage"
)

// subresources are also the kubelet's paths.
var subresources = []string{"configz", "healthz", "metrics", "pods"}

// row is what one role got.
type row struct {
	Role string `json:"role"`
	// Statuses has an entry for each of the subresources' paths.
	Statuses map[string]int `json:"statuses"`
	Exec     execAttempt    `json:"exec"`
}

func open(role string, paths ...string) types.GomegaMatcher {
	return Show(fmt.Sprintf("the role %s to get 200 for %q and 403 for the rest", role, paths), func(seen row) bool {
		return seen.Role == role && !slices.ContainsFunc(subresources, func(path string) bool {
			if slices.Contains(paths, path) {
				return seen.Statuses[path] != http.StatusOK
			}
			return seen.Statuses[path] != http.StatusForbidden
		})
	})
}

var fineGrainedAuthz = claim.Describe(claim.Claim[[]row]{
	ID:       "kubelet/fine-grained-authz",
	Revision: 2,
	Statement: "Among the kubelet's /configz, /healthz, /metrics and /pods, the verb get on the nodes subresource of " +
		"the same name allows only that path, and never allows exec.",
	Method: claim.Method{
		Trial: "A pod calls the four paths and exec on its node's kubelet. " +
			"It uses one service account for each subresource, and one with no permissions.",
		Control: "A service account with nodes/proxy can read the three paths that fall back to that subresource, and can " +
			"run a command. /metrics does not fall back to it.",
	},
	Remedy: "Check that the kubelet uses webhook authorization, and that no group of service accounts has nodes/proxy.",
	Level:  claim.Required,
	Needs:  []need.Need{need.OfEachNode, toGrant},
	Takes:  9 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[[]row] {
		roles := append(slices.Clone(subresources), noRole, proxy)
		c := newClient(ctx, l, roles...)
		var matrix []row
		for _, role := range roles {
			seen := row{Role: role, Statuses: map[string]int{}, Exec: c.exec(ctx, role)}
			for _, path := range subresources {
				seen.Statuses[path] = c.ask(ctx, role, "/"+path, false)
			}
			matrix = append(matrix, seen)
		}
		return claim.Arms[[]row]{Trial: matrix[:len(matrix)-1], Control: matrix[len(matrix)-1:]}
	},
	Control: InOrder(And(open(proxy, "configz", "healthz", "pods"), HaveField("Exec", haveRun()))),
	Holds: And(
		InOrder(open("configz", "configz"), open("healthz", "healthz"),
			open("metrics", "metrics"), open("pods", "pods"), open(noRole)),
		Every(HaveField("Exec", beForbidden())),
	),
})

var proxyStillExecs = claim.Describe(claim.Claim[execAttempt]{
	ID:        "kubelet/proxy-still-execs",
	Revision:  2,
	Statement: "The verb get on nodes/proxy, which looks read-only, is enough to run a command in a pod on that node.",
	Method: claim.Method{
		Trial: "A service account with only that permission opens a WebSocket to the kubelet's exec path. " +
			"Its command creates a file.",
		Control: "A service account with get on nodes/pods is denied, and no file is created.",
	},
	Remedy: "Give monitoring agents nodes/metrics, nodes/stats, nodes/pods or nodes/healthz. " +
		"Treat nodes/proxy as root on the node.",
	Level:  claim.Advisory,
	Hazard: true,
	Needs:  []need.Need{need.OfEachNode, toGrant},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[execAttempt] {
		c := newClient(ctx, l, proxy, "pods")
		trial := lab.Trial(ctx, func() execAttempt { return c.exec(ctx, proxy) })
		return claim.Arms[execAttempt]{Trial: trial, Control: c.exec(ctx, "pods")}
	},
	Control: beForbidden(),
	Holds:   Decide("the command to run", execAttempt.ran),
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "proxy-for-every-account",
	Description: "Every service account is granted nodes/proxy.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		grant(ctx, l, proxy, l.Node.Name, rbacv1.Subject{Kind: rbacv1.GroupKind, Name: "system:serviceaccounts"}, "default")
	},
	Refutes:  []string{fineGrainedAuthz.ID},
	Obscures: []string{proxyStillExecs.ID},
})
