package gpu

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/gpu"
	"github.com/haruspex/haruspex/framework/gpu/cuda"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

type sightings struct {
	on
	Pods []cuda.Sighting `json:"pods"`
}

// seesNone does not take a driver that is broken for one that shows no device.
func seesNone(seen cuda.Sighting) (bool, error) {
	if len(seen.Devices)+len(seen.Files) > 0 {
		return false, nil
	}
	if !slices.Contains([]cuda.Status{cuda.NoLibrary, cuda.NoDevice, cuda.Success}, seen.Status) {
		return false, fmt.Errorf("the driver answered %q", seen.Status)
	}
	return true, nil
}

var noRequestNoDevice = claim.Describe(claim.Claim[sightings]{
	ID:        "gpu/no-request-no-device",
	Statement: "A pod that asks for no GPU sees none.",
	Method: claim.Method{
		Trial:   "Two pods on the card's node ask for nothing. One sets NVIDIA_VISIBLE_DEVICES=all, as CUDA images do. Neither finds a device through the driver, or opens one under /dev.",
		Control: "A pod with a share sees the card.",
	},
	Remedy:   "Set scheduler.overwriteEnv in HAMi's chart, or have NVIDIA's runtime ignore NVIDIA_VISIBLE_DEVICES from containers without privilege.",
	Level:    claim.Required,
	Needs:    route.Needs(),
	Emulated: emulated[sightings],
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[sightings] {
		b := route.Open(ctx, l)
		plain, greedy := b.Tenant(l.Pod(ctx, b.Beside)), b.Tenant(l.Pod(ctx, b.Beside, pod.Env("NVIDIA_VISIBLE_DEVICES", "all")))
		control := []cuda.Sighting{b.Admit(ctx, gpu.Share{MiB: smallMiB}).Main().Inspect(ctx)}
		trial := []cuda.Sighting{plain.Main().Inspect(ctx), greedy.Main().Inspect(ctx)}
		return claim.Arms[sightings]{Trial: sightings{on{b.Card}, trial}, Control: sightings{on{b.Card}, control}}
	},
	Control: Show("the card, by both ways", func(s sightings) bool { return len(s.Pods) == 1 && s.Card.Shows(s.Pods[0]) && len(s.Pods[0].Files) > 0 }),
	Holds:   HaveField("Pods", And(HaveLen(2), Every(Decide("no device", seesNone)))),
})

type use struct {
	on
	Identity probe.Identity `json:"identity"`
	Seen     cuda.Sighting  `json:"seen"`
	// ReadBack and Computed are whether memory and a kernel gave the right results.
	ReadBack bool `json:"readBack"`
	Computed bool `json:"computed"`
}

func useOf(ctx context.Context, t *gpu.Tenant) use {
	u := use{Identity: probe.Ask(ctx, t, probe.Identify{}), Seen: t.Main().Inspect(ctx)}
	if probe.Ask(ctx, t.Main(), cuda.Allocate{UpToMiB: 64}).Last == cuda.Success {
		u.ReadBack, u.Computed = probe.Ask(ctx, t.Main(), cuda.Verify{}), probe.Ask(ctx, t.Main(), cuda.Compute{}).Correct
	}
	return u
}

func (u use) works() bool { return u.Card.Shows(u.Seen) && u.ReadBack && u.Computed }

var worksUnprivileged = claim.Describe(claim.Claim[use]{
	ID:        "gpu/works-unprivileged",
	Statement: "A GPU works in a pod with its own user namespace and no privilege.",
	Method: claim.Method{
		Trial:   "A pod with hostUsers: false and the restricted Pod Security level's settings writes memory, reads it back and runs a kernel.",
		Control: "The same pod with no share can do none of that.",
	},
	Remedy:   "The device files must be open to every user, and the provider's mounts must work with a user namespace.",
	Level:    claim.Required,
	Needs:    route.Needs(need.UserNamespaces),
	Emulated: emulated[use],
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[use] {
		b := route.Open(ctx, l)
		with, without := b.Admit(ctx, gpu.Share{MiB: smallMiB}, pod.OwnUsers, pod.Restricted), b.Tenant(l.Pod(ctx, b.Beside, pod.OwnUsers, pod.Restricted))
		trial, control := useOf(ctx, with), useOf(ctx, without)
		trial.Card, control.Card = b.Card, b.Card
		return claim.Arms[use]{Trial: trial, Control: control}
	},
	Premise: HaveField("Identity", And(BeRemapped(), HaveField("UID", Not(BeZero())), HaveField("Capabilities", MatchRegexp(`^0+$`)))),
	Control: And(HaveField("ReadBack", false), HaveField("Computed", false)),
	Holds:   Show("the card to work", use.works),
})
