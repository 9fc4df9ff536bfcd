package aiconformance

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/haruspex/haruspex/reports"
)

// allProven is a report of somebody's cluster with a real proof of every claim.
func allProven() *reports.Verified {
	v := &reports.Verified{
		Report:  &reports.Report{Result: reports.Passed, Target: reports.Target{Foreign: &reports.Foreign{}}},
		Content: reports.Files{reports.SummaryFile: []byte("summary"), reports.JUnitFile: []byte("tests")},
	}
	v.Report.Environment.Kubernetes = "v1.36.3-example.1"
	for _, id := range Claims() {
		v.Report.Claims = append(v.Report.Claims, reports.Claim{
			ID: id, Verdict: reports.Proven, Fidelity: reports.Real, Evidence: reports.EvidencePath(id),
		})
		v.Content[reports.EvidencePath(id)] = []byte("{}")
	}
	return v
}

func claimIn(v *reports.Verified, id string) *reports.Claim {
	return &v.Report.Claims[slices.IndexFunc(v.Report.Claims, func(c reports.Claim) bool { return c.ID == id })]
}

// productWith writes the sample to a new folder, with pairs of old and new text replaced.
func productWith(t *testing.T, pairs ...string) (path string) {
	t.Helper()
	sample, err := os.ReadFile("testdata/product.yaml")
	NewWithT(t).Expect(err).To(Succeed())
	path = filepath.Join(t.TempDir(), "product.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(strings.NewReplacer(pairs...).Replace(string(sample))), 0o644)).
		To(Succeed())
	return path
}

// export returns the folder, and the requirements as a reader of that folder finds them.
func export(t *testing.T, v *reports.Verified, path string) (dir string, byID map[string]requirement) {
	t.Helper()
	g, written := NewWithT(t), struct{ Spec map[string][]requirement }{}
	s, err := New(v, path)
	g.Expect(err).To(Succeed())
	dir, byID = t.TempDir(), map[string]requirement{}
	g.Expect(s.Save(dir)).To(Succeed())
	g.Expect(yaml.Unmarshal([]byte(checklistIn(t, dir)), &written)).To(Succeed())
	for _, category := range written.Spec {
		for _, r := range category {
			byID[r.ID] = r
		}
	}
	return dir, byID
}

func checklistIn(t *testing.T, dir string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, ProductFile))
	NewWithT(t).Expect(err).To(Succeed())
	return string(text)
}

func TestRealProofsAreImplementedAndTheirEvidenceIsThere(t *testing.T) {
	g := NewWithT(t)
	dir, all := export(t, allProven(), productWith(t))
	g.Expect(all).To(HaveLen(10))
	for id, r := range all {
		if len(claimsOf[id]) == 0 {
			g.Expect(r.Notes).To(ContainSubstring("not shown"))
			continue
		}
		g.Expect(r.Status).To(Equal(implemented), id)
		g.Expect(r.Evidence).To(HaveLen(len(claimsOf[id]) + 1))
		for _, link := range r.Evidence {
			g.Expect(filepath.Join(dir, link)).To(BeARegularFile())
		}
	}
	g.Expect(all["cluster_autoscaling"].Status).To(Equal(notImplemented))
	g.Expect(all["virtualized_accelerator"].Status).To(BeEmpty())
	g.Expect(checklistIn(t, dir)).To(And(
		ContainSubstring(`platformVersion: "1.10"`), ContainSubstring("description: Gangs."),
		MatchRegexp(`(?s)scheduling:.*accelerators:.*serving:`), Not(ContainSubstring("kind cluster")),
	))
	g.Expect(New(allProven(), productWith(t))).To(HaveField("Dir", "v1.36/caf-platform-beta"))
}

