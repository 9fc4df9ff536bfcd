package claimtest

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/reports"
	_ "github.com/haruspex/haruspex/suites" // Only a test in here can judge any claim by its id.
)

// unrecorded has no evidence from a cluster, since it takes a real GPU. Its suite's test makes some up.
const unrecorded = "gpu/compute-share-holds"

// This holds of every claim, whether or not its suite has a test that calls Recorded. Where one arm is
// as recorded, the other arm's matcher alone stands between that evidence and a pass.
func TestNoClaimIsProvenByEmptyOrSwappedArms(t *testing.T) {
	NewWithT(t).Expect(catalog.Claims()).NotTo(BeEmpty())
	for _, c := range catalog.Claims() {
		g := NewWithT(t)
		arms := map[string]json.RawMessage{
			"null": []byte("null"), "{}": []byte("{}"), "[]": []byte("[]"),
			"0": []byte("0"), `""`: []byte(`""`), "false": []byte("false"),
		}
		if c.ID != unrecorded {
			var recorded claim.Arms[json.RawMessage]
			evidence, err := os.ReadFile(filepath.Join("..", "..", "suites", c.Suite(), "testdata", path.Base(c.ID)+".json"))
			g.Expect(err).To(Succeed())
			g.Expect(json.Unmarshal(evidence, &recorded)).To(Succeed())
			arms["the trial"], arms["the control"] = recorded.Trial, recorded.Control
		}
		for asTrial, trial := range arms {
			for asControl, control := range arms {
				proven := c.Judge(fmt.Appendf(nil, `{"trial": %s, "control": %s}`, trial, control)).Verdict == reports.Proven
				g.Expect(proven).To(Equal(asTrial == "the trial" && asControl == "the control"),
					"%s, with %s as its trial and %s as its control", c.ID, asTrial, asControl)
			}
		}
	}
}
