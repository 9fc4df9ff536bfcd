package gpu

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/reports"
)

// The evidence in testdata/hami is from HAMi v2.10.0 and NVIDIA's container runtime, over a substitute driver.
func judgeUnderHAMi(t *testing.T, id, file string) catalog.Judgement {
	t.Helper()
	evidence, err := os.ReadFile(filepath.Join("testdata", "hami", file+".json"))
	NewWithT(t).Expect(err).To(Succeed())
	return catalog.FindClaim(id).Judge(evidence)
}

func TestWhatHAMiAnswered(t *testing.T) {
	for _, name := range []string{
		"memory-limit-holds", "misnamed-resource-never-schedules", "neighbour-is-unharmed", "no-oversubscription",
		"no-request-no-device", "preload-limit-is-not-a-boundary", "works-unprivileged",
		"crash-is-contained", "freed-memory-is-cleared", "share-comes-back",
	} {
		NewWithT(t).Expect(judgeUnderHAMi(t, "gpu/"+name, name).Verdict).To(Equal(reports.Proven), name)
	}
}

// Only the chart's scheduler.overwriteEnv hid the GPU. The two pods that went through the webhook saw none.
func TestAPodThatSkipsHAMisWebhookRefutes(t *testing.T) {
	judged := judgeUnderHAMi(t, noRequestNoDevice.ID, "only-overwrite-env")
	NewWithT(t).Expect(judged.Verdict).To(Equal(reports.Refuted))
	NewWithT(t).Expect(judged.Reason).To(ContainSubstring(`"skipsWebhook":true`))
}

func TestHAMiDoesNotCountMemoryFromAPool(t *testing.T) {
	judged := judgeUnderHAMi(t, otherAllocatorsCount.ID, "other-allocators-count")
	NewWithT(t).Expect(judged.Verdict).To(Equal(reports.Refuted))
	NewWithT(t).Expect(judged.Reason).To(ContainSubstring("cuMemAllocFromPoolAsync"))
}
