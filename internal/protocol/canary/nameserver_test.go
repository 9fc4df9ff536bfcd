package canary

import (
	"context"
	"fmt"
	"net/netip"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestTheNameServerLogsEveryQuestionOverBothProtocols(t *testing.T) {
	g := NewWithT(t)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	asked := make(chan string, 100)
	server := NameServer{Address: netip.MustParseAddr("192.0.2.1"), Asked: func(name string) { asked <- name }}
	port, err := server.Listen(ctx, "127.0.0.1:0")
	g.Expect(err).To(Succeed())
	for _, network := range []string{"tcp", "udp"} {
		connection, err := Dial(ctx, network, fmt.Sprint("127.0.0.1:", port))
		g.Expect(err).To(Succeed())
		first, second := "first."+network+".test.", "second."+network+".test."
		g.Expect(connection.Ask(ctx, false, first, second)).To(Equal(Answer{Address: "192.0.2.1"}))
		g.Eventually(asked).Should(Receive(Equal(first)))
		g.Eventually(asked).Should(Receive(Equal(second)))
		g.Expect(connection.Ask(ctx, false, "none"+NoAddress)).To(Equal(Answer{Failure: NoSuchName}))
		g.Expect(connection.Ask(ctx, true, first)).To(HaveField("Address", ""))
	}
}
