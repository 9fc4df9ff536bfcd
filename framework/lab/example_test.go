package lab_test

import (
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

// Nothing here checks an error or cleans up: the lab does both.
func ExampleCreate() {
	_ = claim.Claim[probe.Outcome]{
		Statement: "Only root can read a Secret that is mounted with mode 0400.",
		Needs:     []need.Need{need.RootPods, need.Rights(need.ToMake("secrets"))},
		Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[probe.Outcome] {
			secret := lab.Create(ctx, l, l.Client.CoreV1().Secrets(l.Namespace), &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Name: lab.Unique("canary")},
				StringData: map[string]string{"key": "canary"},
			})
			mounted := pod.Volume("secret", corev1.VolumeSource{
				Secret: &corev1.SecretVolumeSource{SecretName: secret.Name, DefaultMode: new(int32(0o400))},
			})
			// Both are created before either is asked, so that they start together.
			trial, control := l.Pod(ctx, mounted, pod.Restricted), l.Pod(ctx, mounted)
			read := probe.Read{Path: pod.MountPath("secret") + "/key", Containing: "canary"}
			return claim.Arms[probe.Outcome]{
				Trial:   lab.Trial(ctx, func() probe.Outcome { return probe.Ask(ctx, trial, read) }),
				Control: probe.Ask(ctx, control, read),
			}
		},
		Control: match.HaveSucceeded(),
		Holds:   match.BeDeniedWith("EACCES"),
	}
}

// A claim about admission needs no running pod.
func ExampleLab_DryRun() {
	const rule = "allowPrivilegeEscalation"
	_ = claim.Claim[lab.Answer]{
		Statement: "A privileged container cannot say that it forbids privilege escalation.",
		Needs:     []need.Need{need.PrivilegedPods},
		Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[lab.Answer] {
			submit := func(allow bool) lab.Answer {
				_, answer := l.DryRun(ctx, l.PodSpec(pod.Privileged, pod.AllowPrivilegeEscalation(allow)))
				return answer.Keeping(rule) // the rest of a refusal may quote a secret
			}
			return claim.Arms[lab.Answer]{Trial: submit(false), Control: submit(true)}
		},
		Control: match.BeAccepted(),
		Holds:   match.BeRefusedWith(http.StatusUnprocessableEntity, rule),
	}
}

// If the Widget never gets ready, the claim is inconclusive. Use Within where "never" is the finding.
func ExampleAwait() {
	type status struct{ Ready bool } // only the fields that are wanted

	_ = func(ctx context.Context, l *lab.Lab) {
		widget := l.CreateYAML(ctx, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: small}}")
		lab.Await(ctx, "the widget to be ready", func(ctx context.Context) (bool, error) {
			return lab.StatusOf[status](ctx, widget).Ready, nil
		})
	}
}
