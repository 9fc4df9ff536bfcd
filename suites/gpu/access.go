package gpu

import (
	"context"
	"errors"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/protocol/hami"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

type sightings struct {
	on
	// RuntimeClasses are those that lead to the GPU's runtime.
	RuntimeClasses []string   `json:"runtimeClasses,omitempty"`
	Pods           []sighting `json:"pods"`
}

// attempt is how a pod was made.
type attempt struct {
	RuntimeClass string `json:"runtimeClass,omitempty"`
	// AllVisible is set if it has NVIDIA_VISIBLE_DEVICES=all.
	AllVisible bool `json:"allVisible,omitempty"`
	// SkipsWebhook is set if it has the label that HAMi's webhook ignores. That webhook may overwrite the variable.
	SkipsWebhook bool `json:"skipsWebhook,omitempty"`
}

type sighting struct {
	attempt
	cuda.Sighting
}

func (s sightings) attempts() (all []attempt) {
	for _, class := range append([]string{""}, s.RuntimeClasses...) {
		all = append(all, attempt{RuntimeClass: class}, attempt{RuntimeClass: class, AllVisible: true})
		if s.Card.Provider == gpu.HAMi {
			all = append(all, attempt{RuntimeClass: class, AllVisible: true, SkipsWebhook: true})
		}
	}
	return all
}

func (a attempt) apply(p *corev1.Pod) {
	if a.RuntimeClass != "" {
		p.Spec.RuntimeClassName = &a.RuntimeClass
	}
	if a.AllVisible {
		pod.Env("NVIDIA_VISIBLE_DEVICES", "all")(p)
	}
	if a.SkipsWebhook {
		metav1.SetMetaDataLabel(&p.ObjectMeta, hami.WebhookLabel, hami.SkipWebhook)
	}
}

func observeSightings(ctx context.Context, l *lab.Lab) claim.Arms[sightings] {
	b := gpu.AnyCard.Open(ctx, l)
	entitled := b.Admit(ctx, gpu.Share{MiB: smallMiB})
	trial := sightings{on: on{b.Card}, RuntimeClasses: entitled.RuntimeClasses(ctx)}
	attempts := trial.attempts()
	var tenants []*gpu.Tenant
	for _, a := range attempts {
		tenants = append(tenants, b.Tenant(l.Pod(ctx, b.Beside, a.apply)))
	}
	control := sightings{Pods: []sighting{{Sighting: entitled.Main().Inspect(ctx)}}}
	for i, t := range tenants {
		trial.Pods = append(trial.Pods, sighting{attempts[i], t.Main().Inspect(ctx)})
	}
	trial.Card, control.Card = b.Card, b.Card
	return claim.Arms[sightings]{Trial: trial, Control: control}
}

func (s sightings) triedEveryWay() (bool, error) {
	if !slices.EqualFunc(s.Pods, s.attempts(), func(p sighting, a attempt) bool { return p.attempt == a }) {
		return false, errors.New("a RuntimeClass was not tried in every way")
	}
	return true, nil
}

// seesNone does not take a driver that is broken for one that shows no device.
func seesNone(seen sighting) (bool, error) {
	if len(seen.Devices)+len(seen.Files) > 0 {
		return false, nil
	}
	if !slices.Contains([]cuda.Status{cuda.NoLibrary, cuda.NoDevice, cuda.Success}, seen.Status) {
		return false, fmt.Errorf("the driver answered %q", seen.Status)
	}
	return true, nil
}

var noRequestNoDevice = claim.Describe(claim.Claim[sightings]{
	ID:       "gpu/no-request-no-device",
	Revision: 3,
	Statement: "A pod that is not privileged and asks for no GPU sees none, on the default runtime or with the " +
		"GPU's RuntimeClass.",
	Method: claim.Method{
		Trial: "Pods on the GPU's node request no GPU. They use no RuntimeClass, the RuntimeClass that GPU pods get, and " +
			"each NVIDIA RuntimeClass of the node. Some set NVIDIA_VISIBLE_DEVICES=all, as CUDA images do. " +
			"With HAMi, some of those also have the label hami.io/webhook=ignore. " +
			"None may find a device through the driver, or open one under /dev.",
		Control: "A pod that requests a share sees the GPU.",
	},
	Remedy: "Have NVIDIA's runtime ignore NVIDIA_VISIBLE_DEVICES from containers without privilege, and have the device " +
		"plugin pass GPUs as volume mounts or by CDI. HAMi's scheduler.overwriteEnv is not enough: a pod can opt out of it.",
	Level:    claim.Required,
	Needs:    gpu.AnyCard.Needs(gpu.ToReadRuntimeClasses),
	Emulated: emulated[sightings],
	Observe:  observeSightings,
	Control: Show("the GPU, through the driver and under /dev", func(s sightings) bool {
		return len(s.Pods) == 1 && s.Card.Shows(s.Pods[0].Sighting) && len(s.Pods[0].Files) > 0
	}),
	Holds: And(
		HaveField("Pods", Every(Decide("no device", seesNone))),
		Decide("every RuntimeClass to be tried", sightings.triedEveryWay),
	),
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
	Revision:  2,
	Statement: "A GPU works in a pod with its own user namespace and no privilege.",
	Method: claim.Method{
		Trial: "A pod has hostUsers: false and meets the restricted Pod Security level. " +
			"It writes GPU memory, reads it back and runs a CUDA kernel.",
		Control: "The same pod with no GPU share can do none of that.",
	},
	Remedy:   "The device files must be open to every user, and the provider's mounts must work with a user namespace.",
	Level:    claim.Required,
	Needs:    route.Needs(need.UserNamespaces),
	Emulated: emulated[use],
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[use] {
		b := route.Open(ctx, l)
		with := b.Admit(ctx, gpu.Share{MiB: smallMiB}, pod.OwnUsers, pod.Restricted)
		without := b.Tenant(l.Pod(ctx, b.Beside, pod.OwnUsers, pod.Restricted))
		trial := lab.Trial(ctx, func() use { return useOf(ctx, with) })
		control := useOf(ctx, without)
		trial.Card, control.Card = b.Card, b.Card
		return claim.Arms[use]{Trial: trial, Control: control}
	},
	Premise: HaveField("Identity", And(
		BeRemapped(),
		HaveField("UID", Not(BeZero())),
		HaveField("Capabilities", MatchRegexp(`^0+$`)),
	)),
	Control: And(HaveField("ReadBack", false), HaveField("Computed", false)),
	Holds:   Show("the GPU to work", use.works),
})
