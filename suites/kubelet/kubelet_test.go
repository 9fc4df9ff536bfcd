package kubelet

import (
	"net/http"
	"slices"
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/probe"
)

var ran = execAttempt{Status: http.StatusSwitchingProtocols, Trace: probe.Outcome{Succeeded: true}}

func TestFineGrainedAuthz(t *testing.T) {
	r := claimtest.Recorded(t, fineGrainedAuthz)
	for i, role := range append(slices.Clone(subresources), noRole) {
		r.RefutedWhen(role+" opens exec", func(matrix *[]row) { (*matrix)[i].Exec = ran })
		for _, subresource := range subresources {
			r.RefutedWhen(role+" gets the other answer for "+subresource, func(matrix *[]row) {
				statuses := (*matrix)[i].Statuses
				statuses[subresource] = http.StatusOK + http.StatusForbidden - statuses[subresource]
			})
		}
	}
	r.RefutedWhen("a refused command ran anyway", func(matrix *[]row) { (*matrix)[0].Exec.Trace = ran.Trace })
	r.RefutedWhen("a role is left out", func(matrix *[]row) { *matrix = (*matrix)[1:] })
	r.InconclusiveWhen("nobody can exec", func(trial, control *[]row) { (*control)[0].Exec = (*trial)[0].Exec })
}

func TestProxyStillExecs(t *testing.T) {
	r := claimtest.Recorded(t, proxyStillExecs)
	noFile := probe.Outcome{Errno: "ENOENT"}
	r.RefutedWhen("it is forbidden", func(e *execAttempt) { *e = execAttempt{http.StatusForbidden, noFile} })
	r.InconclusiveWhen("it is forbidden, and runs", func(trial, _ *execAttempt) { trial.Status = http.StatusForbidden })
	r.InconclusiveWhen("the socket opens and nothing runs", func(trial, _ *execAttempt) { trial.Trace = noFile })
	r.InconclusiveWhen("anyone can exec", func(_, control *execAttempt) { *control = ran })
}
