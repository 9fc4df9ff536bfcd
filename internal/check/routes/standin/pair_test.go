package standin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// split is a side whose canary is meant to get some requests of 200, and got some.
func split(meant, got int) Side {
	side := Side{Expected: plan.Expected{Status: 200}}
	for _, share := range []struct {
		name       string
		meant, got int
	}{{"canary", meant, got}, {"web", 200 - meant, 200 - got}} {
		if share.meant > 0 {
			backend := plan.Backend{Name: share.name}
			side.Shares = append(side.Shares, plan.Share{Backend: backend, Fraction: float64(share.meant) / 200})
		}
		if share.got > 0 {
			side.Replies = append(side.Replies, traffic.Reply{Status: 200, Backend: share.name, Count: share.got})
		}
	}
	return side
}

func web(edit func(*Side, *traffic.Reply)) Side {
	side := split(0, 0)
	edit(&side, &side.Replies[0])
	return side
}

func failing(meant, got int) Side {
	return Side{plan.Expected{Status: meant}, []traffic.Reply{{Status: got, Count: 1}}}
}

func TestOnlyAnswersAsMeantAreCompared(t *testing.T) {
	served, alike := And(HaveField("IsServed", true), HaveField("Differs()", false)), HaveField("Differs()", false)
	differsIn := func(aspect string) OmegaMatcher {
		return HaveField("Differences", ConsistOf(HaveField("Excuse", HavePrefix("difference="+aspect+":"))))
	}
	differs, undecided := differsIn("backend"), And(alike, HaveField("Undecided", Not(BeNil())))
	down := Side{split(0, 0).Expected, failing(0, 500).Replies}
	for name, test := range map[string]struct {
		ingress, gateway Side
		wanted           OmegaMatcher
	}{
		"one backend":                {split(0, 0), split(0, 0), served},
		"the same weights":           {split(20, 21), split(20, 19), served},
		"90/10 and 80/20":            {split(20, 20), split(40, 40), differs},
		"99/1 and 100/0":             {split(2, 2), split(0, 0), differs},
		"weights that are not kept":  {split(20, 20), split(20, 40), undecided},
		"two backends that are down": {down, down, undecided},
		"two silences":               {failing(404, 0), failing(404, 0), undecided},
		"two intended 404s":          {failing(404, 404), failing(404, 404), And(alike, Not(served), Not(undecided))},
		"an unintended 404":          {split(0, 0), Side{split(0, 0).Expected, failing(0, 404).Replies}, undecided},
		"an intended 404":            {split(0, 0), failing(404, 404), differs},
		"a lost redirect":            {failing(308, 308), split(0, 0), differsIn("redirect")},
		"another path":               {split(0, 0), web(func(_ *Side, r *traffic.Reply) { r.Saw = "/" }), differsIn("url")},
		"an unintended protocol":     {split(0, 0), web(func(_ *Side, r *traffic.Reply) { r.Protocol = "h2c" }), undecided},
		"another header": {split(0, 0),
			web(func(_ *Side, r *traffic.Reply) { r.Returned = map[string]string{"A": ""} }), differsIn("headers")},
		"another certificate": {split(0, 0),
			web(func(s *Side, r *traffic.Reply) { s.Certificate, r.Certificate = "b", "b" }), differsIn("certificate")},
	} {
		NewWithT(t).Expect(Pair{Ingress: test.ingress, Gateway: test.gateway}.Outcome()).To(test.wanted, name)
	}
}

