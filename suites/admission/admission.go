// Package admission holds the claims about MutatingAdmissionPolicy. The policies
// that they use are in the policies folder, the right forms and the mistakes alike.
package admission

import (
	"context"
	"embed"
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/protocol/mutator"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

//go:embed policies
var policies embed.FS

var (
	needsPolicies = []need.Need{need.MutatingPolicies}
	// The API server lets only those who may read a parameter write a policy that does.
	parameterRights = need.Rights(need.To("create get list delete", "serviceaccounts"))
)

const (
	// markLabel is what a policy sets to show that it has acted.
	markLabel = "example.com/mark"
	// teamLabel is what policies/mark.yaml copies.
	teamLabel = "haruspex.dev/team"

	lookForRivals = "Look for another policy or webhook that changes the same fields."
)

// What the API server says when it refuses a pod or a policy. Evidence keeps no other words of a refusal.
const (
	noSuchKey       = "no such key: " + teamLabel
	noParameter     = "no params found"
	noList          = `missing path: "/spec/initContainers/-"`
	notAnObject     = "cannot unmarshal array into Go struct field Mutation.spec.mutations.jsonPatch"
	overLimit       = "must be less than or equal to memory limit"
	containersFixed = "may not add or remove containers"
)

func recordable(answer lab.Answer) lab.Answer {
	return answer.Keeping(noSuchKey, noParameter, noList, notAnObject, overLimit, containersFixed)
}

func source(name string) []byte {
	text, err := policies.ReadFile("policies/" + name + ".yaml")
	lab.Check(err, "reading a policy")
	encoded, err := yaml.YAMLToJSON(text)
	lab.Check(err, "reading the policy "+name)
	return encoded
}

func load(name string) *policy.Policy {
	var p policy.Policy
	lab.Check(yaml.UnmarshalStrict(source(name), &p), "decoding the policy "+name)
	return &p
}

// under returns a new namespace in which these policies will apply, after policy.Settle.
func under(ctx context.Context, l *lab.Lab, applied ...*policy.Policy) string {
	namespace := l.NewNamespace(ctx, nil)
	for _, p := range applied {
		policy.Bind(ctx, l, policy.Create(ctx, l, p), policy.InNamespace(namespace), nil)
	}
	return namespace
}

// compare waits for the policies, and then makes the same observation in two namespaces.
func compare[E any](
	ctx context.Context, l *lab.Lab, trial, control string, observe func(namespace string) E,
) claim.Arms[E] {
	policy.Settle(ctx, l)
	return claim.Arms[E]{Trial: lab.Trial(ctx, func() E { return observe(trial) }), Control: observe(control)}
}

// admitted is what our policies made of a pod. It has nothing that the cluster's own admission steps added.
type admitted struct {
	Answer lab.Answer `json:"answer"`
	Mark   string     `json:"mark,omitempty"`
	// Sidecars are the names of our init containers.
	Sidecars []string `json:"sidecars,omitempty"`
	// Env is our variables in the probe's container, as NAME=value.
	Env []string `json:"env,omitempty"`
}

func summarise(result *corev1.Pod, answer lab.Answer) admitted {
	summary := admitted{Answer: recordable(answer), Mark: result.Labels[markLabel]}
	for _, container := range result.Spec.InitContainers {
		if strings.HasPrefix(container.Name, mutator.SidecarName) {
			summary.Sidecars = append(summary.Sidecars, container.Name)
		}
	}
	for _, variable := range probeOf(result).Env {
		if variable.Name == ownVariable.Name || variable.Name == mergedVariable {
			summary.Env = append(summary.Env, variable.Name+"="+variable.Value)
		}
	}
	return summary
}

func probeOf(p *corev1.Pod) corev1.Container { return lab.Container(p, lab.ProbeContainer) }

// admit sends a pod with no environment as a dry run.
func admit(ctx context.Context, l *lab.Lab, namespace string, options ...pod.Option) admitted {
	return summarise(l.DryRun(ctx, l.PodSpec(append([]pod.Option{pod.InNamespace(namespace), withEnv()}, options...)...)))
}

func withEnv(variables ...corev1.EnvVar) pod.Option {
	return func(p *corev1.Pod) { p.Spec.Containers[0].Env = variables }
}

func beMarked(mark string) types.GomegaMatcher {
	return Show(fmt.Sprintf("a pod with the label %s=%s", markLabel, mark), func(seen admitted) bool {
		return seen.Answer.Accepted() && seen.Mark == mark
	})
}

func beUnmarked() types.GomegaMatcher {
	return Show("a pod with no label "+markLabel, func(seen admitted) bool {
		return seen.Answer.Accepted() && seen.Mark == ""
	})
}

func haveSidecars(names ...string) types.GomegaMatcher {
	return Show(fmt.Sprintf("a pod with the sidecars %q", names), func(seen admitted) bool {
		return seen.Answer.Accepted() && slices.Equal(seen.Sidecars, names)
	})
}

func haveOurSidecar() types.GomegaMatcher { return haveSidecars(mutator.SidecarName) }

func beDeniedFor(cause string) types.GomegaMatcher {
	return HaveField("Answer", BeRefusedWith(http.StatusForbidden, cause))
}
