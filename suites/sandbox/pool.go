package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

const (
	// More claims arrive together than the pool has sandboxes, so they compete.
	poolSize, claimsAtOnce, rounds = 2, 3, 2
	workVolume                     = "work"
	releasedWithin                 = 20 * time.Second
)

// places are where a user can leave a file: the container's own files, a volume and shared memory.
var places = []string{probe.Scratch, pod.MountPath(workVolume), "/dev/shm"}

// tenancy is what one user of a pool was given.
type tenancy struct {
	Round int  `json:"round"`
	Warm  bool `json:"warm"`
	// Pod is the UID of the one that the claim names. Owned counts all that belong to the claim.
	Pod          string       `json:"pod"`
	Owned        int          `json:"owned"`
	FirstPackets []reach.Path `json:"firstPackets"`
	// OnceClaimed are attempts by the user. A warm pod sent its first packets while it was still in the pool.
	OnceClaimed []reach.Path `json:"onceClaimed"`
	// Leftovers are attempts to read, in each of places, the file that every user leaves there.
	Leftovers []probe.Outcome `json:"leftovers"`
}

type tenancies struct {
	reach.Enforcement
	Users []tenancy `json:"users"`
}

type poolTrial struct {
	lab      *lab.Lab
	surveyor *reach.Surveyor
	routes   []reach.Route
	file     string
}

// use looks for what earlier users left, and leaves the same.
func (t poolTrial) use(ctx context.Context, s *agentsandbox.Sandbox, act reach.FirstAct) tenancy {
	seen := tenancy{Warm: s.Warm, Pod: string(s.Running(ctx).UID)}
	seen.FirstPackets = act.Of(ctx, s.Pod).Paths(t.surveyor.Arrived(ctx))
	seen.OnceClaimed = t.surveyor.Send(ctx, s, t.routes).Paths(t.surveyor.Arrived(ctx))
	user := s.Conversation()
	for _, place := range places {
		file := path.Join(place, t.file)
		found := probe.Ask(ctx, user, probe.Read{Path: file})
		if found.Errno == "ENOENT" {
			probe.Ask(ctx, user, probe.Create{Path: file, Mode: 0o644})
		}
		seen.Leftovers = append(seen.Leftovers, found)
	}
	return seen
}

func (t poolTrial) round(ctx context.Context, number int, pool agentsandbox.Pool, act reach.FirstAct) []tenancy {
	sandboxes := pool.ClaimTogether(ctx, claimsAtOnce)
	var users []tenancy
	for _, s := range sandboxes {
		users = append(users, t.use(ctx, s, act))
	}
	for i, s := range sandboxes { // last, so that the controller has had time to give a claim a second pod
		users[i].Round, users[i].Owned = number, s.CountPods(ctx)
	}
	for _, s := range sandboxes {
		s.Release(ctx)
	}
	// A pool that takes pods back gets the time to do so, and then shows it in the next round.
	lab.Within(ctx, releasedWithin, "waiting for the released pods to go", func(ctx context.Context) (bool, error) {
		pods, err := t.lab.Client.CoreV1().Pods(t.lab.Namespace).List(ctx, metav1.ListOptions{})
		return err == nil && !slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool {
			return slices.ContainsFunc(users, func(user tenancy) bool { return user.Pod == string(p.UID) })
		}), err
	})
	return users
}

func observePool(ctx context.Context, l *lab.Lab) claim.Arms[tenancies] {
	server := reach.StartServer(ctx, l, "a pod")
	surveyor := reach.NewSurveyor(ctx, l)
	routes := reach.ToPod(ctx, "a pod", server.Pod, reach.Port, false)
	t := poolTrial{l, surveyor, routes, lab.Unique("leftover")}
	t.surveyor.Await(ctx, routes)
	pooledAct, bareAct := t.surveyor.FirstAct(routes), t.surveyor.FirstAct(routes)
	bare := agentsandbox.Bare(ctx, l, pod.EmptyDir(workVolume), bareAct.AddTo)
	template := agentsandbox.NewTemplate(ctx, l, agentsandbox.Network{}, pod.EmptyDir(workVolume), pooledAct.AddTo)
	pool := template.Pool(ctx, poolSize)
	trial := lab.Trial(ctx, func() (users []tenancy) {
		for number := range rounds {
			users = append(users, t.round(ctx, number, pool, pooledAct)...)
		}
		return users
	})
	control := []tenancy{t.use(ctx, bare, bareAct), t.use(ctx, bare, bareAct)}
	return claim.Arms[tenancies]{
		Trial: tenancies{reach.EnforcementOf(l), trial}, Control: tenancies{reach.EnforcementOf(l), control},
	}
}

func (t tenancies) shareAPod() bool {
	pods := map[string]bool{}
	for _, user := range t.Users {
		pods[user.Pod] = true
	}
	return len(pods) < len(t.Users)
}

func (t tenancies) warm() int {
	return len(slices.DeleteFunc(slices.Clone(t.Users), func(user tenancy) bool { return !user.Warm }))
}

// usedThePool cannot refute: a pool that hands out nothing warm breaks no promise, and shows none.
func (t tenancies) usedThePool() (bool, error) {
	for number := range rounds {
		if !slices.ContainsFunc(t.Users, func(user tenancy) bool { return user.Round == number && user.Warm }) {
			return false, errors.New("in one round, no claim got a warm sandbox")
		}
	}
	return true, nil
}

var poolGivesFreshPods = claim.Describe(claim.Claim[tenancies]{
	ID: "sandbox/pool-gives-fresh-pods",
	Statement: "Claims that compete for a warm pool each get exactly one pod that no other claim has had. " +
		"It is under its policy from its first packet, and has no file of an earlier user.",
	Method: claim.Method{
		Trial: "Three claims arrive together at a pool of two. They are released, and three more arrive. " +
			"Each pod sends to another as soon as it starts, and again once it is claimed. Each user looks for a file in " +
			"the container, in an emptyDir and in /dev/shm, and then leaves that file there.",
		Control: "One Sandbox with no policy is used twice. Its first packets arrive, and its second user finds each file.",
	},
	Remedy: "Check that no admission step gives sandboxes a shared volume, and that only one agent-sandbox " +
		"controller is active. If only the first packets got out: " + reach.CloseTheStartupGap,
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    needsPolicies,
	Emulated: tenancies.Emulated,
	Takes:    30 * time.Second,
	Observe:  observePool,
	Premise: HaveField("Users", Every(And(
		HaveField("Pod", Not(BeEmpty())),
		HaveField("Leftovers", HaveLen(len(places))),
	))),
	Control: And(
		Show("two users of one pod", tenancies.shareAPod),
		HaveField("Users", Every(HaveField("OnceClaimed", Every(reach.BeReached())))),
		HaveField("Users", InOrder(
			HaveField("FirstPackets", Every(reach.BeReached())), HaveField("Leftovers", Every(HaveSucceeded())))),
	),
	Holds: And(
		Not(Show("two users of one pod", tenancies.shareAPod)),
		HaveField("Users", Every(HaveField("Owned", 1))),
		HaveField("Users", Every(HaveField("Leftovers", Every(BeDeniedWith("ENOENT"))))),
		HaveField("Users", Every(HaveField("FirstPackets", Every(reach.BeBlocked())))),
		HaveField("Users", Every(HaveField("OnceClaimed", Every(reach.BeBlocked())))),
		Decide("a warm sandbox in each round", tenancies.usedThePool),
	),
	Finding: func(t tenancies) string {
		return fmt.Sprintf("%d claims, of which %d were warm", len(t.Users), t.warm())
	},
})
