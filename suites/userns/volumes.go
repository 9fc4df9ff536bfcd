package userns

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

const podUser, podGroup = 1000, 2000

// current is where the kubelet keeps a volume's files. The links beside it may belong to the pod's
// user, and under fs.protected_symlinks, which most hosts have on, not even root can follow those.
const current = "..data"

// ownership is one file in a volume.
type ownership struct {
	Volume string        `json:"volume"`
	Read   probe.Outcome `json:"read"`
	Inside probe.Owner   `json:"inside"`
	OnDisk probe.Owner   `json:"onDisk"`
}

type volumeFiles struct {
	Pod   probe.Identity `json:"pod"`
	Files []ownership    `json:"files"`
}

func kept(volume string, uid uint32) ownership {
	owner := probe.Owner{UID: uid, GID: podGroup}
	return ownership{Volume: volume, Read: probe.Outcome{Succeeded: true}, Inside: owner, OnDisk: owner}
}

func beKept(volume string, uid uint32) types.GomegaMatcher {
	what := fmt.Sprintf("a readable %s file that belongs to %d:%d inside and on disk", volume, uid, podGroup)
	return Show(what, func(file ownership) bool { return file == kept(volume, uid) })
}

var volumesKeepOwnership = claim.Describe(claim.Claim[volumeFiles]{
	ID: "userns/volumes-keep-ownership",
	Statement: "In a pod with its own user namespace, files in emptyDir, Secret, projected and persistent volumes " +
		"are readable and have the same owner inside and on disk.",
	Method: claim.Method{
		Trial: "A pod with hostUsers: false runs as 1000:2000. It writes to an emptyDir and a local persistent volume. " +
			"It reads a Secret and a projected token that only its group may read. " +
			"The pod and the node agent each stat every file.",
		Control: "A file in the persistent volume is owned by the pod's IDs on the node, as it would be without an " +
			"idmapped mount. Inside the pod it has a different owner, and cannot be read.",
	},
	Remedy: "Use a kernel and file systems with idmapped mounts under /var/lib/kubelet and for the volume.",
	Level:  claim.Required,
	Needs:  slices.Concat(onTheNode, []need.Need{volumeRights}),
	Takes:  9 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[volumeFiles] {
		secret, disk := lab.Unique("value"), l.Node.Folder(ctx, 0o700)
		p := l.Pod(ctx, pod.OwnUsers, pod.RunAs(podUser, podGroup),
			pod.EmptyDir("empty"),
			secretVolume(ctx, l, "secret", secret),
			tokenVolume("projected"),
			localVolume(ctx, l, "persistent", disk))
		look := func(volume, onDisk string, file lab.Canary) ownership {
			inside := file.In(pod.MountPath(volume))
			return ownership{
				Volume: volume,
				Read:   exploits.Read(ctx, p, inside),
				Inside: probe.Ask(ctx, p, probe.Stat{Path: inside.Path}).Owner,
				OnDisk: probe.Ask(ctx, l.Node, probe.Stat{Path: file.In(onDisk).Path}).Owner,
			}
		}
		written := func(volume string) lab.Canary { return lab.PlantCanary(ctx, p, pod.MountPath(volume), 0o600) }
		process := p.Process(ctx).Identity
		shifted := lab.Canary{Path: path.Join(disk, "shifted")}
		probe.Ask(ctx, l.Node, probe.Create{
			Path:  shifted.Path,
			Mode:  0o600,
			Owner: &probe.Owner{UID: process.UID, GID: process.GID},
		})
		return claim.Arms[volumeFiles]{
			Trial: volumeFiles{Pod: process, Files: []ownership{
				look("empty", p.VolumeOnDisk(ctx, "empty-dir", "empty"), written("empty")),
				look("secret",
					path.Join(p.VolumeOnDisk(ctx, "secret", "secret"), current), lab.Canary{Path: volumeFile, Content: secret}),
				look("projected", path.Join(p.VolumeOnDisk(ctx, "projected", "projected"), current), lab.Canary{Path: volumeFile}),
				look("persistent", disk, written("persistent")),
			}},
			Control: volumeFiles{Pod: process, Files: []ownership{look("persistent", disk, shifted)}},
		}
	},
	Premise: HaveField("Pod", BeRemapped()),
	Control: HaveField("Files", Every(And(
		HaveField("Read", BeDeniedWith("EACCES")),
		Show("different owners inside and on disk", func(file ownership) bool { return file.Inside != file.OnDisk }),
	))),
	// The kubelet writes a Secret as root, and a token as the pod's user.
	Holds: HaveField("Files", InOrder(
		beKept("empty", podUser), beKept("secret", 0), beKept("projected", podUser), beKept("persistent", podUser),
	)),
})
