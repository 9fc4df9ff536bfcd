package site

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func TestEachPodNetworkHasAColumnOfItsOwn(t *testing.T) {
	for network, column := range map[string]string{"": "c 1.36", "default": "c 1.36", "cilium": "c 1.36 with cilium"} {
		report := &reports.Report{
			Target:      reports.Target{Cluster: "c"},
			Environment: reports.Environment{Kubernetes: "v1.36.3", Network: network},
		}
		NewWithT(t).Expect(newRun(&reports.Verified{Report: report}).Column).To(Equal(column))
	}
}
