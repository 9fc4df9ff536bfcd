// Package selinux holds the claims about how volumes get their SELinux labels. docs/selinux.md gives the method.
package selinux

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/volumelabel"
)

// level returns one that no lower index has.
// A label's categories are listed in order, and neighbours would print as a range.
func level(index int) string { return fmt.Sprintf("s0:c%d,c%d", 100+index, 900) }

func hasLevel(label, level string) bool { return level != "" && strings.HasSuffix(label, ":"+level) }

func securityOf(p *corev1.Pod) *corev1.PodSecurityContext {
	p.Spec.SecurityContext = cmp.Or(p.Spec.SecurityContext, &corev1.PodSecurityContext{})
	return p.Spec.SecurityContext
}

func at(level string) pod.Option {
	return func(p *corev1.Pod) { securityOf(p).SELinuxOptions = &corev1.SELinuxOptions{Level: level} }
}

func changingBy(policy corev1.PodSELinuxChangePolicy) pod.Option {
	return func(p *corev1.Pod) { securityOf(p).SELinuxChangePolicy = &policy }
}

var recursively = changingBy(corev1.SELinuxChangePolicyRecursive)

// selinuxOn asks a pod, because a kernel with SELinux is not enough: the runtime must label containers too.
var selinuxOn = need.Need{
	Name:    "selinux",
	PerNode: true,
	Check: func(ctx context.Context, cluster need.Cluster) (*need.Missing, error) {
		if hasLevel(probe.Ask(ctx, cluster.Start(ctx, at(level(0))), volumelabel.ReadLabels{}).Process, level(0)) {
			return nil, nil
		}
		return &need.Missing{
			Finding: "SELinux is off on the node " + cluster.Node.Name +
				", or in its runtime: a pod did not get the level that it asked for",
			Supply:        "use a node with SELinux on, and enable_selinux in containerd",
			NotApplicable: true,
		}, nil
	},
}

var needsVolumes = []need.Need{selinuxOn, mountingDriver, need.RootPods}
