package cluster

import (
	"context"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/reports"
)

var noRaisedLimits = described("no-raised-limits",
	"Without CAP_SYS_RESOURCE, no limit can be raised and no OOM score lowered.",
	"containerd has restrict_oom_score_adj = true and keeps the limits that it inherits.")

// recordLimits asks a node what keep_limits in boot.sh has found. Our own capabilities may not be the engine's.
func (c *Cluster) recordLimits(ctx context.Context) error {
	units, err := c.exec(ctx, c.Nodes[0], nil, "ls", containerdDropIns)
	if strings.Contains(units, noRaisedLimits.Name) {
		c.Adjustments = append(c.Adjustments, noRaisedLimits)
	}
	return err
}

// CannotRaiseLimits reports whether the nodes lack CAP_SYS_RESOURCE.
func (c *Cluster) CannotRaiseLimits() bool {
	return slices.ContainsFunc(c.Adjustments, func(a reports.Adjustment) bool { return a.Name == noRaisedLimits.Name })
}
