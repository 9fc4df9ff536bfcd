package routes

import (
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/check/routes/standin"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/reports"
)

func asExpected(meant plan.Expected) standin.Side {
	reply := traffic.Reply{Status: meant.Status, Count: 1}
	if meant.Shares != nil {
		reply.Backend = meant.Shares[0].Name
	}
	return standin.Side{Expected: meant, Replies: []traffic.Reply{reply}}
}

// judge has both sides answer as their rules say, before edit.
func judge(e *standInExperiment, edit func(*standin.Pair), excuses ...string) claim.Judgement {
	arms := claim.Arms[standInEvidence]{Trial: standInEvidence{scope: e.scope}}
	arms.Trial.Excuses = excuses
	web := asExpected(plan.Expected{Status: 200, Shares: []plan.Share{{Backend: plan.Backend{Name: "web"}, Fraction: 1}}})
	lost := asExpected(plan.Expected{Status: 404})
	arms.Control.Pairs = []standin.Pair{{Ingress: web, Gateway: web}, {Ingress: web, Gateway: lost}}
	for _, c := range e.plan.Cases {
		pair := standin.Pair{Request: c.Request, Owner: c.Owner, Doubts: c.Doubts}
		pair.Ingress, pair.Gateway = asExpected(c.Ingress), asExpected(c.Gateway)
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
	g.Expect(judge(wrong, unchanged, "annotation=*").Verdict).To(Equal(reports.Refuted), "that excuses no difference")
	const accepted = "difference=backend:http://shop.example.com/status/*"
	explained := func(p *standin.Pair) { p.Doubts = map[plan.Aspect]string{plan.InBackend: bodySize} }
	g.Expect(judge(wrong, explained, bodySize)).To(And(
		HaveField("Verdict", reports.Inconclusive), HaveField("Reason", ContainSubstring(accepted))))
	g.Expect(judge(wrong, unchanged, bodySize, "difference=headers:*").Verdict).To(Equal(reports.Refuted))
	g.Expect(judge(wrong, unchanged, bodySize, accepted)).To(And(
		HaveField("Verdict", reports.Proven),
		HaveField("Objects", ContainElement(And(HaveField("Part", accepted), HaveField("Outcome", reports.ObjectExcused))))))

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

func TestNoBreakPassesBesideAnExcusedAnnotation(t *testing.T) {
	var allGaps []string
	for _, kind := range plan.GapTypes {
		if kind != "difference" {
			allGaps = append(allGaps, kind+"=*")
		}
	}
	for _, annotation := range []string{
		`server-snippet: "return 403;"`, `server-alias: "~.*"`, `ssl-passthrough: "true"`, `rewrite-target: /$host`,
	} {
		for _, change := range [][2]string{
			{"", ""}, {"{value: /status}", "{value: /state}"}, {"{value: /api}", "{value: /api}, method: GET"},
			{"{name: web,", "{name: other,"}, {"{name: web,", "{name: web, namespace: other,"}, {"port: 8080", "port: 1"},
		} {
			e, err := load(t, func(ingress, gateway string) (string, string) {
				gateway = strings.Replace(gateway, change[0], change[1], 1)
				return strings.Replace(ingress, "proxy-body-size: 8m", annotation, 1),
					strings.Replace(gateway, "{value: /status}", "{type: Exact, value: /status}", 1)
			})
			NewWithT(t).Expect(err).To(Succeed())
			passes := judge(e, func(*standin.Pair) {}, allGaps...).Verdict == reports.Proven
			// A rewrite makes every path an expression, so even the unchanged translation differs.
			isRight := change[0] == "" && !strings.HasPrefix(annotation, "rewrite")
			NewWithT(t).Expect(passes).To(Equal(isRight), "%s, %s", annotation, change)
		}
	}
}

func TestARightTranslationOfAPlainIngressPassesUnlessASettingDecides(t *testing.T) {
	for class, wanted := range map[string]reports.Verdict{
		"": reports.Proven, "ingressClassName: nginx": reports.Proven, "ingressClassName: traefik": reports.Inconclusive,
	} {
		e, err := load(t, func(ingress, gateway string) (string, string) {
			plain := regexp.MustCompile(`.*proxy-body-size.*`).ReplaceAllString(ingress, "")
			return strings.NewReplacer("ingressClassName: nginx", class, "Exact", "Prefix").Replace(plain), gateway
		})
		NewWithT(t).Expect(err).To(Succeed())
		unchanged := func(*standin.Pair) {}
		NewWithT(t).Expect(judge(e, unchanged).Verdict).To(Equal(wanted), class)
		NewWithT(t).Expect(judge(e, unchanged, "default=strict-prefix-matching").Verdict).To(Equal(reports.Proven), class)
	}
}
