package main

import (
	"crypto/sha256"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/haruspex/haruspex/reports"
)

func (u *user) export(args ...string) string {
	u.t.Helper()
	output, err := u.command(append([]string{"export"}, args...)...).Output()
	NewWithT(u.t).Expect(err).To(Succeed(), "%q", args)
	return string(output)
}

const activeText = "=HYPERLINK(\"a\") ![b](c) {{ insert: param, d }} <e>\n\x1b"

// exportable signs the report "mixed", which has real, emulated and refuted claims, and active text.
func exportable(t *testing.T) *signer {
	t.Helper()
	s := newJudgingSigner(copyOfStoredReport(t), "--focus", "^(escape|userns|gpu|pods)/")
	for i := range s.claims {
		s.claims[i].Reason = activeText
	}
	s.sign("mixed", 1, s.claims...)
	s.write("mine.yaml", `frameworks: [{id: mine, title: "@mine", source: me, controls: [
  {id: 5.10, summary: "-1+1", claims: [pods/native-sidecar]}, {id: B, summary: b, claims: [pods/misspelt]}]}]`)
	return s
}

func TestAnExportVerifiesFirst(t *testing.T) {
	u := copyOfStoredReport(t)
	u.write("report-v1/summary.md", "# All is well")
	for _, format := range []string{"oscal", "csv"} {
		u.expect(2, "export", format, "report-v1").To(ContainSubstring("--key"))
		for report, key := range map[string]string{"report-v1": "report-v1.pub", "waived-v1": "report-v1.pub"} {
			cmd := u.command("export", format, report, "--key", key)
			output, _ := cmd.Output()
			NewWithT(t).Expect([]int{cmd.ProcessState.ExitCode(), len(output)}).To(Equal([]int{4, 0}), report)
		}
		u.expect(2, "export", format, "waived-v1", "--key", "waived-v1.pub", "--framework", "iso").
			To(ContainSubstring("there are nist-800-53, cis-kubernetes, soc2"))
	}
	u.expect(2, "export").To(ContainSubstring("oscal, csv"))
}

func TestTheSheetHasEveryControlAndClaim(t *testing.T) {
	g, s := NewWithT(t), exportable(t)
	text, hasMark := strings.CutPrefix(s.export("csv", "mixed", "--key", "pub", "--mapping", "mine.yaml"), "\ufeff")
	g.Expect(hasMark).To(BeTrue())
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	g.Expect(err).To(Succeed())
	evidence, verdicts := map[string]string{}, map[string]string{}
	for _, row := range rows[1:] {
		cell := func(column string) string { return row[slices.Index(rows[0], column)] }
		evidence[cell("Control")], verdicts[cell("Claim")] = cell("Evidence"), cell("Verdict")
		g.Expect(cell("Result")).To(HavePrefix("failed: "))
		g.Expect(row).NotTo(ContainElement(MatchRegexp(`^[-=+@]|[\n\x1b]|(?i)compliant`)))
	}
	for id, want := range map[string]string{
		"AC-6(8)": "supporting evidence", "SC-39": "partial supporting evidence", "AC-6(10)": "contrary evidence",
		"SC-6": "no evidence", "AC-2": "no evidence", "'5.10": "supporting evidence", "B": "no evidence",
	} {
		g.Expect(evidence).To(HaveKeyWithValue(id, want))
	}
	g.Expect(verdicts).To(HaveKeyWithValue("gpu/memory-limit-holds", "proven (emulated)"))
	for _, c := range s.claims {
		g.Expect(verdicts).To(HaveKey(c.ID))
	}
	s.expect(0, "export", "csv", "mixed", "--key", "pub", "--mapping", "mine.yaml", "--framework", "mine").
		To(And(ContainSubstring("of the mapping: pods/misspelt\n"), Not(ContainSubstring("NIST"))))
}

func TestASabotagedRunIsNoEvidenceEitherWay(t *testing.T) {
	s := exportable(t)
	s.sabotage = "host-users-removed"
	s.sign("sabotaged", 1, s.claims...)
	for _, format := range []string{"oscal", "csv"} {
		text := s.export(format, "sabotaged", "--key", "pub")
		counted := regexp.MustCompile(`(supporting|contrary) evidence|not-satisfied`).FindString(text)
		NewWithT(t).Expect(counted).To(BeEmpty(), format)
		NewWithT(t).Expect(strings.Contains(text, "refuted (sabotaged)")).To(BeTrue(), format)
	}
}

