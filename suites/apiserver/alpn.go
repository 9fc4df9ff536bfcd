// Package apiserver holds the claims about the protocols that the API server negotiates.
package apiserver

import (
	"context"
	"net/http"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
)

type negotiation struct {
	Offered  []string `json:"offered"`
	Selected string   `json:"selected"`
	// Protocol and Status are those of a request on that connection.
	Protocol string `json:"protocol"`
	Status   int    `json:"status"`
}

func negotiate(ctx context.Context, l *lab.Lab, offered ...string) negotiation {
	config := l.Framework.ClientConfig()
	config.NextProtos = offered
	client, err := rest.HTTPClientFor(config)
	lab.Check(err, "making a client")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+"/version", nil)
	lab.Check(err, "making a request")
	response, err := client.Do(request)
	lab.Check(err, "asking for the version")
	defer response.Body.Close()
	return negotiation{
		Offered:  offered,
		Selected: response.TLS.NegotiatedProtocol,
		Protocol: response.Proto,
		Status:   response.StatusCode,
	}
}

var alpnSelectsHTTP2 = claim.Describe(claim.Claim[negotiation]{
	ID:       "apiserver/alpn-selects-http2",
	Revision: 2,
	Statement: "The cluster's API endpoint picks HTTP/2 when a client offers it in ordinary TLS negotiation " +
		"(ALPN).",
	Method: claim.Method{
		Trial:   "A client offers h2 and http/1.1, and asks for /version.",
		Control: "A client that offers only http/1.1 is answered in HTTP/1.1.",
	},
	Remedy: "HTTP/2 needs no setting, despite what some guides say. " +
		"If clients get HTTP/1.1, look for a proxy that terminates TLS in front of the API server.",
	Level: claim.Advisory,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[negotiation] {
		return claim.Arms[negotiation]{Trial: negotiate(ctx, l, "h2", "http/1.1"), Control: negotiate(ctx, l, "http/1.1")}
	},
	Premise: HaveField("Status", Equal(http.StatusOK)),
	Control: And(HaveField("Selected", Equal("http/1.1")), HaveField("Protocol", Equal("HTTP/1.1"))),
	Holds:   And(HaveField("Selected", Equal("h2")), HaveField("Protocol", Equal("HTTP/2.0"))),
})
