package guard

import (
	"errors"
	"slices"

	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/haruspex/haruspex/internal/kube/disrupt"
)

// isOwnPod reports whether a request creates a pod of the run's, or is for one.
func (g guard) isOwnPod(info *request.RequestInfo) bool {
	if info.APIGroup != "" || info.Resource != "pods" {
		return false
	}
	return info.Verb == "create" && info.Subresource == "" || info.Name != "" && g.Made(info.Name)
}

// admitFault allows only the faults of `check resilience`, and only on the named workloads.
func (g guard) admitFault(info *request.RequestInfo, body []byte) error {
	if !g.Disruptive {
		return errors.New("a fault takes --allow disruptive")
	}
	if info.APIGroup == "" && info.Resource == "nodes" && info.Verb == "patch" && info.Subresource == "" {
		if patch := string(body); patch != disrupt.CordonPatch(g.RunID) && patch != disrupt.UncordonPatch {
			return errors.New("a node is only cordoned and uncordoned")
		}
		return nil
	}
	if !slices.ContainsFunc(g.Workloads, func(w disrupt.Workload) bool { return strikes(info, body, w) }) {
		return errors.New("it is no fault on a workload that was named")
	}
	return nil
}

func strikes(info *request.RequestInfo, body []byte, w disrupt.Workload) bool {
	switch {
	case info.Namespace != w.Namespace:
		return false
	case info.APIGroup == "apps":
		return info.Verb == "patch" && info.Resource == w.Resource() && info.Name == w.Name &&
			disrupt.WorkloadPatch.Match(body)
	case info.APIGroup == "" && info.Resource == "pods":
		return (info.Verb == "delete" || info.Subresource == "eviction") && w.CouldName(info.Name)
	default:
		return false
	}
}