func TestNothingButARealProofOfEveryClaimIsImplemented(t *testing.T) {
	claimed := productWith(t, "Access., level: MUST", "Access., level: MUST, status: Implemented",
		`Gangs., level: MUST, status: ""`, "Gangs., level: MUST, status: Implemented")
	for gap, change := range map[string]func(*reports.Claim){
		"emulation":       func(c *reports.Claim) { c.Fidelity = reports.Emulated },
		"the run started": func(c *reports.Claim) { c.Fidelity = reports.Reference },
		"inconclusive":    func(c *reports.Claim) { c.Verdict = reports.Inconclusive },
		"skipped":         func(c *reports.Claim) { c.Verdict = reports.Skipped },
		"was not run":     func(c *reports.Claim) { c.ID = "other/claim" },
		"cannot judge":    func(c *reports.Claim) { c.NotJudged = true },
		"not run":         func(c *reports.Claim) { c.Custom = true },
		"not on every node": func(c *reports.Claim) {
			c.Nodes = []reports.NodeVerdict{{Verdict: reports.Proven, Fidelity: reports.Emulated}}
		},
		"every node": func(c *reports.Claim) {
			c.Nodes = []reports.NodeVerdict{{Verdict: reports.Skipped, Fidelity: reports.Real}}
		},
	} {
		g, v := NewWithT(t), allProven()
		change(claimIn(v, "ai/gang-is-all-or-nothing"))
		change(claimIn(v, "gpu/no-request-no-device"))
		_, all := export(t, v, claimed)
		g.Expect(all["gang_scheduling"]).To(And(HaveField("Status", notImplemented),
			HaveField("Notes", And(ContainSubstring("not shown"), ContainSubstring(gap)))))
		g.Expect(all["secure_accelerator_access"].Status).To(Equal(partiallyImplemented), gap)
	}
}

func TestARefutedClaimOutweighsAProofAWaiverAndTheVendor(t *testing.T) {
	v := allProven()
	refuted := claimIn(v, "gpu/no-request-no-device")
	refuted.Verdict, refuted.Waived = reports.Refuted, true
	_, all := export(t, v, productWith(t, "Access., level: MUST", "Access., level: MUST, status: N/A, notes: No GPUs."))
	NewWithT(t).Expect(all["secure_accelerator_access"]).
		To(And(HaveField("Status", notImplemented), HaveField("Notes", HavePrefix("No GPUs.\nHaruspex: refuted"))))
}

func TestAProofCarriesTheCaveatsOfItsRun(t *testing.T) {
	v := allProven()
	v.Report.Target.Foreign, v.Report.Interrupted = nil, true
	_, all := export(t, v, productWith(t))
	NewWithT(t).Expect(all["gang_scheduling"].Notes).
		To(And(ContainSubstring("a kind cluster that Haruspex created"), ContainSubstring("was interrupted")))
}

const unanswered = `Nodes., level: MUST, status: "", evidence: [], notes: ""`

func TestOnlyNotApplicableIsTakenFromTheVendor(t *testing.T) {
	g := NewWithT(t)
	for said, written := range map[string]string{notApplicable: notApplicable, implemented: notImplemented} {
		path := productWith(t, unanswered, "Nodes., level: MUST, notes: Why., status: "+said)
		_, all := export(t, allProven(), path)
		g.Expect(all["cluster_autoscaling"]).To(And(HaveField("Status", written), HaveField("Notes", HavePrefix("Why.\n"))))
	}
	s, err := New(allProven(), productWith(t, unanswered, "Nodes., level: MUST, status: Implemented"))
	g.Expect(err).To(Succeed())
	g.Expect(s.Answers[1].Replaced).To(Equal(implemented))
}

func TestTestResultsAreCitedFrom137IfNoneFailed(t *testing.T) {
	g, v, path := NewWithT(t), allProven(), productWith(t, "Version: v1.36", "Version: 1.37")
	const link = "file://haruspex-report/junit.xml#ai/gang-is-all-or-nothing"
	v.Report.Environment.Kubernetes = "v1.37.1"
	_, all := export(t, v, path)
	g.Expect(all["gang_scheduling"].Evidence).To(ContainElement(link))
	v.Report.Result = reports.Failed
	_, all = export(t, v, path)
	g.Expect(all["gang_scheduling"].Evidence).To(And(HaveLen(2), Not(ContainElement(link))))
}

