package control

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/report/standing"
)

func TestOnlyRealVerdictsAreEvidence(t *testing.T) {
	proof, refutation := standing.Standing{Kind: standing.Good}, standing.Standing{Kind: standing.Bad}
	emulated := standing.Standing{Kind: standing.Good, Qualifiers: []string{"emulated"}, Substitute: true}
	emulatedRefutation := standing.Standing{Kind: standing.Bad, Qualifiers: []string{"emulated"}, Substitute: true}
	waived := standing.Standing{Kind: standing.Bad, Qualifiers: []string{"waived"}}
	open, leftOut := standing.Standing{Kind: standing.Open}, standing.Missing("a/b", standing.LeftOut)
	for want, cases := range map[Evidence][]standing.List{
		Supporting: {{proof}, {proof, proof}},
		Partial:    {{proof, emulated}, {proof, emulatedRefutation}, {proof, open}, {proof, leftOut}},
		Contrary:   {{proof, refutation}, {proof, waived}},
		None:       {{}, {emulated}, {emulatedRefutation}, {open, leftOut}},
	} {
		for _, claims := range cases {
			NewWithT(t).Expect(evidenceOf(claims)).To(Equal(want), "%+v", claims)
		}
	}
}

func load(t *testing.T, text string) ([]Framework, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mine.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
	return Load([]string{path})
}

const mine = `frameworks:
  - id: mine
    title: Mine
    source: me
    controls:
      - {id: 5.10, summary: Closed., claims: [egress/allowlist]}
`

func TestOwnClaimsSupportOnlyOwnMappings(t *testing.T) {
	g := NewWithT(t)
	frameworks, err := load(t, "\ufeff"+strings.ReplaceAll(mine, "\n", "\r\n"))
	g.Expect(err).To(Succeed())
	all := Assess(frameworks, func(id string) standing.Standing {
		return standing.Standing{ID: id, Kind: standing.Good, Custom: true}
	})
	g.Expect(all).To(HaveLen(4))
	g.Expect(all[:3]).To(HaveEach(HaveField("Results", HaveEach(HaveField("Evidence", None)))))
	g.Expect(all[3].Results).To(ConsistOf(And(HaveField("ID", "5.10"), HaveField("Evidence", Supporting))))
}

func TestABadMappingNamesItsFault(t *testing.T) {
	change := func(from, to string) string { return strings.Replace(mine, from, to, 1) }
	for text, want := range map[string]string{
		"":                                      "no frameworks",
		"version: 2\n" + mine:                   "its version is 2",
		change("id: mine", "id: soc2"):          "there is a framework soc2 already",
		mine + "---\n" + mine:                   "there is a framework mine already",
		change("id: mine", "id: My Own"):        "lower-case name",
		change("source: me", ""):                "source is missing",
		change("claims:", "claim:"):             "a control has id, summary, shows and claims",
		change("[egress/allowlist]", "a/b"):     "a list of claims",
		change("allowlist", "*"):                "no wildcard",
		change("[", "[egress/allowlist, "):      "has egress/allowlist twice",
		change("5.10", "=1+1"):                  "control 1: id is",
		mine + "      - {id: 5.10, summary: B}": "control 2: 5.10 is listed twice",
		mine + strings.Repeat("#", maxSize):     "larger than the limit",
	} {
		_, err := load(t, text)
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("mine.yaml"), ContainSubstring(want))))
	}
}

func TestTokensAreSpeltAsInOSCAL(t *testing.T) {
	for id, want := range map[string]string{
		"AC-6(10)": "ac-6.10", "AC-6 (10)": "ac-6.10", "CIS 5.3.1": "cis-5.3.1", "8.22": "mine-8.22",
	} {
		NewWithT(t).Expect(Framework{ID: "mine"}.Token(Control{ID: id})).To(Equal(want))
	}
}

func TestTheBuiltInMappingSaysWhoMadeItAndWhatClaimsShow(t *testing.T) {
	for _, f := range BuiltIn() {
		NewWithT(t).Expect(f.Source).To(Equal("model-labelled"))
		for _, c := range f.Controls {
			NewWithT(t).Expect(c.Shows == "").To(Equal(len(c.Claims) == 0), c.ID)
		}
	}
}
