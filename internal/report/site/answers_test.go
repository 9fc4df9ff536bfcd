package site

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/report/promise"
	"github.com/haruspex/haruspex/reports"
)

func agrees(recorded reports.Claim, _ []byte) (reports.Claim, error) { return recorded, nil }

var markup = regexp.MustCompile(`<[^>]*>`)

// indexText is the words of the index. In runs, A and B are the two claims of the promise "Domain allowlists hold".
func indexText(t *testing.T, runs string, judge reports.Judge) string {
	t.Helper()
	runs = strings.NewReplacer("A=", "sandbox/dns-is-filtered=", "B=", "sandbox/domain-allowlist=").Replace(runs)
	dirs, keys := nights(t, strings.Split(runs, ";")...)
	out := t.TempDir()
	NewWithT(t).Expect(Publish(t.Context(), dirs, keys, judge, out)).Error().To(Succeed())
	content, err := os.ReadFile(filepath.Join(out, IndexFile))
	NewWithT(t).Expect(err).To(Succeed())
	return strings.Join(strings.Fields(markup.ReplaceAllString(string(content), " ")), " ")
}

func TestProofsAddUpOnlyOnOneSetUpWithEveryShard(t *testing.T) {
	for runs, want := range map[string]string{
		"one A=proven B=proven":                            "✓ held 2 proven",
		"one A=proven B=elsewhere; one B=proven":           "✓ held 2 proven",
		"one A=proven B=proven; ! A=refuted":               "✓ held 2 proven",
		"one A=proven; one a/a=proven; one B=proven":       "✓ held 2 proven; oldest verdict on 2026-01-01",
		"one A=proven; two B=proven":                       "◐ partly shown 1 proven, 1 left out ◐ partly shown",
		"one A=proven B=proven; one A=proven B=elsewhere":  "◐ partly shown 1 proven, 1 in a missing shard",
		"one A=proven --gpu=flag; one B=proven":            "◐ partly shown 1 proven, 1 proven (on another set-up)",
		"one A=proven B=proven; one A=inconclusive":        "◐ partly shown 1 proven, 1 inconclusive",
		"one A=refuted B=proven; one A=emulated":           "✗ broken 1 refuted, 1 proven",
		"one A=proven B=refuted; one A=proven B=elsewhere": "✗ broken 1 refuted, 1 proven",
	} {
		NewWithT(t).Expect(indexText(t, runs, agrees)).To(ContainSubstring("Domain allowlists hold "+want), runs)
	}
	NewWithT(t).Expect(indexText(t, "one A=proven B=proven", knowsNone)).
		To(ContainSubstring("partly shown 2 proven (not judged)"))
}

func TestAHazardThatDidNotApplyToAnotherRunIsNotRuledOut(t *testing.T) {
	at := slices.IndexFunc(promise.BuiltIn.Promises, func(p promise.Promise) bool { return len(p.Unless) > 0 })
	gpus := promise.BuiltIn.Promises[at]
	proofs, skip := " "+strings.Join(gpus.Claims, "=proven ")+"=proven", " "+gpus.Unless[0]+"=skipped"
	g := NewWithT(t)
	g.Expect(indexText(t, "one"+skip+proofs, agrees)).To(ContainSubstring(gpus.Title + " ✓ held"))
	g.Expect(indexText(t, "one"+skip+"; one"+proofs, agrees)).To(ContainSubstring(gpus.Title + " ◐ partly shown"))
}

func TestTheIndexAnswersFirstAndThenListsTheWorstFirst(t *testing.T) {
	g := NewWithT(t)
	g.Expect(indexText(t, "one a/a=present a/b=inconclusive B=refuted; two B=refuted", agrees)).To(MatchRegexp(
		`Promises Promise one 1.36 two 1.36 Domain allowlists hold .*Containers .* Findings ` +
			`✗ refuted sandbox/domain-allowlist on one 1.36 , two 1.36 \? inconclusive a/b .* hazard present a/a .*` +
			`Claims by cluster`))
	g.Expect(indexText(t, "one check-a/b=proven", agrees)).NotTo(MatchRegexp("Promises|Other claims"))
}
