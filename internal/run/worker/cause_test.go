package worker

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/kube/dump"
	"github.com/haruspex/haruspex/reports"
)

func TestTheLikelyCause(t *testing.T) {
	refuted := reports.Claim{Verdict: reports.Refuted, Reason: "Unauthorized", Evidence: "e", Fidelity: reports.Real}
	emulated := reports.Claim{Verdict: reports.Refuted, Fidelity: reports.Emulated}
	stopped := func(reason string) reports.Claim { return reports.Claim{Verdict: reports.Inconclusive, Reason: reason} }
	pending := dump.Dump{Pods: "the pod p fits no node"}
	for _, c := range []struct {
		entry   reports.Claim
		found   dump.Dump
		changed []string
		want    string
	}{
		{emulated, pending, nil, "the emulated set-up"},
		{refuted, pending, nil, "the cluster itself"},
		{refuted, dump.Dump{}, []string{"hostUsers"}, "changed hostUsers"},
		{refuted, dump.Dump{Infrastructure: "an add-on is not healthy"}, nil, "an add-on is not healthy"},
		{stopped("waited 90s for the pod p to start"), pending, []string{"securityContext"}, "fits no node"},
		{stopped("waiting for the pod p: ErrImageNeverPull"), pending, []string{"image"}, "changed image"},
		{stopped("waited 90s for the pod p to start"), dump.Dump{}, nil, "--timeout-scale"},
		{stopped(`pods is forbidden: User "u" cannot create`), pending, nil, "haruspex rbac"},
		{stopped(`pods "p" is forbidden: exceeded quota`), dump.Dump{}, nil, "ResourceQuota"},
	} {
		NewWithT(t).Expect(likelyCause(c.entry, c.found, c.changed)).To(ContainSubstring(c.want))
	}
	NewWithT(t).Expect(likelyCause(stopped("something new"), dump.Dump{}, nil)).To(BeEmpty(), "no guess is made up")
}
