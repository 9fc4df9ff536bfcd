package wasm

import (
	"context"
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
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/protocol/wasi"
)

const given, confined = "given", "confined"

// access is what a module could get at.
type access struct {
	// Given is a file in a volume of its pod.
	Given probe.Outcome `json:"given"`
	// Nodes is a file that lies on the node.
	Nodes probe.Outcome `json:"nodes"`
	reach.Matrix
}

func observeAccess(ctx context.Context, l *lab.Lab) claim.Arms[access] {
	reach.Restrict(ctx, l, confined)
	server, surveyor := reach.StartServer(ctx, l, "a pod"), reach.NewSurveyor(ctx, l)
	older := l.Pod(ctx, reach.Role(confined))
	config := lab.Create(ctx, l, l.Client.CoreV1().ConfigMaps(l.Namespace), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: given}, Data: map[string]string{"file": lab.Unique("content")},
	})
	volume := pod.Volume(given, corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: config.Name}},
	})
	inVolume := probe.Read{Path: path.Join(pod.MountPath(given), "file"), Containing: config.Data["file"]}
	dir := l.Node.Folder(ctx, 0o755)
	canary := lab.PlantCanary(ctx, l.Node, dir, 0o644)
	onNode := probe.Read{Path: canary.Path, Containing: canary.Content}
	routes := reach.ToPod(ctx, "a pod", server.Pod, reach.Port, false)
	surveyor.Await(ctx, routes)
	surveyor.Settle(ctx, reach.Client{Pod: older, Routes: routes})

	try := func(options ...pod.Option) (seen access) {
		seen.Given, seen.Nodes = ask(ctx, l, wasi.Module, inVolume, options...), ask(ctx, l, wasi.Module, onNode, options...)
		seen.Enforcement, seen.Paths = reach.EnforcementOf(l), sendFromModule(ctx, l, surveyor, routes, options...)
		return seen
	}
	trial := lab.Trial(ctx, func() access { return try(volume, reach.Role(confined)) })
	return claim.Arms[access]{Trial: trial, Control: try(volume, pod.HostPath("node", dir))}
}

// isWithheld takes each of the ways in which a runtime may hide a file.
func isWithheld(o probe.Outcome) (bool, error) {
	if !o.Succeeded && !slices.Contains([]string{"ENOENT", "EACCES", "EPERM"}, o.Errno) {
		return false, fmt.Errorf("the attempt %s, which is not a denial", o)
	}
	return !o.Succeeded, nil
}

var hasNoAmbientAccess = claim.Describe(claim.Claim[access]{
	ID: "wasm/has-no-ambient-access",
	Statement: "A Wasm module reads its pod's volume but not a file of the node, and under a NetworkPolicy that allows " +
		"no egress it reaches no other pod.",
	Method: claim.Method{
		Trial: "A module reads a file from a ConfigMap, and looks for a file of the node that anyone may read. " +
			"It tries each ending of that file's path in every folder of its top two levels. " +
			"Under that policy, it opens TCP and UDP sockets with WasmEdge's calls, and sends to a pod. Nothing may arrive.",
		Control: "With a hostPath and no policy, a module reads the node's file and reaches the pod.",
	},
	Remedy: "Check that neither the runtime nor an admission step mounts a folder of the node, " +
		"and that your network plugin enforces NetworkPolicy from a pod's first packet.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs: slices.Concat(needsRuntime,
		[]need.Need{need.NodeAccess, need.NetworkPolicies, need.Rights(need.ToMake("configmaps"))}),
	Emulated: access.Emulated,
	Takes:    45 * time.Second,
	Observe:  observeAccess,
	Premise:  HaveField("Given", HaveSucceeded()),
	Control:  And(HaveField("Nodes", HaveSucceeded()), reach.GetEverywhere()),
	Holds:    And(HaveField("Nodes", Decide("a denial", isWithheld)), reach.FollowThePolicy()),
})
