package checkuserns

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/run/runner"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Experiment returns the check in the form that the runner takes. It prints each workload's findings to display.
func (c *Check) Experiment(display *progress.Display) runner.Experiment {
	return func(ctx context.Context, draft *runner.Draft, site *provision.Site, run session.Session) error {
		asked := cmp.Or(c.source, &run)
		client, err := asked.Client()
		if err != nil {
			return err
		}
		a, started := asker{c, client, asked.Foreign != nil}, time.Now()
		task := display.Start(fmt.Sprintf("ask about %d workloads", len(c.workloads)))
		surveys, refused := a.surveyAll(ctx, c.workloads), a.survey(ctx, c.plantedForServer(run))
		if task.End(); ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for i, s := range surveys {
			printSurvey(draft.Printer(), s, c.workloads[i])
		}
		read := survey{Workload: "a planted pod", Findings: c.inspect("", c.plantedForReading())}
		for i, control := range []survey{refused, read, read} {
			draft.Record(c.Claims()[i], worker.Observed(surveys, []survey{control}), started)
		}
		if c.Run {
			c.start(ctx, draft, site, run, surveys, display)
		}
		return nil
	}
}

const plantedDevice = "spec.containers[0].volumeDevices"

// plantedForServer goes where the first workload does.
// Unlike a host namespace, its device passes every Pod Security level.
func (c *Check) plantedForServer(run session.Session) workload {
	object := &unstructured.Unstructured{}
	object.SetKind("Pod")
	object.SetName("planted")
	object.SetNamespace(c.workloads[0].GetNamespace())
	run.Foreign = &session.Foreign{Admission: session.Admission{RefusesRoot: "perhaps", WantsLimits: "perhaps"}}
	spec := run.ProbePod("").Spec
	spec.Containers[0].Image = c.workloads[0].pod.Spec.Containers[0].Image // one that the cluster's policies allow
	spec.Containers[0].VolumeDevices = []corev1.VolumeDevice{{Name: "disk", DevicePath: "/dev/planted"}}
	spec.Volumes = []corev1.Volume{{Name: "disk", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "haruspex-planted"},
	}}}
	return workload{manifest.Object{Unstructured: object, Source: "the control"}, corev1.PodTemplateSpec{Spec: spec}}
}

// plantedForReading is never sent.
func (c *Check) plantedForReading() *corev1.PodSpec {
	return &session.Session{}.ProbePod("", pod.RunAs(c.IDs, 0), pod.HostPath("node", "/planted"),
		pod.Volume("share", corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{}})).Spec
}

func printSurvey(display runner.Printer, s survey, w workload) {
	color, label := progress.Green, "fits"
	switch {
	case s.has(forbids) || s.has(breaks):
		color, label = progress.Red, "blocked"
	case s.NotJudged != "":
		color, label = progress.Yellow, "not judged"
	case len(s.Findings) > 0:
		color, label = progress.Yellow, "review"
	}
	display.Labelled(color, label, plaintext.Line(s.Workload))
	field := func(name, text string) { display.Printf("  %-10s %s", name, plaintext.Line(text)) }
	if s.NotJudged != "" {
		field("because", s.NotJudged)
	}
	for _, f := range s.Findings {
		field(string(f.Effect), f.Field+": "+f.Why)
	}
	if own := w.pod.Spec.HostUsers; own != nil && !*own {
		field("patch", "none: it has hostUsers: false")
	} else if s.Admitted && !s.has(breaks) {
		field("patch", w.patch())
	}
}