func TestASubmissionCanBeTheNextProductFile(t *testing.T) {
	g := NewWithT(t)
	path := productWith(t, unanswered,
		"Nodes., level: MUST, status: N/A, notes: Why., evidence: ['file://v1.36/old/own.md#top', 'https://example.com']")
	g.Expect(os.WriteFile(filepath.Join(filepath.Dir(path), "own.md"), []byte("mine"), 0o644)).To(Succeed())
	first, all := export(t, allProven(), path)
	g.Expect(all["cluster_autoscaling"].Evidence).To(Equal([]string{"file://own.md#top", "https://example.com"}))
	second, _ := export(t, allProven(), filepath.Join(first, ProductFile))
	g.Expect(checklistIn(t, second)).To(Equal(checklistIn(t, first)))
	g.Expect(os.ReadFile(filepath.Join(second, "own.md"))).To(BeEquivalentTo("mine"))

	worse := allProven()
	worse.Report.Claims = nil
	third, _ := export(t, worse, filepath.Join(first, ProductFile))
	g.Expect(checklistIn(t, third)).NotTo(Or(ContainSubstring("status: Implemented"), ContainSubstring("is proven")))
}

func TestAFileFromWindowsGivesTheSameSubmission(t *testing.T) {
	g, path := NewWithT(t), productWith(t, "\n", "\r\n")
	text, err := os.ReadFile(path)
	g.Expect(err).To(Succeed())
	text, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	g.Expect(err).To(Succeed())
	g.Expect(os.WriteFile(path, text, 0o644)).To(Succeed())
	windows, _ := export(t, allProven(), path)
	plain, _ := export(t, allProven(), productWith(t))
	g.Expect(checklistIn(t, windows)).To(Equal(checklistIn(t, plain)))
}

func TestABadProductFileIsRefusedWithItsCause(t *testing.T) {
	for cause, pairs := range map[string][]string{
		"vendorName is missing":                 {"vendorName: Example", "vendorName:"},
		"on line 6 is still a placeholder":      {"vendorName: Example", `vendorName: "[Vendor Name]"`},
		"on line 6 is not text":                 {"vendorName: Example", "vendorName: [Example]"},
		"k8sConformanceUrl must have the form":  {"k8sConformanceUrl", "other"},
		"must be a version":                     {"Version: v1.36", "Version: latest"},
		"is for Kubernetes v1.3, and":           {"Version: v1.36", "Version: v1.3"},
		"needs both metadata and spec":          {"spec:", "Spec:"},
		"spec lacks ai_inference":               {"ai_inference", "inference"},
		"listed twice":                          {"virtualized_accelerator", "gpu_sharing"},
		"with no id":                            {"id: gpu_sharing, ", ""},
		"a list for evidence":                   {"evidence: []", "evidence: none"},
		"must be empty, or one of":              {`status: ""`, "status: done"},
		"requires notes":                        {`status: ""`, "status: N/A"},
		"more than one YAML document":           {"spec:", "---\nspec:"},
		`"absent.md" is neither a URL nor`:      {"evidence: []", "evidence: [absent.md]"},
		`"../product.yaml" is neither a URL`:    {"evidence: []", "evidence: [../product.yaml]"},
		`"file://#x" names no file of your own`: {"evidence: []", "evidence: ['file://#x']"},
		"larger than the limit":                 {"# A checklist", "#" + strings.Repeat("x", maxProductSize)},
	} {
		NewWithT(t).Expect(New(allProven(), productWith(t, pairs...))).Error().To(MatchError(ContainSubstring(cause)))
	}
}

func TestALinkOutOfTheProductsFolderIsNotPublished(t *testing.T) {
	g, path := NewWithT(t), productWith(t, "evidence: []", "evidence: [own.md]")
	g.Expect(os.Symlink(productWith(t), filepath.Join(filepath.Dir(path), "own.md"))).To(Succeed())
	g.Expect(New(allProven(), path)).Error().To(MatchError(ContainSubstring("own.md")))
}

func TestAnUnfitReportOrFolderIsRefused(t *testing.T) {
	g, v := NewWithT(t), allProven()
	s, err := New(v, productWith(t))
	g.Expect(err).To(Succeed())
	g.Expect(s.Save(filepath.Dir(productWith(t)))).To(MatchError(ContainSubstring("is not empty")))
	v.Report.Sabotage = "gpu-oversold"
	g.Expect(New(v, productWith(t))).Error().To(MatchError(ContainSubstring("broken on purpose")))
}
