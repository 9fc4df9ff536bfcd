//go:build integration

package integration

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/haruspex/haruspex/reports"
)

const proxyPassword = "proxy-password-0815"

// startProxy tunnels, after a login, to the cluster's API server and to nothing else.
func (e *estate) startProxy(server string, tunnels *atomic.Int32) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:"+proxyPassword)) ||
			"https://"+r.Host != server {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := new(net.Dialer).DialContext(r.Context(), "tcp", r.Host)
		near, _, hijackErr := http.NewResponseController(w).Hijack()
		if err != nil || hijackErr != nil {
			return
		}
		tunnels.Add(1)
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		pass := func(to, from net.Conn) {
			_, _ = io.Copy(to, from)
			to.Close()
		}
		go pass(far, near)
		go pass(near, far)
	}))
	e.t.Cleanup(proxy.Close)
	return "http://me:" + proxyPassword + "@" + proxy.Listener.Addr().String()
}

// behindGateway puts the API server under a path, as fleet managers do. before may answer a request itself.
func (u *tenant) behindGateway(before func(http.ResponseWriter, *http.Request) bool, after func(*http.Response) error) {
	own := u.admin.Clusters["kind-"+estateName]
	target, _ := url.Parse(own.Server)
	transport, err := rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{
		CAData:     own.CertificateAuthorityData,
		NextProtos: []string{"http/1.1"},
	}})
	u.Expect(err).To(Succeed())
	forward := http.StripPrefix("/clusters/c1", &httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:      transport,
		ModifyResponse: after,
		ErrorLog:       log.New(io.Discard, "", 0),
	})
	gateway := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if before == nil || !before(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	u.t.Cleanup(gateway.Close)
	u.configure(func(server *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
		*server = clientcmdapi.Cluster{Server: gateway.URL + "/clusters/c1", InsecureSkipTLSVerify: true}
	})
}

// cutStream ends after a few bytes of the probe's answer, as if it had ended by itself.
type cutStream struct {
	io.ReadWriteCloser
	left io.Reader
}

func (c cutStream) Read(p []byte) (int, error) { return c.left.Read(p) }

func testProxiesAndPlugins(e *estate) {
	u := e.tenant("proxied", e.everywhere("--focus", "^escape/no-new"))
	plugin := func(prints string) *clientcmdapi.ExecConfig {
		return &clientcmdapi.ExecConfig{
			APIVersion:      "client.authentication.k8s.io/v1",
			InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
			Command:         "cat",
			Args:            []string{e.file(prints)},
		}
	}
	var tunnels atomic.Int32
	u.configure(func(server *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
		server.ProxyURL = e.startProxy(server.Server, &tunnels)
		*user = clientcmdapi.AuthInfo{
			Exec: plugin(fmt.Sprintf(
				`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": %q}}`, u.token,
			)),
		}
	})
	u.run(0, "run")
	e.Expect(tunnels.Load()).To(BeNumerically(">", 8), "each exec has its own")

	u.configure(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
		*user = clientcmdapi.AuthInfo{Exec: plugin(`{"token": "` + proxyPassword + `"}`)}
	})
	report, _ := u.run(3, "run")
	e.Expect(report.SetupError).To(ContainSubstring("getting credentials"))
	e.Expect(u.says(3, "doctor")).To(ContainSubstring("credentials"))

	u.behindGateway(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Upgrade") == "websocket" {
			w.WriteHeader(http.StatusBadRequest)
		}
		return r.Header.Get("Upgrade") == "websocket"
	}, nil)
	u.run(0, "run")

	u.behindGateway(nil, func(r *http.Response) error {
		if r.StatusCode == http.StatusSwitchingProtocols {
			r.Body = cutStream{r.Body.(io.ReadWriteCloser), io.LimitReader(r.Body, 20)}
		}
		return nil
	})
	report, _ = u.run(3, "run")
	e.Expect(report.Claims).To(ConsistOf(
		verdict("escape/no-new-privs-blocks-suid", reports.Inconclusive, "asking the probe")))

	u.behindGateway(func(w http.ResponseWriter, r *http.Request) bool {
		http.Error(w, "no upstream for "+r.Header.Get("Authorization"), http.StatusBadGateway)
		return true
	}, nil)
	report, _ = u.run(3, "run")
	e.Expect(report.SetupError).To(ContainSubstring("no upstream for Bearer [hidden]"))
}
