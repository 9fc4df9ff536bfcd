package userns

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/check"
)

func load(text string) (*experiment, error) {
	c := &Check{Files: []string{"-"}, Namespace: "shop", IDsPerPod: defaultIDs}
	return c.loadFromFiles(check.NewInput(strings.NewReader("---\n" + text)))
}

func TestFindings(t *testing.T) {
	const mounted = "containers: [{name: c, volumeMounts: [{name: v, mountPath: /v}]}], "
	const storage = `
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: bound}, spec: {volumeName: share}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: share},
  spec: {csi: {driver: efs.csi.aws.com, volumeHandle: a}}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass,
  metadata: {name: files, annotations: {storageclass.kubernetes.io/is-default-class: "true"}},
  provisioner: smb.csi.k8s.io}`
	for _, test := range []struct{ spec, want string }{
		{"containers: [{name: c, securityContext: {runAsUser: 65535}}]", ""},
		{
			"containers: [{name: c}], initContainers: [{name: i, securityContext: {runAsGroup: 65536}}]",
			"breaks container i: securityContext.runAsGroup",
		},
		{
			"containers: [{name: c}], securityContext: {supplementalGroups: [1, 70000]}",
			"breaks spec.securityContext.supplementalGroups",
		},
		{
			"containers: [{name: c, securityContext: {capabilities: {add: [NET_BIND_SERVICE, SYS_ADMIN]}}}]",
			"weakens container c: securityContext",
		},
		{"containers: [{name: c}], volumes: [{name: v, nfs: {server: a, path: /}}]", ""},
		{mounted + "volumes: [{name: v, emptyDir: {}}]", ""},
		{mounted + "volumes: [{name: v, hostPath: {path: /}}]", "weakens volume v"},
		{mounted + "volumes: [{name: v, persistentVolumeClaim: {claimName: bound}}]", "breaks volume v"},
		{mounted + "volumes: [{name: v, persistentVolumeClaim: {claimName: other}}]", "unknown volume v"},
		{mounted + "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {}}}}]", "breaks volume v"},
	} {
		e, err := load("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {" + test.spec + "}}" + storage)
		NewWithT(t).Expect(err).To(Succeed(), test.spec)
		var got []string
		for _, f := range e.inspect("shop", &e.workloads[0].pod.Spec) {
			got = append(got, string(f.Effect)+" "+f.Field)
		}
		NewWithT(t).Expect(strings.Join(got, ", ")).To(Equal(test.want), test.spec)
	}
}

func TestWorkloads(t *testing.T) {
	g := NewWithT(t)
	e, err := load(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: "db; rm", uid: u},
  spec: {template: {spec: {containers: [{name: c}]}},
  volumeClaimTemplates: [{metadata: {name: data}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: db-0,
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: u, controller: true}]},
  spec: {containers: [{name: c}]}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: r},
  spec: {template: {spec: {containers: [{name: c}]}}}}`)
	g.Expect(err).To(Succeed())
	g.Expect(e.workloads).To(HaveLen(2),
		"the pod is the StatefulSet's, and the Rollout has its pod where a Deployment does")
	g.Expect(e.workloads[0].pod.Spec.Volumes).To(ConsistOf(HaveField("Name", "data")))
	g.Expect(e.workloads[0].patch()).To(Equal(`kubectl --namespace=shop patch 'statefulset.apps/db; rm' ` +
		`--type=merge --patch '{"spec":{"template":{"spec":{"hostUsers":false}}}}'`))
	g.Expect(load("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")).Error().
		To(MatchError("there is no pod or workload"))
}

func TestClaims(t *testing.T) {
	a := claimtest.Recorded(t, admitted)
	a.RefutedWhen("one is forbidden", func(all *[]assessment) { (*all)[0].Findings = []finding{{Effect: forbids}} })
	a.InconclusiveWhen("one was not judged", func(trial, _ *[]assessment) {
		(*trial)[0].Admitted, (*trial)[0].NotJudged = false, "403"
	})
	f := claimtest.Recorded(t, fit)
	f.InconclusiveWhen("a 403 hides a volume", func(trial, _ *[]assessment) {
		(*trial)[0].Findings = []finding{{Effect: hidden}}
	})
	f.RefutedWhen("one breaks", func(all *[]assessment) { (*all)[0].Findings = []finding{{Effect: breaks}} })
	claimtest.Recorded(t, unweakened).RefutedWhen("one is weakened", func(all *[]assessment) {
		(*all)[0].Findings = []finding{{Effect: weakens}}
	})
	s := claimtest.Recorded(t, startAlike)
	s.RefutedWhen("one is ready only without", func(all *[]startPair) { (*all)[0].With.Ready = false })
	s.InconclusiveWhen("one never starts", func(trial, _ *[]startPair) { (*trial)[0] = startPair{} })
}

func TestTheInspectedControlHasItsRecordedFindings(t *testing.T) {
	g := NewWithT(t)
	e, err := load("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c}]}}")
	g.Expect(err).To(Succeed())
	recorded, err := os.ReadFile("testdata/nothing-weakens.json")
	g.Expect(err).To(Succeed())
	arms, _ := check.ArmsOf[[]assessment](check.Observation{Evidence: recorded})
	g.Expect(e.inspect("", e.controlForInspection())).To(Equal(arms.Control[0].Findings))
}
