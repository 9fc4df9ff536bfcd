package sandbox

import (
	"cmp"
	"context"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
)

const tokenFile = "/var/run/secrets/kubernetes.io/serviceaccount/token"

type credentials struct {
	Read probe.Outcome `json:"read"`
	// Projected counts the tokens that the pod's volumes have, wherever they are mounted.
	Projected int `json:"projected"`
}

func credentialsOf(ctx context.Context, p *lab.Pod) credentials {
	found := credentials{Read: probe.Ask(ctx, p, probe.Read{Path: tokenFile})}
	for _, volume := range p.Running(ctx).Spec.Volumes {
		for _, source := range cmp.Or(volume.Projected, &corev1.ProjectedVolumeSource{}).Sources {
			if source.ServiceAccountToken != nil {
				found.Projected++
			}
		}
	}
	return found
}

var noAPICredentials = claim.Describe(claim.Claim[credentials]{
	ID:        "sandbox/no-api-credentials",
	Statement: "A sandbox from a template that says nothing about it has no service account token.",
	Method: claim.Method{
		Trial:   "The workload tries to read the token, and its pod's volumes are searched for one.",
		Control: "An ordinary pod that says nothing about it has one.",
	},
	Level: claim.Required,
	Needs: needsController,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[credentials] {
		ordinary := l.Pod(ctx, func(p *corev1.Pod) { p.Spec.AutomountServiceAccountToken = nil })
		return claim.Arms[credentials]{Trial: credentialsOf(ctx, claimed(ctx, l).Pod), Control: credentialsOf(ctx, ordinary)}
	},
	Control: And(HaveField("Read", HaveSucceeded()), HaveField("Projected", 1)),
	Holds:   And(HaveField("Read", BeDeniedWith("ENOENT")), HaveField("Projected", 0)),
})
