package policy

import (
	"context"
	"maps"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/session"
)

// checkLabel separates what a check created from what belongs to a run on the same cluster.
const checkLabel = "haruspex.dev/check"

// testCluster is Haruspex's cluster while a check has it.
type testCluster struct {
	*server
	runID string
	// hasNodes is set for a kind cluster, which runs what is stored and may be kept. A bare API server is discarded.
	hasNodes  bool
	nodeNames []string
	// policiesByID has every policy by its id.
	policiesByID map[string]*policy

	mu sync.Mutex
	// undos remove what was created, in reverse order.
	undos []func(context.Context) error
}

// openTestCluster also removes any policy that an earlier check left behind.
func openTestCluster(
	ctx context.Context, cluster *check.Cluster, runID string, user authenticationv1.UserInfo,
) (*testCluster, error) {
	nodes, err := cluster.Typed.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	s := &testCluster{
		server: &server{cluster, user}, runID: runID, hasNodes: len(nodes.Items) > 0,
		policiesByID: map[string]*policy{},
	}
	for _, node := range nodes.Items {
		s.nodeNames = append(s.nodeNames, node.Name)
	}
	if s.hasNodes {
		err = s.removePolicies(ctx)
	}
	return s, err
}

// labels are for cleaning up. Where that is not needed, policies see only the user's own labels.
func (s *testCluster) labels() map[string]string {
	if !s.hasNodes {
		return nil
	}
	return map[string]string{session.RunLabel: s.runID, checkLabel: ""}
}

func (s *testCluster) addLabels(object *unstructured.Unstructured) {
	if labels := s.labels(); labels != nil {
		maps.Copy(labels, object.GetLabels())
		object.SetLabels(labels)
	}
}
