package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/report/aiconformance"
	"github.com/haruspex/haruspex/reports"
)

func TestTheAIProfileIsTheClaimsThatTheRequirementsRestOn(t *testing.T) {
	g := NewWithT(t)
	claims, err := catalog.Selection{Profile: catalog.AI}.Claims()
	g.Expect(err).To(Succeed())
	var ids []string
	for _, c := range claims {
		ids = append(ids, c.ID)
		g.Expect(c.Level).To(Equal(reports.Required), c.ID)
		g.Expect(slices.ContainsFunc(catalog.Sabotages(), func(s *catalog.Sabotage) bool {
			return s.Expects(c.ID) == reports.Refuted
		})).To(BeTrue(), "%s needs a sabotage", c.ID)
	}
	g.Expect(ids).To(ConsistOf(aiconformance.Claims()))
	g.Expect(catalog.Selection{Profile: catalog.Full}.Claims()).NotTo(ContainElement(HaveField("Profile", catalog.AI)))
}

func TestOnlyAGenuineReportBecomesASubmission(t *testing.T) {
	g, u := NewWithT(t), copyOfStoredReport(t)
	product, err := filepath.Abs("../../internal/report/aiconformance/testdata/product.yaml")
	g.Expect(err).To(Succeed())
	export := []string{"export", "ai-conformance", "report-v1", "--key", "report-v1.pub"}
	u.expect(2, export...).To(ContainSubstring("--product is required"))
	export = append(export, "--product", product)
	u.expect(0, export...).To(ContainSubstring("shows 0 of the 8 MUST"))
	u.expect(0, "verify", "v1.36/caf-platform-beta/haruspex-report", "--key", "report-v1.pub").To(HavePrefix("genuine"))
	u.expect(2, export...).To(ContainSubstring("is not empty"))

	u.write("report-v1/summary.md", "# All is well")
	u.expect(4, append(export, "--out", "forged")...).To(ContainSubstring("was changed after signing"))
	g.Expect(os.Stat(filepath.Join(u.dir, "forged"))).Error().To(MatchError(os.ErrNotExist))
}
