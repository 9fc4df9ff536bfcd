package waiverfile

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

const sound = `version: 1
waivers:
  - {claim: a/b, reason: known, owner: platform, expires: 2027-01-31}
`

func TestFormsThatAreRead(t *testing.T) {
	for _, text := range []string{
		sound,
		strings.Replace(sound, "1", `"1"`, 1),
		"---\n" + sound + "---\n",
		strings.Replace(sound, "31", "31T00:00:00Z", 1),
		`{"waivers": [{"claim": "a/b", "reason": "known", "owner": "platform", "expires": "2027-01-31"}]}`,
	} {
		NewWithT(t).Expect(parse([]byte(text))).To(ConsistOf(reports.Waiver{
			Claim:   "a/b",
			Reason:  "known",
			Owner:   "platform",
			Expires: "2027-01-31",
		}))
	}
}

func TestWrongFilesNameTheirCause(t *testing.T) {
	for want, slip := range map[string][2]string{
		"waiver 1: owner is missing": {"platform", `" "`},
		"field expiry is unknown":    {"expires", "expiry"},
		`covers has "proven"`:        {"known", "known, covers: [proven]"},
		"covers is empty":            {"known", "known, covers: []"},
		"a list of verdicts":         {"known", "known, covers: skipped"},
		"must be a date":             {"01-31", "02-31"},
		"no wildcard":                {"a/b", "a/*"},
		"its version is 2":           {"1\n", "2\nnew: true\n"},
		"a/b has a waiver already":   {"}\n", "}\n---\n" + sound},
		"a map with the key waivers": {"version: 1\nwaivers:\n", ""},
		"a line indented with a tab": {"  -", "\t-"},
	} {
		NewWithT(t).Expect(parse([]byte(strings.Replace(sound, slip[0], slip[1], 1)))).Error().
			To(MatchError(ContainSubstring(want)))
	}
}

func TestAWaiverMaySayWhatItCovers(t *testing.T) {
	text := strings.Replace(sound, "known", "known, covers: [skipped, refuted]", 1)
	NewWithT(t).Expect(parse([]byte(text))).To(ConsistOf(HaveField("Covers", ConsistOf(reports.Refuted, reports.Skipped))))
}
