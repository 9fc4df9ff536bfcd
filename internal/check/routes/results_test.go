package routes

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/check/routes/standin"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/reports"
)

func asMeant(meant plan.Meant) standin.Side {
	reply := traffic.Reply{Status: meant.Status, Count: 1}
	if meant.Shares != nil {
		reply.Backend = meant.Shares[0].Name
	}
	return standin.Side{Meant: meant, Replies: []traffic.Reply{reply}}
}

// judge has both sides answer as their rules say, before edit.
func judge(e *standInExperiment, edit func(*standin.Pair), excuses ...string) claim.Judgement {
	arms := claim.Arms[standInEvidence]{Trial: standInEvidence{scope: e.scope}}
	arms.Trial.Excuses = excuses
	web := asMeant(plan.Meant{Status: 200, Shares: []plan.Share{{Backend: plan.Backend{Name: "web"}, Fraction: 1}}})
	lost := asMeant(plan.Meant{Status: 404})
	arms.Control.Pairs = []standin.Pair{{Ingress: web, Gateway: web}, {Ingress: web, Gateway: lost}}
	for _, c := range e.plan.Cases {
		pair := standin.Pair{Request: c.Request, Owner: c.Owner, Ingress: asMeant(c.Ingress), Gateway: asMeant(c.Gateway)}
		edit(&pair)
		arms.Trial.Pairs = append(arms.Trial.Pairs, pair)
	}
	return answersAlike.Judge(arms)
}

func TestTheVerdictFollowsFromDifferencesGapsAndExcuses(t *testing.T) {
	g, unchanged := NewWithT(t), func(*standin.Pair) {}
	const bodySize = "annotation=nginx.ingress.kubernetes.io/proxy-body-size"
	wrong, err := load(t, replacing("", ""))
	g.Expect(err).To(Succeed())
	g.Expect(judge(wrong, unchanged).Objects.NotPassed()).To(HaveExactElements(
		And(HaveField("Name", "Ingress shop/shop"), HaveField("Diff", ContainElement(ContainSubstring("/status/below")))),
		And(HaveField("Part", bodySize), HaveField("Outcome", reports.ObjectIncomplete)),
	))
	g.Expect(judge(wrong, unchanged, "annotation=*").Verdict).To(Equal(reports.Refuted), "a difference has no excuse")
	explained := func(p *standin.Pair) { p.Doubt = wrong.scope.Gaps[0].ID() }
	g.Expect(judge(wrong, explained).Verdict).To(Equal(reports.Inconclusive))

	right, err := load(t, replacing("{value: /status}", "{type: Exact, value: /status}"))
	g.Expect(err).To(Succeed())
	g.Expect(judge(right, unchanged).Reason).To(HaveSuffix("--excuse " + bodySize))
	g.Expect(judge(right, unchanged, "annotation=other*").Verdict).To(Equal(reports.Inconclusive))
	g.Expect(judge(right, unchanged, bodySize)).To(And(
		HaveField("Verdict", reports.Proven),
		HaveField("Objects", ContainElement(HaveField("Outcome", reports.ObjectExcused)))))

	down := func(p *standin.Pair) {
		p.Ingress.Replies = []traffic.Reply{{Status: 502, Count: 1}}
		p.Gateway.Replies = p.Ingress.Replies
	}
	g.Expect(judge(right, down, bodySize).Reason).To(ContainSubstring("stand-in="))
	g.Expect(judge(right, down, bodySize, "stand-in=*").Reason).To(ContainSubstring("no request was served"))
}
