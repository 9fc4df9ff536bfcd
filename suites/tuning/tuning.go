// Package tuning holds the claims about control-plane settings. Each starts
// throwaway components, so it shows what the setting does and nothing of the cluster's own.
// They run alone, because two API servers starting is all that a small host can take.
package tuning

import (
	"context"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/throwaway"
)

var needsImages = []need.Need{throwaway.Images}

// against makes one observation of a control plane with a setting, and of one without.
func against[E any](
	ctx context.Context, l *lab.Lab, set, unset throwaway.Options, observe func(*throwaway.ControlPlane) E,
) claim.Arms[E] {
	trial, control := throwaway.Start(ctx, l, set), throwaway.Start(ctx, l, unset)
	return claim.Arms[E]{Trial: observe(trial), Control: observe(control)}
}

func schedulerConfig(version, rest string) throwaway.Options {
	return throwaway.Options{
		SchedulerConfig: "apiVersion: kubescheduler.config.k8s.io/" + version + "\nkind: KubeSchedulerConfiguration\n" + rest,
	}
}
