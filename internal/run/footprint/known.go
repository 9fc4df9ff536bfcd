package footprint

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/existing"
	"github.com/haruspex/haruspex/internal/target/kind"
)

// knownCluster is a cluster, as far as it is known before anything is created.
type knownCluster struct {
	// access is nil for a cluster of Haruspex's.
	access *existing.Access
	client kubernetes.Interface
	// installs, for that kind, says whether the run would install a need's add-on.
	installs func(need.Need) bool
	// scenarios are the ways in which the run may turn out.
	scenarios []scenario
}

type scenario struct {
	run  session.Session
	node corev1.Node
}

// knownOfExisting fails where the run's set-up would. It sends only reads and dry runs.
func knownOfExisting(ctx context.Context, cluster *existing.Target) (knownCluster, error) {
	t := knownCluster{access: cluster.Access, client: cluster.Client}
	if err := cluster.CheckBase(ctx); err != nil {
		return t, err
	}
	best := cluster.NewSession(0)
	best.Existing = new(*best.Existing)
	eligible, err := cluster.EligibleNodes()
	if best.Existing.HidesNodes {
		eligible = make([]corev1.Node, 1)
	} else if err != nil {
		return t, err
	}
	if best.SharedNamespace() != "" {
		if err := existing.TryAdmission(ctx, t.client, best); err != nil {
			return t, err
		}
	}
	if len(eligible) > 1 || best.Existing.HidesNodes {
		best.Nodes.Peer = "another"
	}
	for _, node := range oneOfEachKind(eligible) { // the scheduler may choose any
		t.scenarios = append(t.scenarios, scenario{best, node})
	}
	t.scenarios = append(t.scenarios, scenario{worstCase(best), eligible[0]})
	return t, nil
}

// worstCase has all go wrong that cannot be seen beforehand.
func worstCase(run session.Session) session.Session {
	run.Existing = new(*run.Existing)
	run.Existing.PodAddresses = []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}
	if run.Existing.HidesNodes {
		run.Nodes.Peer = ""
	}
	if run.SharedNamespace() == "" { // a pod cannot be tried in a namespace that is yet to be made
		const refusal = "refused"
		run.Existing.Admission = session.Admission{
			RefusesRoot: refusal, WantsLimits: refusal, AddsLimits: refusal, RefusesPrivilege: refusal,
		}
	}
	return run
}

// oneOfEachKind keeps the number of requests down on a large cluster.
func oneOfEachKind(nodes []corev1.Node) (distinct []corev1.Node) {
	type build struct {
		kernel, runtime, image string
		memoryGiB              int64
	}
	seen := map[build]bool{}
	for _, node := range nodes {
		info, memory := node.Status.NodeInfo, node.Status.Allocatable.Memory().Value()
		if k := (build{info.KernelVersion, info.ContainerRuntimeVersion, info.OSImage, memory >> 30}); !seen[k] {
			seen[k], distinct = true, append(distinct, node)
		}
	}
	return distinct
}

// knownOfKind is a cluster of Haruspex's, which may not exist yet. Only the number of its nodes is known.
func knownOfKind(provider *kind.Provider) (knownCluster, error) {
	var api plannedAPI
	for i := range provider.NodeCount() {
		api.nodes.Items = append(api.nodes.Items, corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i+1)},
			Status: corev1.NodeStatus{
				Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
				// A kind node has the host's, which catalog.Preflight checks.
				Allocatable: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Pi")},
			},
		})
	}
	client, err := kubernetes.NewForConfig(&rest.Config{Transport: api, QPS: -1})
	scenarios := []scenario{{node: api.nodes.Items[0]}}
	return knownCluster{client: client, installs: provider.Installs, scenarios: scenarios}, err
}

// plannedAPI answers in place of that cluster's API server. No request leaves the process.
type plannedAPI struct{ nodes corev1.NodeList }

func (api plannedAPI) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet || request.URL.Path != "/api/v1/nodes" {
		return nil, errOnlyARunCanTell
	}
	body, err := json.Marshal(api.nodes)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(bytes.NewReader(body)),
	}, nil
}
