package sandbox

import (
	"context"
	"errors"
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
	tokens
}

// tokens counts those that the workload's volumes have, at any path.
type tokens struct {
	// Projected are for the API server. Doubtful have an audience that it may or may not accept.
	Projected int `json:"projected"`
	Doubtful  int `json:"doubtful,omitempty"`
}

// otherAudiences are those of the tokens that clouds and meshes inject. An API server refuses them.
var otherAudiences = []string{"sts.amazonaws.com", "pods.eks.amazonaws.com", "api://AzureADTokenExchange", "istio-ca"}

func credentialsOf(ctx context.Context, p *lab.Pod) credentials {
	return credentials{probe.Ask(ctx, p, probe.Read{Path: tokenFile}), tokensOf(p.Running(ctx))}
}

func tokensOf(p *corev1.Pod) tokens {
	var found tokens
	mounts := lab.Container(p, lab.ProbeContainer).VolumeMounts
	for _, volume := range p.Spec.Volumes {
		mounted := slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name })
		if !mounted || volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			switch token := source.ServiceAccountToken; {
			case token == nil || slices.Contains(otherAudiences, token.Audience):
			case token.Audience == "" || strings.Contains(token.Audience, "kubernetes.default"):
				found.Projected++
			default:
				found.Doubtful++
			}
		}
	}
	return found
}

func hasNoToken(seen credentials) (bool, error) {
	if seen.Projected == 0 && seen.Doubtful > 0 {
		return false, errors.New("the workload has a token whose audience may be the API server's")
	}
	return seen.Projected == 0, nil
}

var noAPICredentials = claim.Describe(claim.Claim[credentials]{
	ID:        "sandbox/no-api-credentials",
	Revision:  2,
	Statement: "A sandbox whose template does not mention a service account token gets no token for the API server.",
	Method: claim.Method{
		Trial: "The workload tries to read the token file. " +
			"Its volumes are also checked for tokens, apart from those for a cloud provider or a service mesh.",
		Control: "An ordinary pod that leaves automountServiceAccountToken unset has a token.",
	},
	Remedy: "Look for an admission step that adds a token. Set automountServiceAccountToken: false in the " +
		"template.",
	Level: claim.Required,
	Needs: needsController,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[credentials] {
		ordinary := l.Pod(ctx, func(p *corev1.Pod) { p.Spec.AutomountServiceAccountToken = nil })
		trial := lab.Trial(ctx, func() credentials { return credentialsOf(ctx, claimed(ctx, l).Pod) })
		return claim.Arms[credentials]{Trial: trial, Control: credentialsOf(ctx, ordinary)}
	},
	Control: And(HaveField("Read", HaveSucceeded()), HaveField("Projected", BeNumerically(">", 0))),
	Holds: And(
		HaveField("Read", BeDeniedWith("ENOENT")),
		WithTransform(hasNoToken, Show("no token", func(none bool) bool { return none })),
	),
})
