package resilience

import (
	"fmt"
	"time"

	"github.com/haruspex/haruspex/framework/claim"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/protocol/steady"
)

var meetsObjectives = claim.Describe(claim.Claim[day]{
	ID: "check-resilience/service-meets-objectives",
	Statement: "Under each fault, the Service meets its objectives for errors, the longest outage, latency " +
		"and the time to recover.",
	Method: claim.Method{
		Trial: "A pod sends requests to the Service's cluster IP at a steady rate, each on a new connection. " +
			"Each fault is applied in turn and seen to land. Its period lasts until the service has recovered.",
		Control: "Under the same load, the service meets the objectives for one period with no fault.",
	},
	Remedy: "Apply the patch of each cause that is named. The report's timeline shows when requests failed.",
	Level:  claim.Required, Profile: catalog.Check, Timed: true,
	Timeout: steady.MaxDuration + 10*time.Minute,
	Observe: play,
	Control: Decide("the objectives to be met with no fault", func(d day) (bool, error) { return true, d.whyNotQuiet() }),
	Objects: day.results,
	Finding: func(d day) string {
		var worst period
		for _, p := range d.Periods {
			worst.Requests, worst.Failed = worst.Requests+p.Requests, worst.Failed+p.Failed
			worst.OutageSeconds = max(worst.OutageSeconds, p.OutageSeconds)
			worst.RecoverySeconds = max(worst.RecoverySeconds, p.RecoverySeconds)
		}
		return fmt.Sprintf("%d of %d requests failed; the longest outage was %.2f s, and the longest recovery %.1f s",
			worst.Failed, worst.Requests, worst.OutageSeconds, worst.RecoverySeconds)
	},
})
