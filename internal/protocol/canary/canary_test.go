package canary

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func start(t *testing.T) (context.Context, *Server, func(network string) *Connection) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	t.Cleanup(cancel)
	server := &Server{}
	port, err := server.Listen(ctx, "127.0.0.1:0")
	NewWithT(t).Expect(err).To(Succeed())
	return ctx, server, func(network string) *Connection {
		connection, err := Dial(ctx, network, fmt.Sprint("127.0.0.1:", port))
		NewWithT(t).Expect(err).To(Succeed())
		return connection
	}
}

func TestTheLogHasWhatArrivedAndNothingElse(t *testing.T) {
	g := NewWithT(t)
	ctx, _, dial := start(t)
	stream := dial("tcp")
	g.Expect(stream.Send(ctx, "hx-00000001-first")).To(Succeed())
	g.Expect(stream.Send(ctx, "hx-00000001-again")).To(Succeed())
	g.Expect(dial("udp").Send(ctx, "hx-00000001-udp")).To(Succeed())
	g.Expect(dial("udp").LookUp(ctx, "hx-00000001-dns")).To(Succeed())
	g.Expect(dial("tcp").Send(ctx, "hx-00000002-other")).To(Succeed())
	g.Expect(stream.Log(ctx, "hx-00000001")).To(ConsistOf(
		"hx-00000001-first", "hx-00000001-again", "hx-00000001-udp", "hx-00000001-dns",
	))
	g.Expect(stream.Log(ctx, "hx-00000003")).To(BeEmpty())
}

func TestStrangersGetNothing(t *testing.T) {
	g := NewWithT(t)
	ctx, server, dial := start(t)
	for _, junk := range []string{"GET / HTTP/1.1", "hx-\x1b[2J00000000", "hx-" + strings.Repeat("a", 1000)} {
		g.Expect(dial("tcp").Send(ctx, junk)).NotTo(Succeed(), junk)
	}
	_, err := dial("tcp").Log(ctx, "hx-")
	g.Expect(err).To(HaveOccurred(), "the whole log cannot be had")
	g.Expect(server.logged("")).To(BeEmpty())
}

func TestTheLogIsBounded(t *testing.T) {
	server := &Server{}
	for i := range maxArrivals + 1 {
		server.record(fmt.Sprintf("hx-%08d", i), nil, nil)
	}
	NewWithT(t).Expect(server.logged("")).To(HaveLen(maxArrivals/2 + 1))
}

func TestAddressesAreOneOfEachFamily(t *testing.T) {
	g := NewWithT(t)
	g.Expect(ParseAddresses("192.0.2.7:8081, [2001:db8::7]:8081")).To(HaveLen(2))
	for _, bad := range []string{
		"", "192.0.2.7", "192.0.2.7:65535", "192.0.2.7:1,", "192.0.2.7:1,192.0.2.8:1", "[::ffff:192.0.2.7]:1",
		"[fe80::1%eth0]:1",
	} {
		g.Expect(ParseAddresses(bad)).Error().To(HaveOccurred(), bad)
	}
}
