// Package escape holds the claims about what a pod's root can do once it is out.
// Package exploits says how an escape is modelled.
package escape

import (
	"context"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
)

var onTheNode = []need.Need{need.UserNamespaces, need.NodeAccess}

const restoreUserNamespace = "Check that no admission step removes hostUsers, and that the runtime honours it."

// withAndWithout makes the same attempt from a pod with its own user namespace and from one without.
func withAndWithout[E any](
	ctx context.Context, l *lab.Lab, attempt func(*lab.Pod) E, options ...pod.Option,
) claim.Arms[E] {
	trial, control := l.Pod(ctx, append(options, pod.OwnUsers)...), l.Pod(ctx, options...)
	trial.Running(ctx)
	return claim.Arms[E]{Trial: lab.Trial(ctx, func() E { return attempt(trial) }), Control: attempt(control)}
}
