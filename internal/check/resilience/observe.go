package resilience

import (
	"context"
	"fmt"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/target"
)

// experiment is a check whose input is loaded.
type experiment struct {
	plan
	// objects are those of -f that get deployed. filter knows their values.
	objects []manifest.Object
	filter  *disclose.Filter
}

func (*experiment) Claims() []*catalog.Claim { return check.Claims(meetsObjectives.ID) }

func (*experiment) Size() target.Size { return target.TwoWorkers }

// Observe deploys the user's objects, if there are any, and has a worker play the game day.
func (e *experiment) Observe(ctx context.Context, run check.Run) error {
	if !e.OnUsersCluster {
		unlock, err := run.Lock(ctx)
		if err != nil {
			return err
		}
		defer unlock()
	}
	if len(e.objects) > 0 {
		cluster, err := run.Cluster()
		if err != nil {
			return err
		}
		end := run.Start(fmt.Sprintf("deploy %d objects", len(e.objects)))
		err = e.deploy(ctx, run, cluster)
		end()
		if err != nil {
			return err
		}
	}
	end := run.Start("load " + e.service().Name + ", and apply each fault")
	observation := run.InWorker(ctx, meetsObjectives.ID, e.plan)
	end()
	if arms, observed := check.ArmsOf[day](observation); observed {
		printDay(run, arms.Control, arms.Trial)
	}
	run.Record(meetsObjectives.ID, observation)
	return nil
}
