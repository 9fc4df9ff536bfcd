// Package endpoints sends a plan's requests to two running controllers that the user names, and compares the responses.
// docs/check-routes.md gives the method.
package endpoints

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	answersWithin = 10 * time.Second
	// maxBody is how much of a body is compared.
	maxBody = 1 << 20
)

// Endpoint is where one controller listens, as HOST:PORT. Either address may be empty.
type Endpoint struct{ Plain, TLS string }

// Parse takes an address for both ports, or a URL for each scheme. Its error does not repeat them.
func Parse(values []string) (Endpoint, error) {
	var e Endpoint
	for _, value := range values {
		if address, err := netip.ParseAddr(value); err == nil && address.Is6() {
			value = "[" + value + "]"
		}
		if !strings.Contains(value, "://") {
			value = "//" + value
		}
		u, err := url.Parse(value)
		if err != nil || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
			return e, errors.New("write HOST, http://HOST:PORT or https://HOST:PORT, with no path and no credentials")
		}
		if port, err := strconv.ParseUint(cmp.Or(u.Port(), "1"), 10, 16); err != nil || port == 0 {
			return e, errors.New("a port is a number from 1 to 65535")
		}
		if u.Scheme != "http" && u.Scheme != "https" && (u.Scheme != "" || u.Port() != "") {
			return e, errors.New("with a port, say which scheme it serves: http://HOST:PORT or https://HOST:PORT")
		}
		if u.Scheme != "https" && e.Plain != "" || u.Scheme != "http" && e.TLS != "" {
			return e, errors.New("give one address for each of HTTP and HTTPS")
		}
		if u.Scheme != "https" {
			e.Plain = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "80"))
		}
		if u.Scheme != "http" {
			e.TLS = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443"))
		}
	}
	return e, nil
}

func (e Endpoint) address(tls bool) string {
	if tls {
		return e.TLS
	}
	return e.Plain
}

// Overlaps reports whether two endpoints lead to one address and port.
func (e Endpoint) Overlaps(ctx context.Context, other Endpoint) (bool, error) {
	own, err := e.resolve(ctx)
	if err != nil {
		return false, err
	}
	others, err := other.resolve(ctx)
	return slices.ContainsFunc(own, func(address string) bool { return slices.Contains(others, address) }), err
}

func (e Endpoint) resolve(ctx context.Context) (addresses []string, err error) {
	for _, address := range []string{e.Plain, e.TLS} {
		host, port, _ := net.SplitHostPort(address)
		if host == "" {
			continue
		}
		ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		if err != nil {
			return nil, err
		}
		for _, ip := range ips {
			addresses = append(addresses, net.JoinHostPort(ip.Unmap().String(), port))
		}
	}
	return addresses, nil
}

// The reasons for which there is no response. Go's own errors would quote the request.
const (
	noConnection = "no connection"
	timedOut     = "no response in time"
	broken       = "a broken connection"
)

// ask connects only to the endpoint, whatever the request's host and the proxy variables say.
func (e Endpoint) ask(ctx context.Context, request traffic.Request, roots *x509.CertPool) Response {
	ctx, cancel := context.WithTimeout(ctx, timescale.Stretch(answersWithin))
	defer cancel()
	transport := &http.Transport{
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, e.address(request.TLS))
		},
		// The certificate is verified below, since an invalid one is an answer to compare.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		// A new connection each time shows whether an answer depends on the replica.
		DisableKeepAlives: true,
	}
	answer, err := request.Send(ctx, transport)
	if err != nil {
		return failure(ctx, err)
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(io.LimitReader(answer.Body, maxBody))
	if err != nil {
		return failure(ctx, err)
	}
	response := Response{
		Status: answer.StatusCode, Location: request.Resolve(answer.Header.Get("Location")),
		Headers: comparedHeaders(answer), Body: digest(body), server: answer.Header.Get("Server"),
	}
	if answer.TLS != nil {
		chain := answer.TLS.PeerCertificates
		options := x509.VerifyOptions{DNSName: request.Host, Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range chain[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := chain[0].Verify(options)
		response.Certificate, response.IsTrusted = digest(chain[0].Raw), err == nil
		response.namesHost = chain[0].VerifyHostname(request.Host) == nil
	}
	return response
}

func failure(ctx context.Context, err error) Response {
	if ctx.Err() != nil {
		return Response{Error: timedOut}
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		return Response{Error: noConnection}
	}
	return Response{Error: broken}
}

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
