package need_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/need"
)

// A need of your own. A claim that lists it is skipped on other nodes, and the report says how to get one.
func ExampleNeed() {
	arm := need.Need{
		Name:    "arm64-node",
		PerNode: true,
		Check: func(_ context.Context, cluster need.Cluster) (*need.Missing, error) {
			if found := cluster.Node.Status.NodeInfo.Architecture; found != "arm64" {
				return &need.Missing{Finding: "the node is " + found, Supply: "use an arm64 node"}, nil
			}
			return nil, nil
		},
	}

	node := &corev1.Node{Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{Architecture: "amd64"}}}
	missing, err := arm.Check(context.Background(), need.Cluster{Node: node})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%s; %s\n", missing.Finding, missing.Supply)
	// Output: the node is amd64; use an arm64 node
}

// Declare all that a claim uses beyond pods, so that `haruspex rbac` can print a role for it.
func ExampleRights() {
	rights := need.Rights(
		need.ToMake("configmaps"),
		need.ToMake("priorityclasses.scheduling.k8s.io").In(need.Everywhere),
	)
	for _, right := range rights.Rights {
		fmt.Println(right.Verbs, right.Resource)
	}
	fmt.Println("--allow", rights.Consent) // since it makes a cluster-wide object
	// Output:
	// [create list delete] configmaps
	// [create list delete] priorityclasses.scheduling.k8s.io
	// --allow intrusive
}
