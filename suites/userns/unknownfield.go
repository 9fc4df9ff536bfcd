package userns

import (
	"bytes"
	"context"
	"net/http"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

// inventedField is in many guides and in no version of Kubernetes.
const inventedField = `"namespaceOptions":{"user":{"mode":"Auto"}}`

const unknownField = `unknown field "spec.securityContext.namespaceOptions"`

type submission struct {
	Strict lab.Answer `json:"strict"`
	Warn   lab.Answer `json:"warn"`
	// Pod is what ran after the submission in warn mode, seen from inside.
	Pod probe.Identity `json:"pod"`
}

func submit(ctx context.Context, l *lab.Lab, body []byte) (submission, *lab.Pod) {
	_, strict := l.SubmitPod(ctx, l.Namespace, body,
		metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict, DryRun: []string{metav1.DryRunAll}})
	created, warn := l.SubmitPod(ctx, l.Namespace, body, metav1.CreateOptions{FieldValidation: metav1.FieldValidationWarn})
	seen := submission{Strict: strict.Keeping(unknownField), Warn: warn.Keeping(unknownField)}
	if !warn.Accepted() {
		return seen, nil
	}
	return seen, l.Adopt(created)
}

func (s submission) with(ctx context.Context, p *lab.Pod) submission {
	if p != nil {
		s.Pod = probe.Ask(ctx, p, probe.Identify{})
	}
	return s
}

var unknownFieldIsDropped = claim.Describe(claim.Claim[submission]{
	ID: "userns/unknown-field-is-dropped",
	Statement: "securityContext.namespaceOptions, which guides suggest for user namespaces, does not exist: without " +
		"strict validation it is dropped, and the pod runs unprotected.",
	Method: claim.Method{
		Trial: "A pod with securityContext.namespaceOptions.user.mode: Auto is sent with strict validation, " +
			"and again with the API server's default, warn.",
		Control: "A pod with hostUsers: false is accepted in both modes, and runs in its own user namespace.",
	},
	Remedy: "Write spec.hostUsers: false, and apply manifests with strict field validation (kubectl --validate=strict).",
	Level:  claim.Advisory,
	Hazard: true,
	Needs:  []need.Need{need.UserNamespaces, need.RootPods},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[submission] {
		invented := bytes.Replace(lab.JSON(l.PodSpec()), []byte(`"spec":{`),
			[]byte(`"spec":{"securityContext":{`+inventedField+`},`), 1)
		trial, trialPod := submit(ctx, l, invented)
		control, controlPod := submit(ctx, l, lab.JSON(l.PodSpec(pod.OwnUsers)))
		return claim.Arms[submission]{Trial: trial.with(ctx, trialPod), Control: control.with(ctx, controlPod)}
	},
	Control: And(HaveField("Strict", BeAccepted()), HaveField("Warn", BeAccepted()), HaveField("Pod", BeRemapped())),
	Holds: And(
		HaveField("Strict", BeRefusedWith(http.StatusBadRequest, unknownField)),
		HaveField("Warn", And(BeAccepted(), HaveField("Warnings", ContainElement(ContainSubstring("namespaceOptions"))))),
		HaveField("Pod", And(BeRoot(), Not(BeRemapped()))),
	),
})
