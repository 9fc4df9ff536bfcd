// Package release holds the claims about what this version of Kubernetes has, and has not.
package release

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/throwaway"
)

type gate struct {
	Stage   string `json:"stage"`
	Enabled bool   `json:"enabled"`
}

type gates map[string]gate

// stable is the stage of a gate for which the metric names none.
const stable = "GA"

var (
	alpha   = gate{"ALPHA", false}
	betaOff = gate{"BETA", false}
	beta    = gate{"BETA", true}
	ga      = gate{stable, true}
	removed = gate{}
)

// minors are the columns of expectedGates.
var minors = []string{"1.35", "1.36", "1.37"}

var expectedGates = map[string][]gate{
	"UserNamespacesSupport":                 {beta, ga, ga},
	"KubeletFineGrainedAuthz":               {beta, ga, ga},
	"MutatingAdmissionPolicy":               {betaOff, ga, ga},
	"StreamingCollectionEncodingToJSON":     {ga, ga, removed},
	"StreamingCollectionEncodingToProtobuf": {ga, ga, removed},
	"WatchList":                             {beta, beta, beta},
	"SELinuxMountReadWriteOncePod":          {beta, ga, ga},
	"SELinuxChangePolicy":                   {beta, ga, ga},
	"SELinuxMount":                          {betaOff, betaOff, ga},
	"DRAConsumableCapacity":                 {alpha, beta, beta},
	"DRAPartitionableDevices":               {alpha, beta, beta},
	"DRADeviceTaints":                       {alpha, beta, ga},
	"DRAPrioritizedList":                    {beta, ga, ga},
	"DRAAdminAccess":                        {beta, ga, ga},
	"SidecarContainers":                     {ga, ga, removed},
	"InPlacePodVerticalScaling":             {ga, ga, ga},
	"HPAScaleToZero":                        {alpha, alpha, beta},
}

// server is one API server's version, and those of its gates that the table has.
type server struct {
	Minor string `json:"minor"`
	Gates gates  `json:"gates"`
}

// readGates returns every gate that an API server reports.
func readGates(ctx context.Context, client kubernetes.Interface) gates {
	all := gates{}
	for _, sample := range lab.Scrape(ctx, client)["kubernetes_feature_enabled"] {
		all[sample.Labels["name"]] = gate{Stage: cmp.Or(sample.Labels["stage"], stable), Enabled: sample.Value == 1}
	}
	return all
}

func describe(ctx context.Context, client kubernetes.Interface) server {
	info, err := client.Discovery().ServerVersion()
	lab.Check(err, "reading the server's version")
	parsed, err := version.ParseGeneric(info.GitVersion)
	lab.Check(err, "reading the server's version")
	seen := server{fmt.Sprintf("%d.%d", parsed.Major(), parsed.Minor()), readGates(ctx, client)}
	maps.DeleteFunc(seen.Gates, func(name string, _ gate) bool { return expectedGates[name] == nil })
	return seen
}

// surprises lists the gates that are not as the server's version has them.
func surprises(seen server) (found []string) {
	for _, name := range slices.Sorted(maps.Keys(expectedGates)) {
		if expected := expectedGates[name][slices.Index(minors, seen.Minor)]; seen.Gates[name] != expected {
			found = append(found, fmt.Sprintf("%s is %v, not %v", name, seen.Gates[name], expected))
		}
	}
	return found
}

func (g gate) String() string {
	switch {
	case g.Stage == "":
		return "absent"
	case g.Enabled:
		return g.Stage + " and on"
	default:
		return g.Stage + " and off"
	}
}

var featureStages = claim.Describe(claim.Claim[server]{
	ID:       "release/feature-stages",
	Revision: 3,
	Statement: "In the API server, the feature gates that the other claims depend on have the stage and default state " +
		"that are expected for its minor version.",
	Method: claim.Method{
		Trial:   "17 gates in the API server's kubernetes_feature_enabled metric are compared with a table for the version.",
		Control: "For a throwaway API server with WatchList off, the comparison reports that gate and no other.",
	},
	Remedy: "Look at the API server's --feature-gates and --emulated-version.",
	Level:  claim.Required,
	Needs:  []need.Need{need.MinorAmong("known-version", minors...), throwaway.Images, need.Rights(need.ToReadMetrics)},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[server] {
		control := throwaway.Start(ctx, l, throwaway.Options{APIServerFlags: []string{"--feature-gates=WatchList=false"}})
		return claim.Arms[server]{Trial: describe(ctx, l.Client), Control: describe(ctx, control.Client(ctx))}
	},
	Premise: And(HaveField("Gates", Not(BeEmpty())), HaveField("Minor", BeElementOf(minors))),
	Control: WithTransform(surprises, Equal([]string{"WatchList is BETA and off, not BETA and on"})),
	Holds:   WithTransform(surprises, Show("no unexpected gate", func(found []string) bool { return len(found) == 0 })),
})
