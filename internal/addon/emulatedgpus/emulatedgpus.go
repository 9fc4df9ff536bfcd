// Package emulatedgpus is the add-on that offers emulated GPUs through a device plugin.
package emulatedgpus

import (
	"context"
	"embed"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/protocol/hami"
	"github.com/haruspex/haruspex/reports"
)

//go:embed *.yaml
var files embed.FS

// AddOn is the emulator as a device plugin.
var AddOn = addon.AddOn{
	Name:         emulator.DevicePlugin,
	Note:         "Haruspex's own emulator",
	Files:        files,
	Images:       map[string]images.Source{"haruspex.invalid/gpu-emulator": Emulator},
	Precondition: refuseRealGPUs,
	AfterInstall: awaitGPUs,
	Unobtrusive:  true,
}

// Emulator is the image with the emulator and its substitute for the driver's library.
var Emulator = &images.Fixture{
	Name:     "gpu-emulator",
	Title:    "the GPU emulator",
	Programs: []string{"gpuemulator"},
}

// refuseRealGPUs keeps the emulator from taking over a resource name that a real plugin has.
func refuseRealGPUs(ctx context.Context, c *cluster.Cluster) error {
	nodes, err := listNodes(ctx, c)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if offers(node, hami.GPU) && !offers(node, emulator.CardResource) {
			return fmt.Errorf("the node %s offers %s already, and the emulator would displace its device plugin",
				node.Name, hami.GPU)
		}
	}
	return nil
}

// awaitGPUs waits for a kubelet to tell the API server of them, which it does every ten seconds.
func awaitGPUs(ctx context.Context, c *cluster.Cluster) ([]reports.Adjustment, error) {
	return nil, addon.WaitFor(ctx, func(ctx context.Context) (bool, error) {
		nodes, err := listNodes(ctx, c)
		return slices.ContainsFunc(nodes, func(node corev1.Node) bool {
			return offers(node, emulator.CardResource) && offers(node, hami.GPU)
		}), err
	})
}

func offers(node corev1.Node, name corev1.ResourceName) bool {
	return node.Status.Allocatable.Name(name, resource.DecimalSI).Value() > 0
}

func listNodes(ctx context.Context, c *cluster.Cluster) ([]corev1.Node, error) {
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	list, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}
