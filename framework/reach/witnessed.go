package reach

import (
	"fmt"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/protocol/record"
)

// BeWellWitnessed is a Premise for a Matrix: a witness, if there was one, lost nothing and saw every attempt leave.
func BeWellWitnessed() types.GomegaMatcher {
	return WithTransform(Matrix.unwitnessed, Show("the witness to miss nothing", func(missed string) bool {
		return missed == ""
	}))
}

func (m Matrix) unwitnessed() string {
	if m.Witness == nil || m.Witness.Unavailable != "" {
		return ""
	}
	if m.Witness.Lost > 0 {
		return fmt.Sprint(m.Witness.Lost, " lost events")
	}
	for _, p := range m.Paths {
		// An attempt that was refused inside its own socket sent no packet.
		if !m.sawLeave(p) && p.Outcome.Errno != "EPERM" {
			return "no packet for " + p.String()
		}
	}
	return ""
}

// sawLeave counts sockets, because several attempts may go to one address, and each has a socket of its own.
func (m Matrix) sawLeave(p Path) bool {
	flow := p.FlowIn(*m.Witness)
	if flow.Sockets == 0 { // there is no flow, or the evidence is from a release that did not count them
		return flow.Packets > 0
	}
	attempts := 0
	for _, other := range m.Paths {
		sameFlow := other.Client == p.Client && other.Protocol == p.Protocol && other.FlowIn(*m.Witness).To == flow.To
		if sameFlow && other.Outcome.Errno != "EPERM" {
			attempts++
		}
	}
	return flow.Sockets >= attempts
}

// FlowIn returns the packets that the path's client sent to its address, or else to its Service's backend.
// Some network plugins translate a Service's address at the socket, before there is a packet.
func (p Path) FlowIn(seen record.Record) record.Flow {
	if p.Client < 0 || p.Client >= len(seen.Pods) {
		return record.Flow{}
	}
	if flow := seen.Pods[p.Client].Flow(p.Protocol, p.Address); flow.Packets > 0 {
		return flow
	}
	return seen.Pods[p.Client].Flow(p.Protocol, p.Backend)
}

// AddDropReasons gives each blocked path the reason that a witness heard from Cilium, if it heard one.
func AddDropReasons(paths []Path, seen record.Record) {
	for i, p := range paths {
		if p.Blocked() {
			paths[i].DropReason = p.FlowIn(seen).DropReason
		}
	}
}
