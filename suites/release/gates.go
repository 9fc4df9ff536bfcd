// Package release holds the claims about what this version of Kubernetes has, and has not.
package release

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/throwaway"
)

const (
	minor = "1.36"

	alpha, beta, stable = "ALPHA", "BETA", "GA"
)

type gate struct {
	Stage   string `json:"stage"`
	Enabled bool   `json:"enabled"`
}

type gates map[string]gate

var expectedGates = gates{
	"UserNamespacesSupport":                 {stable, true},
	"KubeletFineGrainedAuthz":               {stable, true},
	"MutatingAdmissionPolicy":               {stable, true},
	"StreamingCollectionEncodingToJSON":     {stable, true},
	"StreamingCollectionEncodingToProtobuf": {stable, true},
	"WatchList":                             {beta, true},
	"SELinuxMountReadWriteOncePod":          {stable, true},
	"SELinuxChangePolicy":                   {stable, true},
	"SELinuxMount":                          {beta, false},
	"DRAConsumableCapacity":                 {beta, true},
	"DRAPartitionableDevices":               {beta, true},
	"DRADeviceTaints":                       {beta, true},
	"DRAPrioritizedList":                    {stable, true},
	"DRAAdminAccess":                        {stable, true},
	"SidecarContainers":                     {stable, true},
	"InPlacePodVerticalScaling":             {stable, true},
	"HPAScaleToZero":                        {alpha, false},
}

// readGates returns every gate that an API server reports.
func readGates(ctx context.Context, client kubernetes.Interface) gates {
	all := gates{}
	for _, sample := range lab.Scrape(ctx, client)["kubernetes_feature_enabled"] {
		all[sample.Labels["name"]] = gate{Stage: cmp.Or(sample.Labels["stage"], stable), Enabled: sample.Value == 1}
	}
	return all
}

func (g gates) ofInterest() gates {
	maps.DeleteFunc(g, func(name string, _ gate) bool { return expectedGates[name] == gate{} })
	return g
}

// surprises lists the gates that are absent, or not as expected.
func surprises(seen gates) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(expectedGates)) {
		if seen[name] != expectedGates[name] {
			found = append(found, fmt.Sprintf("%s is %v, not %v", name, seen[name], expectedGates[name]))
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

var featureStages = claim.Describe(claim.Claim[gates]{
	ID:        "release/feature-stages",
	Statement: "The feature gates that the other claims rest on have the stage and the state that this minor version gives them.",
	Method: claim.Method{
		Trial:   "17 gates in the API server's kubernetes_feature_enabled metric are compared with a table for the version.",
		Control: "A throwaway API server that was started with WatchList off is found to differ in that gate alone.",
	},
	Remedy: "Look at the API server's --feature-gates and --emulated-version.",
	Level:  claim.Required,
	Needs:  []need.Need{need.Minor(minor), throwaway.Images, need.Rights(need.ToReadMetrics)},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[gates] {
		control := throwaway.Start(ctx, l, throwaway.Options{APIServerFlags: []string{"--feature-gates=WatchList=false"}})
		return claim.Arms[gates]{Trial: readGates(ctx, l.Client).ofInterest(), Control: readGates(ctx, control.Client(ctx)).ofInterest()}
	},
	Premise: Not(BeEmpty()),
	Control: WithTransform(surprises, Equal([]string{"WatchList is BETA and off, not BETA and on"})),
	Holds:   WithTransform(surprises, Show("no surprise", func(found []string) bool { return len(found) == 0 })),
})
