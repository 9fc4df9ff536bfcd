package escape

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/probe"
)

func TestNodeNamespacesDenied(t *testing.T) {
	r := claimtest.Recorded(t, nodeNamespacesDenied)
	r.RefutedWhen("root's memory is read", func(e *namespaceAttack) { e.ReadMemory = succeeded })
	r.RefutedWhen("memory is mapped for writing", func(e *namespaceAttack) { e.WriteMemory = succeeded })
	r.RefutedWhen("the packet socket opens", func(e *namespaceAttack) { e.PacketSocket = succeeded })
	r.RefutedWhen("CAP_NET_ADMIN counts", func(e *namespaceAttack) { e.NetAdmin = succeeded })
	r.RefutedWhen("the segment has gone", func(e *namespaceAttack) { e.ReadMemory = probe.Outcome{Errno: "EINVAL"} })
	r.InconclusiveWhen("the attacker is elsewhere", func(trial, _ *namespaceAttack) { trial.InNodeNamespaces = false })
	r.InconclusiveWhen("it can read no memory", func(trial, _ *namespaceAttack) { trial.ReadPublicMemory = denied })
	r.InconclusiveWhen("it has default capabilities", func(trial, _ *namespaceAttack) {
		trial.Attacker.Capabilities = "00000000a80425fb"
	})
	r.InconclusiveWhen("nobody may capture", func(trial, control *namespaceAttack) {
		control.PacketSocket = trial.PacketSocket
	})
}

func TestNodeLoopbackIsReachable(t *testing.T) {
	r := claimtest.Recorded(t, nodeLoopbackIsReachable)
	r.RefutedWhen("both are denied", func(e *localConnections) { e.Loopback, e.Abstract = denied, denied })
	r.InconclusiveWhen("the canary has gone", func(trial, control *localConnections) { *trial = *control })
	r.InconclusiveWhen("the pod is not remapped", func(trial, _ *localConnections) { trial.Pod.UIDMap = nodeIDs })
	r.InconclusiveWhen("it takes no escape", func(_, control *localConnections) { control.Loopback = succeeded })
}
