package egress

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/reports"
)

// The types that --excuse takes.
const (
	apiServerType   = "api-server"
	hostNetworkType = "host-network"
	ipBlockType     = "ip-block"
	namespaceType   = "namespace"
	policyType      = "policy"
	serviceType     = "service"
	unreadType      = "unread"
	workloadType    = "workload"
)

var excuseTypes = []string{
	apiServerType, hostNetworkType, ipBlockType, namespaceType, policyType, serviceType, unreadType, workloadType,
}

// excuse is the value of --excuse that accepts one thing which cannot be judged.
type excuse struct{ kind, name string }

func excuseFor(kind, namespace, name string) excuse { return excuse{kind, path.Join(namespace, name)} }

func (e excuse) String() string { return strings.TrimSuffix(e.kind+"="+e.name, "=") }

// excuses are the values of --excuse and --excuse-kind.
type excuses struct{ names, kinds []string }

func validateExcuses(values []string) error {
	for _, value := range values {
		kind, name, isNamed := strings.Cut(value, "=")
		if !slices.Contains(excuseTypes, kind) || isNamed && name == "" {
			return fmt.Errorf("--excuse: %.100q is not TYPE or TYPE=NAME, where TYPE is one of %s",
				value, strings.Join(excuseTypes, ", "))
		}
	}
	return nil
}

// gap is something on which the answer depends, and that could not be judged.
type gap struct {
	reports.Object
	Part string `json:"part,omitempty"`
	Why  string `json:"why"`
	// Excuse is the flag that accepts it.
	Excuse  string `json:"excuse"`
	Excused bool   `json:"excused,omitempty"`
	// mayDecide is set if it is a policy that the copy lacks, or may be one.
	mayDecide bool
}

func (all excuses) gap(object reports.Object, e excuse, why string) gap {
	excused := slices.Contains(all.names, e.kind) || slices.Contains(all.names, e.String())
	return gap{Object: object, Why: why, Excuse: "--excuse " + e.String(), Excused: excused}
}

// gapOfKind is for an object of a kind that cannot be judged at all. Either flag accepts it.
func (all excuses) gapOfKind(object manifest.Object, excuseType, why string) gap {
	g := all.gap(check.ObjectOf(object), excuseFor(excuseType, object.GetNamespace(), object.GetName()), why)
	if !g.Excused {
		g.Excuse = "--excuse-kind " + object.GroupVersionKind().GroupKind().String()
		g.Excused = object.IsOfKind(all.kinds)
	}
	return g
}

func (g gap) thatMayDecide() gap {
	g.mayDecide = true
	return g
}

// missingPolicy names a gap that could change any flow, and is not excused. It is empty if there is none.
func (w *world) missingPolicy() string {
	if at := slices.IndexFunc(w.gaps, func(g gap) bool { return g.mayDecide && !g.Excused }); at >= 0 {
		return w.gaps[at].Name
	}
	return ""
}

// unlessMissing makes failures incomplete while a policy is missing, since that might set them right.
func unlessMissing(results []reports.ObjectResult, missingPolicy string) []reports.ObjectResult {
	for i, result := range results {
		if missingPolicy != "" && result.Outcome == reports.ObjectFailed {
			results[i].Outcome = reports.ObjectIncomplete
			results[i].Message = missingPolicy + " could not be judged, and apart from that " + result.Message
		}
	}
	return results
}

func (g gap) message() string {
	if g.Excused {
		return g.Why + "; excused by " + g.Excuse
	}
	return g.Why + "; to accept that, give " + g.Excuse
}

func (g gap) result() reports.ObjectResult {
	result := reports.ObjectResult{Object: g.Object, Part: g.Part, Outcome: reports.ObjectIncomplete, Message: g.message()}
	if g.Excused {
		result.Outcome = reports.ObjectExcused
	}
	return result
}

// doubt is why the user's cluster may give another answer than the copy does.
type doubt struct {
	why    string
	excuse excuse
}