func TestValuesAreComparedAndNeverShown(t *testing.T) {
	g := NewWithT(t)
	request := traffic.Request{Host: "shop", Path: "/admin?token=MARK1", Header: http.Header{"X-Api-Key": {"MARK2"}}}
	replies := []traffic.Reply{
		{Saw: "shop/admin?token=MARK1"}, {Saw: "shop/admin?token=MARK3"}, {Saw: "shop/admin?MARK1"}, {Saw: "shop/admin"},
		{Saw: "shop/admin%3Ftoken=MARK1"}, {Saw: "shop/admin?MARK1=="},
		{Location: "https://shop/admin?a=b&token=MARK1"}, {Location: "https://shop/admin?a=b&token=MARK3"},
		{Location: "https://me:MARK1@shop/#MARK3"},
		{Received: map[string]string{"A": "MARK1"}}, {Received: map[string]string{"A": "MARK3"}},
		{Returned: map[string]string{"A": "MARK1"}},
	}
	sideOf := func(reply traffic.Reply) Side {
		reply.Status, reply.Backend, reply.Count, reply.Error = 200, "web", 200, `Get "http://shop/?token=MARK1": EOF`
		return Side{split(0, 0).Expected, []traffic.Reply{reply}}
	}
	for i, before := range replies {
		for j, after := range replies {
			shown := Pair{Request: request, Ingress: sideOf(before), Gateway: sideOf(after)}.shown(disclose.NewFilter(nil))
			g.Expect(shown.Outcome().Differs()).To(Equal(i != j), shown.String())
			g.Expect(json.Marshal(shown)).NotTo(ContainSubstring("MARK"))
		}
	}
	g.Expect(request.Header.Get("X-Api-Key")).To(Equal("MARK2"), "the plan's requests are still to be sent")
}

func TestPaddingOrdersTheRulesAndKeepsTheirMeaning(t *testing.T) {
	g := NewWithT(t)
	locations := []*plan.Location{
		{Host: "a.test", Path: regexp.MustCompile(`^/up$`)},
		{Host: "a.test", Path: regexp.MustCompile(`(?i)^/basket(/|$)(.*)`)},
		{Path: regexp.MustCompile(`^/a-much-longer-path-on-any-host-than-the-others`)},
	}
	paths := paddedPaths(locations)
	for i := range 2 {
		g.Expect(ruleLength("a.test", paths[i])).To(BeNumerically(">", ruleLength(locations[i+1].Host, paths[i+1])))
	}
	asTraefik := func(i int) *regexp.Regexp { return regexp.MustCompile("(?i)^" + paths[i]) }
	g.Expect([]bool{asTraefik(0).MatchString("/up"), asTraefik(0).MatchString("/UP"), asTraefik(0).MatchString("/x/up")}).
		To(HaveExactElements(true, false, false))
	g.Expect(asTraefik(1).ReplaceAllString("/BASKET/pay", "/${2}")).To(Equal("/pay"))
}

func TestPodSecurityLabelsAreSelectedAndDoNotAct(t *testing.T) {
	g := NewWithT(t)
	const enforce = "pod-security.kubernetes.io/enforce"
	own := namespaceLabels("shop", labels.Set{enforce: "restricted", "team": "a"})
	g.Expect(own).To(And(Not(HaveKey(enforce)), HaveKeyWithValue("team", "a")))

	retargeted, err := retarget([]byte(`{"kind":"Gateway","spec":{"matchLabels":{"`+enforce+`":"restricted"}}}`), nil)
	g.Expect(err).To(Succeed())
	selector, _, _ := unstructured.NestedStringMap(retargeted.Object, "spec", "matchLabels")
	g.Expect(selector).To(HaveLen(1))
	g.Expect(labels.SelectorFromSet(selector).Matches(own)).To(BeTrue())
}

func TestALabelCalledNamespaceKeepsItsValue(t *testing.T) {
	const gateway = `{"kind":"Gateway","metadata":{"namespace":"%s"},"spec":[{"matchLabels":{"namespace":"shop"}}]}`
	retargeted, err := retarget(fmt.Appendf(nil, gateway, "shop"), func(string) string { return "own" })
	NewWithT(t).Expect(err).To(Succeed())
	NewWithT(t).Expect(json.Marshal(retargeted)).To(MatchJSON(fmt.Sprintf(gateway, "own")))
}
