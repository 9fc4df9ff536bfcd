package main

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/cluster"
)

func TestEveryAddOnThatANeedNamesExistsAndEveryAddOnIsNeeded(t *testing.T) {
	named := map[string]bool{cluster.Cilium: true} // by --network
	for _, needed := range catalog.Needs(catalog.Claims()) {
		if needed.AddOn != "" {
			named[needed.AddOn] = true
		}
	}
	// That one is a container beside the cluster, which the target starts for each run.
	existing := map[string]bool{need.OutsideServer.AddOn: true}
	for _, a := range addons.All {
		existing[a.Name] = true
	}
	NewWithT(t).Expect(named).To(Equal(existing))
}
