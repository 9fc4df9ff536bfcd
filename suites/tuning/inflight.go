package tuning

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/reports"
)

const (
	// flagValue is given to both flags. Priority and fairness shares out their sum.
	flagValue    = 5
	heldRequests = 30
	// tenantLevel is the priority level of an ordinary user.
	tenantLevel = "global-default"
)

type concurrency struct {
	// Executing and Queued are the server's own counts while all the requests are held open.
	Executing int `json:"executing"`
	Queued    int `json:"queued"`
	// Created is how many succeeded once they were let go.
	Created int `json:"created"`
	// FirstPage is how many of those objects one list returned.
	FirstPage int `json:"firstPage"`
}

// tenant returns a client that may write ConfigMaps. An administrator would be exempt from the limits.
func tenant(ctx context.Context, plane *throwaway.ControlPlane) kubernetes.Interface {
	_, err := plane.Client(ctx).RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "tenant"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "tenant"}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
	}, metav1.CreateOptions{})
	lab.Check(err, "granting a role")
	config := plane.Config(ctx)
	config.Impersonate.UserName = "tenant"
	client, err := kubernetes.NewForConfig(config)
	lab.Check(err, "making a client")
	lab.Await(ctx, "the role to take effect", func(ctx context.Context) (bool, error) {
		_, err := client.CoreV1().ConfigMaps(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{})
		if apierrors.IsForbidden(err) {
			return false, nil
		}
		return true, err
	})
	return client
}

func holdRequests(ctx context.Context, plane *throwaway.ControlPlane) concurrency {
	admin, client := plane.Client(ctx), tenant(ctx, plane)
	held, release := context.WithCancel(ctx)
	defer release()
	var created atomic.Int32
	var requests sync.WaitGroup
	for range heldRequests {
		// A request occupies its seat while the server waits for its body.
		body, send := io.Pipe()
		context.AfterFunc(held, func() {
			_, err := io.WriteString(send, `{"metadata":{"generateName":"held-"}}`)
			send.CloseWithError(err)
		})
		requests.Go(func() {
			post := client.CoreV1().RESTClient().Post().Namespace(metav1.NamespaceDefault).Resource("configmaps").
				SetHeader("Content-Type", "application/json")
			if post.Body(body).Do(ctx).Error() == nil {
				created.Add(1)
			}
		})
	}
	var seen concurrency
	lab.Await(ctx, "the server to count every held request", func(ctx context.Context) (bool, error) {
		metrics := lab.Scrape(ctx, admin)
		seen.Executing = int(metrics.Sum("apiserver_flowcontrol_current_executing_requests", "priority_level", tenantLevel))
		seen.Queued = int(metrics.Sum("apiserver_flowcontrol_current_inqueue_requests", "priority_level", tenantLevel))
		return seen.Executing+seen.Queued == heldRequests, nil
	})
	release()
	requests.Wait()
	page, err := client.CoreV1().ConfigMaps(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing what was created")
	seen.Created, seen.FirstPage = int(created.Load()), len(page.Items)
	return seen
}

var inflightLimits = claim.Describe(claim.Claim[concurrency]{
	ID:       "tuning/inflight-limits",
	Revision: 2,
	Statement: "The sum of --max-requests-inflight and --max-mutating-requests-inflight limits how many of a user's " +
		"writes run at once, but not the page size of a list.",
	Method: claim.Method{
		Trial: "Both flags are set to 5. A user keeps 30 write requests open, and the server's metrics are read. " +
			"The writes then finish, and their objects are listed.",
		Control: "With the default flags, all 30 run at once.",
	},
	Remedy: "Do not rely on these flags with this cluster's API server image. The evidence shows how many " +
		"writes ran at once.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Fidelity: reports.Reference,
	Needs:    needsImages,
	Alone:    true,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[concurrency] {
		limited := throwaway.Options{APIServerFlags: []string{
			fmt.Sprint("--max-requests-inflight=", flagValue), fmt.Sprint("--max-mutating-requests-inflight=", flagValue),
		}}
		return against(ctx, l, limited, throwaway.Options{}, func(plane *throwaway.ControlPlane) concurrency {
			return holdRequests(ctx, plane)
		})
	},
	Premise: HaveField("Created", Equal(heldRequests)),
	Control: And(HaveField("Executing", Equal(heldRequests)), HaveField("Queued", BeZero())),
	Holds: And(
		HaveField("Executing", And(BeNumerically(">", 0), BeNumerically("<=", 2*flagValue))),
		HaveField("Queued", BeNumerically(">=", heldRequests-2*flagValue)),
		HaveField("FirstPage", Equal(heldRequests)),
	),
})
