package release

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
)

// topics are what guides list as features of this version, each with the words that would give it away.
type topics map[string]*regexp.Regexp

var rumoured = topics{
	"eBPF network policy":    regexp.MustCompile(`(?i)bpf|cilium|calico`),
	"Wasm":                   regexp.MustCompile(`(?i)wasm|webassembly|spinkube|\bspin\b`),
	"HAMi":                   regexp.MustCompile(`(?i)\bhami|vgpu`),
	"serverless":             regexp.MustCompile(`(?i)serverless|knative`),
	"multi-cluster services": regexp.MustCompile(`(?i)multicluster|service(export|import)`),
}

// sighting is where one topic was found.
type sighting struct {
	Topic       string   `json:"topic"`
	Gates       []string `json:"gates"`
	BuiltInAPIs []string `json:"builtInAPIs"`
	AddOns      []string `json:"addOns"`
}

func (c catalogue) search(wanted topics) []sighting {
	var sightings []sighting
	for _, topic := range slices.Sorted(maps.Keys(wanted)) {
		matching := func(names []string) []string {
			return slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool {
				return !wanted[topic].MatchString(name)
			})
		}
		sightings = append(sightings, sighting{
			Topic:       topic,
			Gates:       matching(c.gates),
			BuiltInAPIs: matching(c.builtIn),
			AddOns:      matching(c.addOns),
		})
	}
	return sightings
}

func nameAddOns(sightings []sighting) string {
	var present []string
	for _, seen := range sightings {
		if len(seen.AddOns) > 0 {
			present = append(present, fmt.Sprintf("%s (%s)", seen.Topic, seen.AddOns[0]))
		}
	}
	return "as add-ons, this cluster has " + cmp.Or(strings.Join(present, ", "), "none of them")
}

var addOnsAreNotBuiltIn = claim.Describe(claim.Claim[[]sighting]{
	ID:       "release/add-ons-are-not-built-in",
	Revision: 2,
	Statement: "No feature gate or built-in API of the API server is named for eBPF network policy, Wasm, HAMi, " +
		"serverless or multi-cluster services.",
	Method: claim.Method{
		Trial: "The API server's feature gates and built-in resources are searched for each name. " +
			"So are extension APIs, RuntimeClasses and node annotations.",
		Control: "The same search finds the feature gate and the built-in API for mutating admission policies, and a " +
			"RuntimeClass that the test created.",
	},
	Remedy: "Install each of these as an add-on. Upgrading Kubernetes does not provide any of them.",
	Level:  claim.Advisory,
	Needs:  []need.Need{need.MutatingPolicies, catalogueRights},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[[]sighting] {
		planted := lab.Create(ctx, l, l.Client.NodeV1().RuntimeClasses(),
			&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: lab.Unique("haruspex")}, Handler: "planted"})
		known := topics{"known items": regexp.MustCompile(`(?i)^mutatingadmissionpolic|` + planted.Name)}
		all := readCatalogue(ctx, l)
		return claim.Arms[[]sighting]{Trial: all.search(rumoured), Control: all.search(known)}
	},
	Control: InOrder(And(
		HaveField("Gates", Not(BeEmpty())),
		HaveField("BuiltInAPIs", Not(BeEmpty())),
		HaveField("AddOns", HaveLen(1)),
	)),
	Holds: And(HaveLen(len(rumoured)), Every(Show("no gate and no built-in API", func(seen sighting) bool {
		return rumoured[seen.Topic] != nil && len(seen.Gates)+len(seen.BuiltInAPIs) == 0
	}))),
	Finding: nameAddOns,
})
