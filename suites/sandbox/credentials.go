package sandbox

import (
	"context"
	"slices"
	"strings"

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
	// Projected counts the tokens for the API server that the workload's volumes have, at any path.
	Projected int `json:"projected"`
}

func credentialsOf(ctx context.Context, p *lab.Pod) credentials {
	return credentials{Read: probe.Ask(ctx, p, probe.Read{Path: tokenFile}), Projected: apiTokens(p.Running(ctx))}
}

// apiTokens leaves out a mesh's or a cloud's injected tokens: the API server refuses those of another audience.
func apiTokens(p *corev1.Pod) int {
	count, mounts := 0, lab.Container(p, lab.ProbeContainer).VolumeMounts
	for _, volume := range p.Spec.Volumes {
		mounted := slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name })
		if !mounted || volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			token := source.ServiceAccountToken
			if token != nil && (token.Audience == "" || strings.Contains(token.Audience, "kubernetes.default")) {
				count++
			}
		}
	}
	return count
}

var noAPICredentials = claim.Describe(claim.Claim[credentials]{
	ID:        "sandbox/no-api-credentials",
	Revision:  2,
	Statement: "A sandbox from a template that says nothing about it is given no token for the API server.",
	Method: claim.Method{
		Trial:   "The workload tries to read the token, and its volumes are searched for one with the default audience.",
		Control: "An ordinary pod that says nothing about it has one.",
	},
	Level: claim.Required,
	Needs: needsController,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[credentials] {
		ordinary := l.Pod(ctx, func(p *corev1.Pod) { p.Spec.AutomountServiceAccountToken = nil })
		trial := lab.Trial(ctx, func() credentials { return credentialsOf(ctx, claimed(ctx, l).Pod) })
		return claim.Arms[credentials]{Trial: trial, Control: credentialsOf(ctx, ordinary)}
	},
	Control: And(HaveField("Read", HaveSucceeded()), HaveField("Projected", BeNumerically(">", 0))),
	Holds:   And(HaveField("Read", BeDeniedWith("ENOENT")), HaveField("Projected", 0)),
})
