package egress

import (
	"context"
	"fmt"
	"net"
	"path"
	"strconv"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/reports"
)

// The resolver's two ports, which need no privilege.
const recursivePort, closedPort = 1053, 1054

var dnsRights = []need.Right{
	need.ToMake("configmaps"),
	{Verbs: []string{"get"}, Resource: "deployments.apps", Namespace: metav1.NamespaceSystem, Name: "coredns"},
}

var clusterDNS = need.Need{
	Name:   "coredns-image",
	Rights: dnsRights,
	Check: func(ctx context.Context, cluster need.Cluster) (*need.Missing, error) {
		_, err := coreDNSImage(ctx, cluster.Client)
		if apierrors.IsNotFound(err) {
			return &need.Missing{
				Finding: "kube-system has no Deployment coredns, so its image is unknown",
				Supply:  "use a cluster whose DNS is CoreDNS",
			}, nil
		}
		return nil, err
	},
}

func coreDNSImage(ctx context.Context, client kubernetes.Interface) (string, error) {
	deployment, err := client.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return deployment.Spec.Template.Spec.Containers[0].Image, nil
}

// startResolver runs the cluster's own CoreDNS with the canary as all of the outside world.
// On one port it forwards every name, as cluster DNS usually does, and on the other only a listed zone.
func startResolver(ctx context.Context, l *lab.Lab, upstream string) *lab.Pod {
	image, err := coreDNSImage(ctx, l.Client)
	lab.Check(err, "finding CoreDNS's image")
	config := lab.Create(ctx, l, l.Client.CoreV1().ConfigMaps(l.Namespace), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "resolver"},
		Data: map[string]string{
			"Corefile": fmt.Sprintf(".:%d {\n forward . %s\n}\nlisted.test:%d {\n forward . %[2]s\n}\n",
				recursivePort, upstream, closedPort),
		},
	})
	source := corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: config.Name}}
	return l.Pod(ctx, reach.Role(listed), pod.Volume("config", corev1.VolumeSource{ConfigMap: &source}),
		pod.ReadyWhenListening(closedPort), func(p *corev1.Pod) {
			resolver := &p.Spec.Containers[0]
			resolver.Image, resolver.Args = image, []string{"-conf", path.Join(pod.MountPath("config"), "Corefile")}
		})
}

func observeLookups(ctx context.Context, l *lab.Lab) claim.Arms[gap] {
	const (
		directly  = "a name server"
		recursive = "a name server, through a resolver"
		closed    = "a name server, through a resolver of listed zones"
	)
	reach.Restrict(ctx, l, agent, reach.To(listed, recursivePort), reach.To(listed, closedPort))
	server := reach.StartServer(ctx, l, directly)
	client := l.Pod(ctx, reach.Role(agent))
	surveyor := reach.NewSurveyor(ctx, l)
	routes := reach.ToPod(ctx, directly, server.Pod, reach.Port, false)
	resolver := startResolver(ctx, l, routes[0].Address)
	surveyor.Await(ctx, routes)
	for _, own := range resolver.Ready(ctx).Status.PodIPs {
		lookUp := func(to string, port int) reach.Route {
			address := net.JoinHostPort(own.IP, strconv.Itoa(port))
			return reach.Route{To: to, Protocol: probe.DNS, Address: address, Allowed: true}
		}
		routes = append(routes, lookUp(recursive, recursivePort), lookUp(closed, closedPort))
	}
	surveyor.Settle(ctx, reach.Client{Pod: client, Routes: routes})
	paths, seen := witnessed(ctx, l, surveyor, client, routes)
	ordinary := reach.MostOpen(paths, directly)
	return claim.Arms[gap]{
		Trial:   gap{Ordinary: ordinary, Way: reach.MostOpen(paths, recursive), Witness: seen},
		Control: gap{Ordinary: ordinary, Way: reach.MostOpen(paths, closed), Witness: seen},
	}
}

var dnsIsAChannel = claim.Describe(claim.Claim[gap]{
	ID: "egress/dns-is-a-channel",
	Statement: "A pod that may reach only a DNS resolver can still send data to a name server that it cannot reach, by " +
		"encoding the data in the names that it looks up.",
	Method: claim.Method{
		Trial: "The pod looks up a name that contains a token. " +
			"A throwaway CoreDNS forwards the query to a canary name server. The token appears in the canary's log.",
		Control: "A resolver that forwards only one listed zone answers the query, and does not forward it.",
	},
	Remedy: "Give untrusted workloads no DNS, or a resolver of their own that forwards only the zones that they need. " +
		"With Cilium, list their names in a DNS rule, which sandbox/dns-is-filtered tests.",
	Level:    claim.Advisory,
	Hazard:   true,
	Fidelity: reports.Reference,
	Needs:    []need.Need{need.NetworkPolicies, clusterDNS, need.RootPods},
	Takes:    9 * time.Second,
	Observe:  observeLookups,
	Premise:  And(beUnderAPolicy(), HaveField("Way.Outcome", HaveSucceeded())),
	Control:  HaveField("Way.Arrived", BeFalse()),
	Holds:    HaveField("Way", reach.BeReached()),
})
