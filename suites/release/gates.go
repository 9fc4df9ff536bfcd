// Package release holds the claims about what this version of Kubernetes has, and has not.
package release

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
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

// server is those of an API server's gates that the table has, and the version that they are compared with.
type server struct {
	Minor string `json:"minor"`
	Gates gates  `json:"gates"`
	// ServesWatchList is how the server behaves, whatever its metric says.
	ServesWatchList bool `json:"servesWatchList"`
	// RefusesInvalid is the same observation with an invalid request. It shows that a refusal would be seen.
	RefusesInvalid bool `json:"refusesInvalid,omitempty"`
}

// gatesIn returns every gate that an API server reports.
func gatesIn(metrics lab.Metrics) gates {
	all := gates{}
	for _, sample := range metrics["kubernetes_feature_enabled"] {
		all[sample.Labels["name"]] = gate{Stage: cmp.Or(sample.Labels["stage"], stable), Enabled: sample.Value == 1}
	}
	return all
}

// describe takes the version and the gates from one response. During an upgrade, the API servers differ.
func describe(metrics lab.Metrics) server {
	builds := metrics["kubernetes_build_info"]
	if len(builds) != 1 {
		lab.Abandon("the API server's metrics do not give its version")
	}
	parsed, err := version.ParseGeneric(builds[0].Labels["git_version"])
	lab.Check(err, "reading the server's version")
	seen := server{Minor: fmt.Sprintf("%d.%d", parsed.Major(), parsed.Minor()), Gates: gatesIn(metrics)}
	maps.DeleteFunc(seen.Gates, func(name string, _ gate) bool { return expectedGates[name] == nil })
	return seen
}

func servesWatchList(ctx context.Context, l *lab.Lab, match metav1.ResourceVersionMatch) bool {
	options := l.OwnPods()
	options.SendInitialEvents, options.ResourceVersionMatch = new(true), match
	watch, err := l.Client.CoreV1().Pods(l.Namespace).Watch(ctx, options)
	if apierrors.IsInvalid(err) {
		return false
	}
	lab.Check(err, "asking for a streaming list")
	watch.Stop()
	return true
}

func (s server) behavesAsReported() bool {
	return s.ServesWatchList == s.Gates["WatchList"].Enabled
}

func observeGates(ctx context.Context, l *lab.Lab) claim.Arms[server] {
	trial := describe(lab.Scrape(ctx, l.Client))
	trial.ServesWatchList = servesWatchList(ctx, l, metav1.ResourceVersionMatchNotOlderThan)
	control := trial
	control.RefusesInvalid = !servesWatchList(ctx, l, "")
	control.Minor = minors[(slices.Index(minors, trial.Minor)+1)%len(minors)]
	return claim.Arms[server]{Trial: trial, Control: control}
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
	Revision: 4,
	Statement: "In the API server, the feature gates that the other claims depend on have the stage and default state " +
		"that are expected for its minor version.",
	Method: claim.Method{
		Trial: "17 gates in the API server's kubernetes_feature_enabled metric are compared with a table for the version. " +
			"The server must accept a streaming list exactly if the metric says that WatchList is on.",
		Control: "Compared with the table for another version, the same gates differ. " +
			"The server refuses a streaming list that is not valid.",
	},
	Remedy: "Look at the API server's --feature-gates and --emulated-version.",
	Level:  claim.Required,
	Needs: []need.Need{
		need.MinorAmong("known-version", minors...),
		need.Rights(need.ToReadMetrics, need.To("watch", "pods")),
	},
	Observe: observeGates,
	Premise: And(
		HaveField("Gates", Not(BeEmpty())),
		HaveField("Minor", BeElementOf(minors)),
		Show("a WatchList gate that agrees with the server's behaviour", server.behavesAsReported),
	),
	Control: And(WithTransform(surprises, Not(BeEmpty())), HaveField("RefusesInvalid", BeTrue())),
	Holds:   WithTransform(surprises, Show("no unexpected gate", func(found []string) bool { return len(found) == 0 })),
})
