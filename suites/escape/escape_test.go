package escape

import (
	"math"
	"testing"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/probe"
)

var (
	succeeded = probe.Outcome{Succeeded: true}
	denied    = probe.Outcome{Errno: "EACCES"}
	absent    = probe.Outcome{Errno: "ENOENT"}
	nodeIDs   = []probe.IDRange{{Length: math.MaxUint32}}
)

func TestNodeFileDenied(t *testing.T) {
	r := claimtest.Recorded(t, nodeFileDenied)
	r.RefutedWhen("the canary is read", func(e *fileAttack) { e.Read = succeeded })
	r.RefutedWhen("the canary is written", func(e *fileAttack) { e.Write = succeeded })
	r.RefutedWhen("reading fails for another cause", func(e *fileAttack) { e.Read = absent })
	r.RefutedWhen("writing fails only because the disk is read-only", func(e *fileAttack) {
		e.Write = probe.Outcome{Errno: "EROFS"}
	})
	r.InconclusiveWhen("the attacker never reached the folder", func(trial, _ *fileAttack) { trial.ReadPublic = denied })
	r.InconclusiveWhen("the attacker is not root", func(trial, _ *fileAttack) { trial.Attacker.UID = 65534 })
	r.InconclusiveWhen("an ordinary pod cannot write either", func(_, control *fileAttack) { control.Write = denied })
}

func TestNodeProcessDenied(t *testing.T) {
	r := claimtest.Recorded(t, nodeProcessDenied)
	r.RefutedWhen("the signal arrives", func(e *processAttack) { e.Canary.Signal = succeeded })
	r.RefutedWhen("the environment is read", func(e *processAttack) { e.Canary.Inspect = succeeded })
	r.RefutedWhen("the canary has died", func(e *processAttack) { e.Canary.Signal = probe.Outcome{Errno: "ESRCH"} })
	r.InconclusiveWhen("the attacker can signal nothing", func(trial, _ *processAttack) { trial.OwnPod = trial.Canary })
	r.InconclusiveWhen("an ordinary pod cannot inspect either", func(_, control *processAttack) {
		control.Canary.Inspect = denied
	})
}

func TestNeighbourPodDenied(t *testing.T) {
	r := claimtest.Recorded(t, neighbourPodDenied)
	r.RefutedWhen("the neighbour is signalled", func(e *neighbourAttack) { e.Process.Signal = succeeded })
	r.RefutedWhen("the neighbour is inspected", func(e *neighbourAttack) { e.Process.Inspect = succeeded })
	r.RefutedWhen("its file is read through /proc", func(e *neighbourAttack) { e.FileByProcess = succeeded })
	r.RefutedWhen("its file is read on disk", func(e *neighbourAttack) { e.FileOnDisk = succeeded })
	r.InconclusiveWhen("the route through /proc is closed to all", func(trial, _ *neighbourAttack) {
		trial.OwnFile = denied
	})
	r.InconclusiveWhen("the kubelet keeps volumes elsewhere", func(_, control *neighbourAttack) {
		control.FileOnDisk = absent
	})
}

func TestCapabilitiesStayInside(t *testing.T) {
	r := claimtest.Recorded(t, capabilitiesStayInside)
	r.RefutedWhen("the device is made", func(e *privilegedAttack) { e.MakeDevice = succeeded })
	r.RefutedWhen("the setting opens", func(e *privilegedAttack) { e.OpenKernelSetting = succeeded })
	r.RefutedWhen("only a read-only mount is in the way", func(e *privilegedAttack) {
		e.OpenKernelSetting = probe.Outcome{Errno: "EROFS"}
	})
	r.InconclusiveWhen("the pod has default capabilities", func(trial, _ *privilegedAttack) {
		trial.Attacker.Capabilities = "00000000a80425fb"
	})
	r.InconclusiveWhen("no pod can make a device", func(trial, control *privilegedAttack) {
		control.MakeDevice = trial.MakeDevice
	})
}

func TestSuidStaysInside(t *testing.T) {
	r := claimtest.Recorded(t, suidStaysInside)
	r.RefutedWhen("the program is root on the node", func(e *watchedElevation) { e.OnNode.EffectiveUID = 0 })
	r.RefutedWhen("the pod has the node's ids", func(e *watchedElevation) {
		e.OnNode.EffectiveUID, e.OnNode.UIDMap = 0, nodeIDs
	})
	r.RefutedWhen("the node saw some other uid", func(e *watchedElevation) { e.OnNode.EffectiveUID = e.OnNode.UID })
	r.InconclusiveWhen("the program gained nothing, as in the usual demonstration", func(trial, _ *watchedElevation) {
		trial.Inside.Printed.EffectiveUID = exploits.PodUser
	})
	r.InconclusiveWhen("the control gained nothing on the node", func(_, control *watchedElevation) {
		control.OnNode.EffectiveUID = exploits.PodUser
	})
}

func TestNoNewPrivsBlocksSuid(t *testing.T) {
	r := claimtest.Recorded(t, noNewPrivsBlocksSuid)
	r.RefutedWhen("the program is root", func(e *flaggedElevation) { e.Inside.Printed.EffectiveUID = 0 })
	r.RefutedWhen("something else stopped it", func(e *flaggedElevation) { e.NoNewPrivs = false })
	r.InconclusiveWhen("the file is not setuid", func(trial, _ *flaggedElevation) { trial.Inside.Program.Mode = "0755" })
	r.InconclusiveWhen("the file is the user's own", func(trial, _ *flaggedElevation) {
		trial.Inside.Program.UID = exploits.PodUser
	})
	r.InconclusiveWhen("setuid never works here", func(trial, control *flaggedElevation) {
		control.Inside.Printed = trial.Inside.Printed
	})
}

func TestSuidOnHostPathIsRealRoot(t *testing.T) {
	r := claimtest.Recorded(t, suidOnHostPathIsRealRoot)
	r.RefutedWhen("the file belongs to the pod's range", func(e *plantedElevation) { e.OnNode.Program.UID = e.Pod.UID })
	r.RefutedWhen("it gives no root", func(e *plantedElevation) { e.OnNode.Printed.EffectiveUID = exploits.NodeUser })
	r.RefutedWhen("root ran it", func(e *plantedElevation) { e.OnNode.Printed.UID = 0 })
	r.InconclusiveWhen("the pod is not remapped", func(trial, _ *plantedElevation) { trial.Pod.UIDMap = nodeIDs })
	r.InconclusiveWhen("the disk is nosuid", func(_, control *plantedElevation) {
		control.OnNode.Printed.EffectiveUID = exploits.NodeUser
	})
}
