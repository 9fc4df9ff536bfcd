package record

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func TestOnlyProvenEvidenceIsRecordedAndNoneOverwritesAnother(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	report, files := &reports.Report{}, reports.Files{}
	verdicts := map[string]reports.Verdict{"a/x": reports.Proven, "a/y": reports.Refuted, "b/x": reports.Proven}
	for id, verdict := range verdicts {
		report.Claims = append(report.Claims, reports.Claim{
			ID: id, Verdict: verdict, Level: reports.Required, Fidelity: reports.Real, Evidence: reports.EvidencePath(id),
		})
		files[reports.EvidencePath(id)] = []byte(`"` + id + `"`)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	g.Expect(err).To(Succeed())
	g.Expect(reports.Write(dir, report, files, key)).To(Succeed())

	g.Expect(Of(dir, regexp.MustCompile("^a/"))).To(And(
		HaveField("Files", reports.Files{"x.json": []byte(`"a/x"`)}),
		HaveField("NotProven", ConsistOf(HaveField("ID", "a/y")))))
	g.Expect(Of(dir, regexp.MustCompile(""))).Error().To(MatchError(ContainSubstring("would both be x.json")))
	g.Expect(Of(dir, regexp.MustCompile("^c/"))).Error().To(MatchError(ContainSubstring("matches no claim")))
}
