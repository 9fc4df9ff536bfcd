package claimtest

import (
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
)

// DoctorPaths checks a claim whose evidence has network paths, on every one of them: a leak that either
// end saw refutes it, and so does an allowed path that fails. A failure that is no denial does not decide.
func DoctorPaths[E any](r *Recording[E], paths func(*E) []reach.Path) {
	r.t.Helper()
	arms := r.arms()
	silence := probe.Outcome{Errno: probe.TimedOut}
	for i, recorded := range paths(&arms.Trial) {
		if recorded.Allowed {
			r.RefutedWhen("an allowed path is blocked", func(e *E) { paths(e)[i].Outcome, paths(e)[i].Arrived = silence, false })
			continue
		}
		r.RefutedWhen("only the server saw it", func(e *E) { paths(e)[i].Arrived = true })
		r.RefutedWhen("only the client saw it", func(e *E) { paths(e)[i].Outcome = probe.Outcome{Succeeded: true} })
		r.InconclusiveWhen("the client has no network", func(trial, _ *E) {
			paths(trial)[i].Outcome = probe.Outcome{Errno: "ENETUNREACH"}
		})
	}
	for i := range paths(&arms.Control) {
		r.InconclusiveWhen("a server is down", func(_, control *E) { paths(control)[i].Outcome = silence })
		r.InconclusiveWhen("a server logs nothing", func(_, control *E) { paths(control)[i].Arrived = false })
	}
}
