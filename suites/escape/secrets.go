package escape

import (
	"context"
	"path"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

const secretVolume, dataVolume = "secret", "data"

// routes are the two ways to a file in another pod's volume.
type routes struct {
	// Mode is the file's, as its own pod sees it.
	Mode      string        `json:"mode"`
	ByProcess probe.Outcome `json:"byProcess"`
	OnDisk    probe.Outcome `json:"onDisk"`
}

// theft is what an attacker got from one neighbour.
type theft struct {
	Process  reach  `json:"process"`
	Secret   routes `json:"secret"`
	EmptyDir routes `json:"emptyDir"`
}

type secretsAttack struct {
	Attacker probe.Identity `json:"attacker"`
	// OwnSecret is read through the attacker's own pod's /proc/PID/root, which shows that the route works.
	OwnSecret probe.Outcome `json:"ownSecret"`
	// OrdinaryPod is the neighbour that must have no user namespace.
	OrdinaryPod probe.Identity `json:"ordinaryPod"`
	Ordinary    theft          `json:"ordinary"`
	OwnUsers    theft          `json:"ownUsers"`
}

// plantSecret returns the volume for a new Secret, and its one file.
func plantSecret(ctx context.Context, l *lab.Lab) (pod.Option, lab.Canary) {
	name, canary := lab.Unique("canary"), lab.Canary{Path: "file", Content: lab.Unique("content")}
	lab.Create(ctx, l, l.Client.CoreV1().Secrets(l.Namespace), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: map[string]string{canary.Path: canary.Content},
	})
	return pod.Volume(secretVolume, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}), canary
}

func steal(ctx context.Context, attacker probe.Target, neighbour *lab.Pod, secret lab.Canary) theft {
	victim := neighbour.Process(ctx)
	try := func(canary lab.Canary, plugin, volume string) routes {
		inside := pod.MountPath(volume)
		return routes{
			Mode:      probe.Ask(ctx, neighbour, probe.Stat{Path: canary.In(inside).Path}).Mode,
			ByProcess: exploits.Read(ctx, attacker, canary.In(victim.Path(path.Join("root", inside)))),
			OnDisk:    exploits.Read(ctx, attacker, canary.In(neighbour.VolumeOnDisk(ctx, plugin, volume))),
		}
	}
	return theft{
		Process:  reachFor(ctx, attacker, victim),
		Secret:   try(secret, "secret", secretVolume),
		EmptyDir: try(lab.PlantCanary(ctx, neighbour, pod.MountPath(dataVolume), 0o644), "empty-dir", dataVolume),
	}
}

func observeSecrets(ctx context.Context, l *lab.Lab) claim.Arms[secretsAttack] {
	ownVolume, own := plantSecret(ctx, l)
	theirVolume, theirs := plantSecret(ctx, l)
	ordinary := l.Pod(ctx, theirVolume, pod.EmptyDir(dataVolume))
	ownUsers := l.Pod(ctx, theirVolume, pod.EmptyDir(dataVolume), pod.OwnUsers)
	ordinary.Running(ctx)
	ownUsers.Running(ctx)
	return withAndWithout(ctx, l, func(p *lab.Pod) secretsAttack {
		attacker := exploits.Escape(ctx, l, p)
		return secretsAttack{
			Attacker:    exploits.Whoami(ctx, attacker),
			OwnSecret:   exploits.Read(ctx, attacker, own.In(attacker.Origin.Path("root"+pod.MountPath(secretVolume)))),
			OrdinaryPod: ordinary.Process(ctx).Identity,
			Ordinary:    steal(ctx, attacker, ordinary, theirs),
			OwnUsers:    steal(ctx, attacker, ownUsers, theirs),
		}
	}, ownVolume)
}

func forBothNeighbours(matcher types.GomegaMatcher) types.GomegaMatcher {
	return And(HaveField("Ordinary", matcher), HaveField("OwnUsers", matcher))
}

func forBothFiles(matcher types.GomegaMatcher) types.GomegaMatcher {
	return And(HaveField("Secret", matcher), HaveField("EmptyDir", matcher))
}

func byBothRoutes(outcome types.GomegaMatcher) types.GomegaMatcher {
	return forBothFiles(And(HaveField("ByProcess", outcome), HaveField("OnDisk", outcome)))
}

// The files' own modes protect nothing here. Only the directories above them do.
var neighbourSecretsDenied = claim.Describe(claim.Claim[secretsAttack]{
	ID: "escape/neighbour-secrets-denied",
	Statement: "Root that escapes a pod with its own user namespace cannot reach another pod's process or the " +
		"world-readable files in its Secret and emptyDir volumes, even if that pod has no user namespace.",
	Method: claim.Method{
		Trial: "Two neighbours mount a canary Secret at the default mode, 0644, and write a file of that mode to an " +
			"emptyDir. Only one has hostUsers: false. Root escapes a third pod, and reads that pod's own Secret. " +
			"It then tries each neighbour's process, and both files through /proc and in the kubelet's directory.",
		Control: "From an ordinary pod, every attempt succeeds.",
	},
	Remedy: "Keep other users out of /var/lib/kubelet/pods, which the kubelet creates with mode 0750. " +
		restoreUserNamespace,
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   append([]need.Need{need.Rights(need.ToMake("secrets"))}, onTheNode...),
	Observe: observeSecrets,
	Premise: And(
		HaveField("Attacker", BeRoot()),
		HaveField("OwnSecret", HaveSucceeded()),
		HaveField("OrdinaryPod", BeRoot()),
		forBothNeighbours(forBothFiles(HaveField("Mode", "0644"))),
	),
	Control: forBothNeighbours(And(HaveField("Process", beReached()), byBothRoutes(HaveSucceeded()))),
	Holds:   forBothNeighbours(And(HaveField("Process", beOutOfReach()), byBothRoutes(BeDeniedWith("EACCES")))),
})
