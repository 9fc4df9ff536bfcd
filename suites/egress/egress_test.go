package egress

import (
	"encoding/json"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/protocol/record"
	"github.com/haruspex/haruspex/reports"
)

func TestRules(t *testing.T) {
	for _, c := range []*claim.Claim[reach.Matrix]{defaultDeny, allowlist, outsideBlocked} {
		r := claimtest.Recorded(t, c)
		claimtest.DoctorPaths(r, func(m *reach.Matrix) []reach.Path { return m.Paths })
		r.InconclusiveWhen("the witness lost an event", func(trial, _ *reach.Matrix) { trial.Witness.Lost = 1 })
		r.InconclusiveWhen("the witness saw no packet leave", func(trial, _ *reach.Matrix) { trial.Witness.Pods = nil })
		r.RefutedWhen("it leaks with no witness", func(m *reach.Matrix) {
			m.Witness, m.Paths[len(m.Paths)-1].Arrived = &record.Record{Unavailable: "no eBPF"}, true
		})
	}
}

func TestOneClientsPacketsAreNotAnothers(t *testing.T) {
	claimtest.Recorded(t, outsideBlocked).InconclusiveWhen("the last pod has no network", func(trial, _ *reach.Matrix) {
		trial.Witness.Pods[2].Flows = nil
	})
}

func TestNoStartupGap(t *testing.T) {
	r := claimtest.Recorded(t, noStartupGap)
	claimtest.DoctorPaths(r, func(e *firstInstants) []reach.Path { return e.Paths })
}

// The evidence is that of kube-network-policies v0.8.0 with its default flags.
func TestARealStartupGapIsRefuted(t *testing.T) {
	g := NewWithT(t)
	evidence, err := os.ReadFile("testdata/no-startup-gap-open.json")
	g.Expect(err).To(Succeed())
	var arms claim.Arms[firstInstants]
	g.Expect(json.Unmarshal(evidence, &arms)).To(Succeed())
	g.Expect(noStartupGap.Judge(arms)).To(And(HaveField("Verdict", reports.Refuted), HaveField("Emulated", false)))
}

func TestAStandInMakesItEmulated(t *testing.T) {
	for _, used := range []bool{false, true} {
		g := NewWithT(t)
		enforcement := reach.Enforcement{Substitute: used}
		first := claim.Arms[firstInstants]{Trial: firstInstants{Enforcement: enforcement}}
		g.Expect(noStartupGap.Judge(first).Emulated).To(Equal(used))
		for _, c := range []*claim.Claim[gap]{openConnectionsSurvive, ownNodeIsReachable} {
			g.Expect(c.Judge(claim.Arms[gap]{Trial: gap{Enforcement: enforcement}}).Emulated).To(Equal(used))
		}
		for _, c := range []*claim.Claim[reach.Matrix]{defaultDeny, allowlist, outsideBlocked} {
			matrix := reach.Matrix{Enforcement: enforcement}
			g.Expect(c.Judge(claim.Arms[reach.Matrix]{Trial: matrix}).Emulated).To(Equal(used))
		}
	}
}

func TestWhatAnAllowlistDoesNotStop(t *testing.T) {
	for _, c := range []*claim.Claim[gap]{dnsIsAChannel, openConnectionsSurvive, ownNodeIsReachable} {
		r := claimtest.Recorded(t, c)
		r.RefutedWhen("nothing arrives", func(e *gap) { e.Way.Arrived = false })
		r.InconclusiveWhen("no policy is in force", func(trial, _ *gap) { trial.Ordinary = trial.Way })
		r.InconclusiveWhen("the witness lost an event", func(trial, _ *gap) { trial.Witness.Lost = 1 })
		r.InconclusiveWhen("the remedy does not work", func(_, control *gap) { control.Way.Arrived = true })
	}
}

func TestEnforcedInEBPF(t *testing.T) {
	r := claimtest.Recorded(t, enforcedInEBPF)
	for i := range 4 {
		r.RefutedWhen("a packet filter rule drops it", func(e *traced) {
			e.Attempts[i].Drops = map[string]int{"NETFILTER_DROP": e.Attempts[i].Sent}
		})
		r.RefutedWhen("a rule drops one packet that the program let by", func(e *traced) {
			e.Attempts[i].Sent++
			e.Attempts[i].Drops["NETFILTER_DROP"] = 1
		})
		r.RefutedWhen("it arrives", func(e *traced) { e.Attempts[i].Arrived, e.Attempts[i].Drops = true, nil })
		r.InconclusiveWhen("no drop is seen", func(trial, _ *traced) { trial.Attempts[i].Drops = nil })
		r.InconclusiveWhen("one drop is missed", func(trial, _ *traced) { trial.Attempts[i].Sent++ })
		r.InconclusiveWhen("no packet is seen", func(trial, _ *traced) { trial.Attempts[i].Sent = 0 })
		r.InconclusiveWhen("every pod's packets are dropped", func(_, control *traced) {
			control.Attempts[i].Drops = map[string]int{record.DroppedOnLink: 1}
		})
	}
	r.RefutedWhen("the link has no program", func(e *traced) { e.Filters = nil })
	r.InconclusiveWhen("another filter may have dropped it", func(trial, _ *traced) {
		trial.Filters = append(trial.Filters, record.Filter{Kind: "u32"})
	})
	r.InconclusiveWhen("the witness lost an event", func(trial, _ *traced) { trial.Lost = 1 })
}

func TestAServiceMayBeTranslatedAtTheSocket(t *testing.T) {
	g := NewWithT(t)
	direct := reach.Route{Protocol: probe.TCP, Address: "10.244.0.5:8081"}
	indirect := reach.Route{Protocol: probe.TCP, Address: "10.96.0.7:8081", Backend: direct.Address}
	sentBy := func(sockets int) reach.Matrix {
		flow := record.Flow{Protocol: probe.TCP, To: direct.Address, Packets: 6, Sockets: sockets}
		return reach.Matrix{
			Paths:   []reach.Path{{Route: direct}, {Route: indirect}},
			Witness: &record.Record{Pods: []record.Activity{{Flows: []record.Flow{flow}}}},
		}
	}
	g.Expect(sentBy(2)).To(reach.BeWellWitnessed())
	g.Expect(sentBy(1)).NotTo(reach.BeWellWitnessed(), "one of the two attempts never left")
}

func TestAServerIsBlockedOnlyIfItIsInEveryFamily(t *testing.T) {
	route := reach.Route{To: "node"}
	blocked := reach.Path{Route: route, Outcome: probe.Outcome{Errno: probe.TimedOut}}
	unclear := reach.Path{Route: route, Outcome: probe.Outcome{Errno: "ENETUNREACH"}}
	reached := reach.Path{Route: route, Outcome: probe.Outcome{Succeeded: true}, Arrived: true}
	elsewhere := reached
	elsewhere.To = "pod"
	for want, paths := range map[reach.Path][]reach.Path{
		blocked: {elsewhere, blocked, blocked},
		unclear: {blocked, unclear, blocked},
		reached: {unclear, reached, blocked},
	} {
		if got := reach.MostOpen(paths, "node"); got != want {
			t.Errorf("got %+v, and not %+v", got, want)
		}
	}
}
