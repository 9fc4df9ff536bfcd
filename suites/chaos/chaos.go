// Package chaos holds the claims that a protection holds while the cluster breaks. docs/chaos.md gives the method.
package chaos

import (
	"math"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/chaos"
	. "github.com/haruspex/haruspex/framework/match"
)

// timeout has room for a component that the kubelet is slow to restart.
const timeout = 8 * time.Minute

var spanTheFaults = HaveField("Timeline",
	Show("observations from before the faults until after them", chaos.Timeline.Spans))

// only matches evidence whose timeline has no event but these.
func only(whats ...string) types.GomegaMatcher {
	return HaveField("Timeline.Events", Every(Show(strings.Join(whats, " or "), func(e chaos.Event) bool {
		return slices.Contains(whats, e.What)
	})))
}

var forever = math.Inf(1)
