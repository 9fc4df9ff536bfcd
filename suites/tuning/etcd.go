package tuning

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/reports"
)

const (
	kib, mib = 1 << 10, 1 << 20
	quota    = 16 * mib
	// fillers of 1 MiB each add up to well over the quota.
	fillers = 40
)

type storage struct {
	// OverEtcdDefault is an object of 1.75 MiB, and OverServerCap one of 3.5 MiB.
	OverEtcdDefault lab.Answer `json:"overEtcdDefault"`
	OverServerCap   lab.Answer `json:"overServerCap"`
	// Stored counts the fillers that were accepted, and LastFiller is the answer to the last one tried.
	Stored     int        `json:"stored"`
	LastFiller lab.Answer `json:"lastFiller"`
}

func fill(ctx context.Context, plane *throwaway.ControlPlane) storage {
	core := plane.Client(ctx).CoreV1()
	// A ConfigMap has a limit of its own, at 1 MiB. A PodTemplate has none.
	store := func(size int) lab.Answer {
		template := &corev1.PodTemplate{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "filler-"},
			Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{
				{Name: "main", Image: "never-run", Args: []string{strings.Repeat("x", size)}},
			}}},
		}
		request := core.RESTClient().Post().Namespace(metav1.NamespaceDefault).
			Resource("podtemplates").Body(lab.JSON(template))
		return lab.Submit(ctx, request, &metav1.PartialObjectMetadata{},
			http.StatusRequestEntityTooLarge, http.StatusInternalServerError)
	}
	seen := storage{OverEtcdDefault: store(1792 * kib), OverServerCap: store(3584 * kib)}
	for range fillers {
		if seen.LastFiller = store(mib); !seen.LastFiller.Accepted() {
			break
		}
		seen.Stored++
	}
	return seen
}

var etcdQuotaAndRequestSize = claim.Describe(claim.Claim[storage]{
	ID: "tuning/etcd-quota-and-request-size",
	Statement: "etcd stops accepting writes at --quota-backend-bytes, and --max-request-bytes raises its 1.5 MiB " +
		"request limit but not the API server's 3 MiB limit.",
	Method: claim.Method{
		Trial: "etcd has a quota of 16 MiB and a request limit of 10 MiB. " +
			"Objects of 1.75 MiB and 3.5 MiB are written, and then up to 40 objects of 1 MiB.",
		Control: "With its defaults, etcd rejects the 1.75 MiB object and stores all 40.",
	},
	Remedy: "Do not rely on these flags with this cluster's etcd and API server images. The evidence shows " +
		"which writes were accepted.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Fidelity: reports.Reference,
	Needs:    needsImages,
	Alone:    true,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[storage] {
		tuned := throwaway.Options{
			EtcdFlags: []string{fmt.Sprint("--quota-backend-bytes=", quota), fmt.Sprint("--max-request-bytes=", 10*mib)},
		}
		return against(ctx, l, tuned, throwaway.Options{}, func(plane *throwaway.ControlPlane) storage {
			return fill(ctx, plane)
		})
	},
	Control: And(
		HaveField("OverEtcdDefault", BeRefusedWith(http.StatusInternalServerError, "etcdserver: request is too large")),
		HaveField("Stored", Equal(fillers)),
	),
	Holds: And(
		HaveField("OverEtcdDefault", BeAccepted()),
		HaveField("OverServerCap", BeRefusedWith(http.StatusRequestEntityTooLarge, "limit is 3145728")),
		HaveField("LastFiller", BeRefusedWith(http.StatusInternalServerError, "database space exceeded")),
		HaveField("Stored", BeNumerically(">", 0)),
	),
})
