package setting_test

import (
	"fmt"

	"github.com/haruspex/haruspex/framework/setting"
)

// Declare these as package variables. Read them in Observe, by which time the command line has been parsed.
func Example() {
	replicas := setting.Int("acme-replicas", 3, 1, 20, "acme claims: how many pods to start")
	tier := setting.Choice("acme-tier", "acme claims: the storage to test", "standard", "premium")

	// With no --acme-replicas or --acme-tier, they have their defaults.
	fmt.Println(*replicas, *tier)
	// Output: 3 standard
}
