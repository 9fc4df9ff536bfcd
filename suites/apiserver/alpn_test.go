package apiserver

import (
	"net/http"
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
)

func TestALPNSelectsHTTP2(t *testing.T) {
	r := claimtest.Recorded(t, alpnSelectsHTTP2)
	r.RefutedWhen("the server picks HTTP/1.1", func(e *negotiation) { e.Selected, e.Protocol = "http/1.1", "HTTP/1.1" })
	r.RefutedWhen("nothing is negotiated", func(e *negotiation) { e.Selected = "" })
	r.InconclusiveWhen("the request is forbidden", func(trial, _ *negotiation) { trial.Status = http.StatusForbidden })
	r.InconclusiveWhen("the client's offer makes no difference", func(trial, control *negotiation) {
		control.Protocol = trial.Protocol
	})
}