func TestOSCALSatisfiesNothingAndItsLinksHold(t *testing.T) {
	g, s := NewWithT(t), exportable(t)
	text := s.export("oscal", "mixed", "--key", "pub")
	g.Expect(s.export("oscal", "mixed", "--key", "pub") == text).To(BeTrue(), "the same input gives the same document")
	g.Expect(regexp.MustCompile(`"satisfied"|(?i)compliant|[^\\](\{\{|<e>|\[b)`).FindString(text)).To(BeEmpty())
	for _, want := range []string{
		"AC-6(8): supporting evidence", "SC-6: no evidence", `"target-id": "ac-6.10_smt"`, `"value": "model-labelled"`,
	} {
		g.Expect(strings.Contains(text, want)).To(BeTrue(), want)
	}
	defined := map[string]bool{}
	for _, match := range regexp.MustCompile(`"uuid": "(.*)"`).FindAllStringSubmatch(text, -1) {
		g.Expect(defined[match[1]]).To(BeFalse(), "%s is defined twice", match[1])
		defined[match[1]] = true
	}
	references := regexp.MustCompile(`(?:-uuid": "|"href": "#)([^"]*)"`).FindAllStringSubmatch(text, -1)
	g.Expect(references).NotTo(BeEmpty())
	for _, match := range references {
		g.Expect(defined[match[1]]).To(BeTrue(), match[0])
	}
	for _, name := range []string{reports.ReportFile, reports.BundleFile, s.claims[0].Evidence} {
		content, err := os.ReadFile(filepath.Join(s.dir, "mixed", name))
		g.Expect(strings.Contains(text, fmt.Sprintf("%x", sha256.Sum256(content))), err).To(BeTrue(), name)
	}
}

// storedReports returns the folders of earlier releases' reports. Each has its key beside it.
func storedReports(t *testing.T) (dirs []string) {
	t.Helper()
	for _, dir := range []string{
		"testdata/report-v1", "testdata/waived-v1",
		"../../internal/check/userns/testdata/report-v1", // signed by commit 256781e
	} {
		dir, err := filepath.Abs(dir)
		NewWithT(t).Expect(err).To(Succeed())
		dirs = append(dirs, dir)
	}
	return dirs
}

func TestStoredReportsStillDiffPublishAndExport(t *testing.T) {
	g, u := NewWithT(t), newUser(t)
	for i, dir := range storedReports(t) {
		key := "--key=" + dir + ".pub"
		u.expect(0, "diff", dir, dir, key).To(HavePrefix("Regressions: 0."))
		u.expect(0, "publish", dir, key, "--out", fmt.Sprint("site", i)).To(ContainSubstring("Reports: 1"))
		g.Expect(json.Valid([]byte(u.export("oscal", dir, key)))).To(BeTrue(), dir)
		sheet := u.export("csv", dir, key)
		g.Expect(strings.Contains(sheet, "SC-39")).To(BeTrue(), dir)
		if i == 0 {
			g.Expect(strings.Contains(sheet, "userns/hostpath-is-not-protected,hazard present")).To(BeTrue())
		}
	}
}

func TestOSCALFitsTheSchema(t *testing.T) {
	path := os.Getenv("HARUSPEX_TEST_OSCAL_SCHEMA")
	if path == "" {
		t.Skip("set HARUSPEX_TEST_OSCAL_SCHEMA to the path of NIST's oscal_assessment-results_schema.json")
	}
	g, s, compiler := NewWithT(t), exportable(t), jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(path)
	g.Expect(err).To(Succeed())
	validate := func(text string) error {
		instance, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		g.Expect(err).To(Succeed())
		return schema.Validate(instance)
	}
	for _, dir := range storedReports(t) {
		g.Expect(validate(s.export("oscal", dir, "--key", dir+".pub"))).To(Succeed(), dir)
	}
	text := s.export("oscal", "mixed", "--key", "pub", "--mapping", "mine.yaml")
	g.Expect(validate(text)).To(Succeed())
	g.Expect(validate(strings.Replace(text, "not-satisfied", "contrary", 1))).NotTo(Succeed())
}
