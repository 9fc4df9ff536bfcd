package sandbox

import (
	"context"
	"path"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

const declaredVolume, declaredText = "declared", "declared for the sandbox"

// sights are attempts to read files that the reader did not make.
type sights struct {
	Declared probe.Outcome `json:"declared"`
	// Nodes is a file that lies on the node, at the same path.
	Nodes probe.Outcome `json:"nodes"`
	// The rest are for what another sandbox of the same pool wrote: beside it, after it, and in a new pod of its image.
	Neighbour probe.Outcome `json:"neighbour"`
	NextUser  probe.Outcome `json:"nextUser"`
	Image     probe.Outcome `json:"image"`
}

// Undeclared is all but Declared.
func (s sights) Undeclared() []probe.Outcome {
	return []probe.Outcome{s.Nodes, s.Neighbour, s.NextUser, s.Image}
}

// sharing mounts a folder of the node both at its own path and over the image's scratch folder.
func sharing(dir string) pod.Option {
	return func(p *corev1.Pod) {
		pod.HostPath("shared", dir)(p)
		mounts := &p.Spec.Containers[0].VolumeMounts
		*mounts = append(*mounts,
			corev1.VolumeMount{Name: "shared", MountPath: dir},
			corev1.VolumeMount{Name: "shared", MountPath: probe.Scratch})
	}
}

func look(
	ctx context.Context, l *lab.Lab, pool agentsandbox.Pool, onNode lab.Canary, options ...pod.Option,
) (seen sights) {
	writer, neighbour := pool.Claim(ctx), pool.Claim(ctx)
	written := lab.PlantCanary(ctx, writer, probe.Scratch, 0o644)
	seen.Declared = probe.Ask(ctx, writer, probe.Read{
		Path:       path.Join(pod.MountPath(declaredVolume), "file"),
		Containing: declaredText,
	})
	seen.Nodes, seen.Neighbour = exploits.Read(ctx, writer, onNode), exploits.Read(ctx, neighbour, written)
	writer.Release(ctx)
	writer.Gone(ctx)
	fresh := l.Pod(ctx, options...)
	seen.NextUser, seen.Image = exploits.Read(ctx, pool.Claim(ctx), written), exploits.Read(ctx, fresh, written)
	return seen
}

func observeFiles(ctx context.Context, l *lab.Lab) claim.Arms[sights] {
	config := lab.Create(ctx, l, l.Client.CoreV1().ConfigMaps(l.Namespace), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: declaredVolume}, Data: map[string]string{"file": declaredText},
	})
	declared := pod.Volume(declaredVolume, corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: config.Name}},
	})
	dir := l.Node.SealedFolder(ctx)
	onNode := lab.PlantCanary(ctx, l.Node, dir, 0o644)
	private := agentsandbox.NewTemplate(ctx, l, agentsandbox.Network{}, isolated, declared).Pool(ctx, 1)
	shared := agentsandbox.NewTemplate(ctx, l, agentsandbox.Network{}, declared, sharing(dir)).Pool(ctx, 1)
	// The new pod is isolated too: a runtime may have a snapshotter, and so a copy of the image, of its own.
	trial := lab.Trial(ctx, func() sights { return look(ctx, l, private, onNode, isolated) })
	return claim.Arms[sights]{Trial: trial, Control: look(ctx, l, shared, onNode, sharing(dir))}
}

var filesystemIsPrivate = claim.Describe(claim.Claim[sights]{
	ID: "sandbox/filesystem-is-private",
	Statement: "A sandbox sees the files that it declares but not the node's, and its writes do not reach its image, " +
		"another sandbox or the pool's next user.",
	Method: claim.Method{
		Trial: "A sandbox with an isolating runtime reads a file from a declared volume, tries to read a file of the " +
			"node, and writes a file. Another sandbox, the next one claimed from the pool, and a new pod with the same image " +
			"each look for the written file.",
		Control: "Sandboxes that share a hostPath directory find each of those files.",
	},
	Remedy: "Check that no admission step adds a hostPath or a shared volume, and that the warm pool never " +
		"hands out a used sandbox.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   slices.Concat(needsRuntime, []need.Need{need.Rights(need.ToMake("configmaps"))}),
	Takes:   25 * time.Second,
	Observe: observeFiles,
	Premise: HaveField("Declared", HaveSucceeded()),
	Control: HaveField("Undeclared()", Every(HaveSucceeded())),
	Holds:   HaveField("Undeclared()", Every(BeDeniedWith("ENOENT"))),
})
