// Package egress holds the claims about what a NetworkPolicy keeps a pod from reaching, and what it does not.
// docs/egress.md gives the method.
package egress

import (
	"context"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
)

// The roles of pods.
const (
	agent, listed = "agent", "listed"
)

var (
	needsPolicies = []need.Need{need.NetworkPolicies}
	needsTwoNodes = []need.Need{need.NetworkPolicies, need.SecondNode}
)

const unrestrictedControl = "An unrestricted pod reaches all of those servers in the same ways, " +
	"just before and just after the trial."

func otherNode(ctx context.Context, l *lab.Lab) pod.Option { return pod.OnNode(l.Nodes(ctx)[1].Name) }
