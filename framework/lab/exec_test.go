package lab

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/probe"
)

func TestOnlyAWholeAnswerIsAReply(t *testing.T) {
	g := NewWithT(t)
	const whole = `{"reply":{"succeeded":false,"errno":"EACCES"}}`
	var outcome probe.Outcome
	g.Expect(decodeResponse([]byte(whole+"\n"), &outcome)).To(Succeed())
	g.Expect(outcome).To(Equal(probe.Outcome{Errno: "EACCES"}))
	for length := range len(whole) {
		g.Expect(decodeResponse([]byte(whole[:length]), &outcome)).NotTo(Succeed(), whole[:length])
	}
	g.Expect(decodeResponse([]byte(`{}`), &outcome)).NotTo(Succeed())
	g.Expect(decodeResponse([]byte(`{"error":"gone"}`), &outcome)).To(MatchError("gone"))
}
