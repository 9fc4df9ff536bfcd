package selinux

import (
	"context"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

// answers are the API server's to three words.
type answers struct {
	// MountGate is the state of the SELinuxMount gate, which MountOption takes.
	MountGate   bool       `json:"mountGate"`
	Recursive   lab.Answer `json:"recursive"`
	MountOption lab.Answer `json:"mountOption"`
	Misspelt    lab.Answer `json:"misspelt"`
}

const unsupported = "Unsupported value"

func isUnsupported(a lab.Answer) bool {
	return a.Status == http.StatusUnprocessableEntity &&
		slices.Equal(a.Fields, []string{"spec.securityContext.seLinuxChangePolicy"}) &&
		strings.Contains(a.Message, unsupported)
}

var changePolicyIsValidated = claim.Describe(claim.Claim[answers]{
	ID:       "selinux/change-policy-is-validated",
	Revision: 2,
	Statement: "seLinuxChangePolicy accepts Recursive, accepts MountOption only if the SELinuxMount gate is on, and " +
		"rejects a misspelt value.",
	Method: claim.Method{
		Trial: "Pods with Recursive, MountOption and a misspelt value are sent as dry runs. " +
			"The gate is read from the API server's metrics.",
		Control: "The same values are all accepted in an annotation.",
	},
	Remedy: "Look for a policy or webhook that changes or rejects seLinuxChangePolicy. Check that all API " +
		"servers have the same SELinuxMount gate.",
	Level: claim.Required,
	Needs: []need.Need{need.Rights(need.ToReadMetrics)},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[answers] {
		gate := lab.Scrape(ctx, l.Client).Sum("kubernetes_feature_enabled", "name", "SELinuxMount") == 1
		try := func(with func(corev1.PodSELinuxChangePolicy) pod.Option) answers {
			send := func(word corev1.PodSELinuxChangePolicy) lab.Answer {
				_, answer := l.DryRun(ctx, l.PodSpec(with(word)))
				return answer.Keeping(unsupported)
			}
			return answers{
				gate,
				send(corev1.SELinuxChangePolicyRecursive),
				send(corev1.SELinuxChangePolicyMountOption),
				send("recursive"),
			}
		}
		return claim.Arms[answers]{Trial: try(changingBy), Control: try(func(word corev1.PodSELinuxChangePolicy) pod.Option {
			return func(p *corev1.Pod) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, "haruspex.dev/word", string(word)) }
		})}
	},
	Control: And(
		HaveField("Recursive", BeAccepted()),
		HaveField("MountOption", BeAccepted()),
		HaveField("Misspelt", BeAccepted()),
	),
	Holds: And(
		HaveField("Recursive", BeAccepted()),
		HaveField("Misspelt", Show("the value to be rejected", isUnsupported)),
		Show("MountOption to follow its gate", func(a answers) bool {
			return a.MountGate && a.MountOption.Accepted() || !a.MountGate && isUnsupported(a.MountOption)
		}),
	),
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "change-policy-dropped",
	Description: "An admission policy silently removes seLinuxChangePolicy from every pod.",
	Apply: policy.Rewriting("pods",
		`has(object.spec.securityContext) && has(object.spec.securityContext.seLinuxChangePolicy)
		? [JSONPatch{op: "remove", path: "/spec/securityContext/seLinuxChangePolicy"}] : []`),
	Refutes: []string{changePolicyIsValidated.ID},
})
