// Package emulateddra is the add-on that offers emulated GPUs and NPUs through dynamic resource allocation.
package emulateddra

import (
	"context"
	"embed"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/addon/emulatedgpus"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/reports"
)

//go:embed *.yaml
var files embed.FS

// AddOn is the emulator as a DRA driver.
var AddOn = addon.AddOn{
	Name:         emulator.DRA,
	Note:         emulatedgpus.AddOn.Note,
	Files:        files,
	Images:       map[string]images.Source{"haruspex.invalid/gpu-emulator": emulatedgpus.Emulator},
	AfterInstall: awaitResourceSlices,
	Unobtrusive:  true,
}

func awaitResourceSlices(ctx context.Context, c *cluster.Cluster) ([]reports.Adjustment, error) {
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	return nil, addon.WaitFor(ctx, func(ctx context.Context) (bool, error) {
		for _, driver := range []string{emulator.GPUDriver, emulator.MIGDriver} {
			ours := metav1.ListOptions{FieldSelector: "spec.driver=" + driver}
			if published, err := client.ResourceV1().ResourceSlices().List(ctx, ours); err != nil || len(published.Items) == 0 {
				return false, err
			}
		}
		return true, nil
	})
}
