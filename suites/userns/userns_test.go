package userns

import (
	"math"
	"net/http"
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/perf"
)

var (
	succeeded = probe.Outcome{Succeeded: true}
	nodeIDs   = []probe.IDRange{{Length: math.MaxUint32}}
	accepted  = lab.Answer{Status: http.StatusCreated}
)

func TestRootIsRemapped(t *testing.T) {
	r := claimtest.Recorded(t, rootIsRemapped)
	r.RefutedWhen("it is root on the node", func(e *bothViews) { e.OnNode.UID = 0 })
	r.RefutedWhen("only its effective uid is root", func(e *bothViews) { e.OnNode.EffectiveUID = 0 })
	r.RefutedWhen("it keeps root's group", func(e *bothViews) { e.OnNode.GID = 0 })
	r.RefutedWhen("it is one of the node's users", func(e *bothViews) { e.OnNode.UID = 1000 })
	r.RefutedWhen("another of its uids is the node's root", func(e *bothViews) {
		e.OnNode.UIDMap = append(e.OnNode.UIDMap, probe.IDRange{Inside: 65536, Outside: 0, Length: 1})
	})
	r.InconclusiveWhen("the pod is not root inside", func(trial, _ *bothViews) { trial.Inside.UID = 1000 })
	r.InconclusiveWhen("the control was not found", func(_, control *bothViews) { control.OnNode = probe.Identity{} })
}

func TestRangesAreDisjoint(t *testing.T) {
	r := claimtest.Recorded(t, rangesAreDisjoint)
	r.RefutedWhen("two pods share their users", func(n *neighbours) { (*n)[3].UIDMap = (*n)[0].UIDMap })
	r.RefutedWhen("two pods share their groups", func(n *neighbours) { (*n)[1].GIDMap = (*n)[2].GIDMap })
	r.RefutedWhen("one id is shared, above 2^31", func(n *neighbours) {
		(*n)[0].UIDMap = []probe.IDRange{{Outside: 4294836224, Length: 65537}}
		(*n)[1].UIDMap = []probe.IDRange{{Outside: 4294901760, Length: 65536}}
	})
	r.RefutedWhen("one pod alone was looked at", func(n *neighbours) { *n = (*n)[:1] })
	r.InconclusiveWhen("a pod has no map", func(trial, _ *neighbours) { (*trial)[2].UIDMap = nil })
	r.InconclusiveWhen("the control has one pod", func(_, control *neighbours) { *control = (*control)[:1] })
}

func TestVolumesKeepOwnership(t *testing.T) {
	r := claimtest.Recorded(t, volumesKeepOwnership)
	for i, volume := range []string{"emptyDir", "Secret", "projected", "persistent"} {
		r.RefutedWhen(volume+" is shifted on disk", func(e *volumeFiles) { e.Files[i].OnDisk.UID = e.Pod.UID })
		r.RefutedWhen(volume+" belongs to nobody inside", func(e *volumeFiles) { e.Files[i].Inside.GID = 65534 })
		r.RefutedWhen(volume+" cannot be read", func(e *volumeFiles) { e.Files[i].Read = probe.Outcome{Errno: "EACCES"} })
	}
	r.RefutedWhen("a volume is left out", func(e *volumeFiles) { e.Files = e.Files[:3] })
	r.InconclusiveWhen("the pod is not remapped", func(trial, _ *volumeFiles) { trial.Pod.UIDMap = nodeIDs })
	r.InconclusiveWhen("the planted shift goes unnoticed", func(_, control *volumeFiles) {
		control.Files[0].Inside = control.Files[0].OnDisk
	})
	r.InconclusiveWhen("nothing was planted", func(_, control *volumeFiles) { control.Files = nil })
}

func TestHostNamespacesRefused(t *testing.T) {
	r := claimtest.Recorded(t, hostNamespacesRefused)
	r.RefutedWhen("hostNetwork is accepted", func(e *hostNamespaces) { e.Network = accepted })
	r.RefutedWhen("hostPID is accepted", func(e *hostNamespaces) { e.PID = accepted })
	r.RefutedWhen("hostIPC is accepted", func(e *hostNamespaces) { e.IPC = accepted })
	r.RefutedWhen("hostPID is refused for another field", func(e *hostNamespaces) { e.PID = e.IPC })
	r.InconclusiveWhen("hostIPC is refused anyway", func(trial, control *hostNamespaces) { control.IPC = trial.IPC })
}

func TestHostPathIsNotProtected(t *testing.T) {
	r := claimtest.Recorded(t, hostPathIsNotProtected)
	r.RefutedWhen("reading is denied", func(e *hostPathAccess) { e.Read = probe.Outcome{Errno: "EACCES"} })
	r.RefutedWhen("writing is denied", func(e *hostPathAccess) { e.Write = probe.Outcome{Errno: "EROFS"} })
	r.InconclusiveWhen("the pod is not remapped", func(trial, _ *hostPathAccess) { trial.Pod.UIDMap = nodeIDs })
	r.InconclusiveWhen("anyone can read the canary", func(_, control *hostPathAccess) { control.Read = succeeded })
}

func TestUnknownFieldIsDropped(t *testing.T) {
	r := claimtest.Recorded(t, unknownFieldIsDropped)
	r.RefutedWhen("strict validation knows the field", func(e *submission) { e.Strict = accepted })
	r.RefutedWhen("the 400 is about something else", func(e *submission) { e.Strict.Message = "cannot parse" })
	r.RefutedWhen("there is no warning", func(e *submission) { e.Warn.Warnings = nil })
	r.RefutedWhen("the field works", func(e *submission) {
		e.Pod.UIDMap = []probe.IDRange{{Outside: 1 << 16, Length: 1 << 16}}
		e.Pod.GIDMap = e.Pod.UIDMap
	})
	r.InconclusiveWhen("the right field does nothing either", func(_, control *submission) {
		control.Pod.UIDMap = nodeIDs
	})
}

func TestOverheadIsSmall(t *testing.T) {
	double := func(series perf.Series) {
		for i := range series.Samples {
			series.Samples[i] *= 2
		}
	}
	r := claimtest.Recorded(t, overheadIsSmall)
	r.RefutedWhen("pods start slowly", func(e *overhead) { double(e.Start.Overhead.Numerator) })
	r.RefutedWhen("files are slow", func(e *overhead) { double(e.Files.Overhead.Numerator) })
	r.InconclusiveWhen("a pod has no user namespace", func(trial, _ *overhead) { trial.Remapped[3] = false })
	r.InconclusiveWhen("the planted delay goes unseen", func(trial, control *overhead) { control.Files = trial.Files })
	r.InconclusiveWhen("ordinary pods disagree", func(trial, _ *overhead) { double(trial.Start.Itself.Numerator) })
}
