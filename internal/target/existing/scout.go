package existing

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/kube/podstate"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
)

// scoutStartsWithin covers a first pull.
const scoutStartsWithin = 5 * time.Minute

// scout finds out, once for the whole run, what its pods must look like and where they can run. The scheduler
// chooses, which takes no right to read nodes and finds one that has room.
// It fills in s, and returns the probe's digest.
func scout(ctx context.Context, s *session.Session, wantsPeer bool) (digest string, err error) {
	client, err := s.Client()
	if err != nil {
		return "", err
	}
	if s.SharedNamespace() == "" {
		if _, err := MakeNamespace(ctx, client, *s, s.AgentNamespace(), nil); err != nil {
			return "", err
		}
	}
	if err := TryAdmission(ctx, client, *s); err != nil {
		return "", err
	}
	first, err := place(ctx, client, *s, "")
	if err != nil {
		return "", fmt.Errorf("the probe does not start: %w%s", err, advice(err, s.Existing))
	}
	s.Nodes.Main, digest = first.Spec.NodeName, imageDigest.FindString(probeImageID(first))
	for _, own := range first.Status.PodIPs {
		address, err := netip.ParseAddr(own.IP)
		if err != nil {
			return "", fmt.Errorf("reading the probe's address: %w", err)
		}
		s.Existing.PodAddresses = append(s.Existing.PodAddresses, address)
	}
	if wantsPeer {
		second, err := place(ctx, client, *s, s.Nodes.Main)
		if err != nil {
			return "", fmt.Errorf("looking for a second node: %w", err)
		}
		s.Nodes.Peer = second.Spec.NodeName
	}
	if s.SharedNamespace() != "" { // a quota counts them until they have gone
		err = s.SweepAndWait(ctx)
	}
	return digest, err
}

var imageDigest = regexp.MustCompile(`sha256:[0-9a-f]{64}$`)

func advice(err error, f *session.Existing) string {
	switch text := err.Error(); {
	case strings.Contains(text, "FailedScheduling"):
		return "; see --node-selector and --toleration"
	case !strings.Contains(text, "Image"):
		return ""
	case f.Pulls:
		return "; see `haruspex images push` and --pull-secret"
	default:
		return "; put the images in a registry with `haruspex images push`, and name it with --registry"
	}
}

// place returns a pod once it runs or, if it must avoid a node, once the scheduler has decided.
// The pod is deleted again.
func place(
	ctx context.Context, client kubernetes.Interface, s session.Session, avoid string,
) (p *corev1.Pod, err error) {
	pods := client.CoreV1().Pods(s.AgentNamespace())
	p, err = pods.Create(ctx, s.ProbePod(s.AgentNamespace(), func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: s.Nodes.Placement.Affinity(strings.Fields(avoid)...),
		}}
	}), metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	name := p.Name
	var patience podstate.Patience
	limit := timescale.Stretch(scoutStartsWithin)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it is still pending after %s", limit))
	defer cancel()
	err = wait.PollUntilContextCancel(ctx, pollEvery, true, func(ctx context.Context) (done bool, err error) {
		if p, err = pods.Get(ctx, name, metav1.GetOptions{}); err != nil {
			return false, err
		}
		if avoid != "" {
			return p.Spec.NodeName != "" || podstate.Unschedulable(p) != nil, nil
		}
		if err := podstate.Stuck(p); err != nil {
			return false, err
		}
		return podstate.IsReady(p), patience.Check(func() error { return podstate.Hindrance(ctx, client, p) })
	})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return p, pods.Delete(ctx, name, metav1.DeleteOptions{})
}

// probeImageID goes by name, since an injected container may come first.
func probeImageID(p *corev1.Pod) string {
	for _, status := range p.Status.ContainerStatuses {
		if status.Name == session.ProbeContainer {
			return status.ImageID
		}
	}
	return ""
}
