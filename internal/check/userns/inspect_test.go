package userns

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestPodFindings(t *testing.T) {
	const plain = "containers: [{name: c}], "
	onNodes := func(terms string) string {
		return plain + "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"{nodeSelectorTerms: [" + terms + "]}}}"
	}
	term := func(systems string) string {
		return "{matchExpressions: [{key: kubernetes.io/os, operator: In, values: [" + systems + "]}]},"
	}
	for _, test := range []struct{ spec, want string }{
		{"containers: [{name: c, securityContext: {runAsUser: 65535}}]", ""},
		{
			plain + "initContainers: [{name: i, securityContext: {runAsGroup: 65536}}]",
			"breaks container i: securityContext.runAsGroup",
		},
		{plain + "securityContext: {supplementalGroups: [1, 70000]}", "breaks spec.securityContext.supplementalGroups"},
		{plain + "securityContext: {fsGroup: 70000}", "breaks spec.securityContext.fsGroup"},
		{
			"containers: [{name: c, securityContext: {capabilities: {add: [NET_BIND_SERVICE, SYS_ADMIN]}}}]",
			"weakens container c: securityContext",
		},
		{plain + "volumes: [{name: unmounted, nfs: {server: a, path: /}}]", ""},
		{plain + "nodeSelector: {kubernetes.io/os: windows}", "breaks spec"},
		{onNodes(term("windows")), "breaks spec"},
		{onNodes(term("windows, linux")), ""},
		{onNodes(term("windows") + term("linux")), ""},
		{plain + "runtimeClassName: kata", "unknown spec.runtimeClassName"},

		{"containers: [{name: c, resources: {limits: {cpu: 1, hugepages-2Mi: 2Mi, example.com/fpga: 0}}}]", ""},
		{"containers: [{name: c, resources: {limits: {example.com/fpga: 1}}}]", "unknown container c: resources"},
		{
			plain + "initContainers: [{name: i, resources: {requests: {deviceclass.resource.kubernetes.io/fpga: 1}}}]",
			"unknown container i: resources",
		},
		{plain + "resourceClaims: [{name: board, resourceClaimName: absent}]", "unknown resource claim board"},
	} {
		NewWithT(t).Expect(load(t, Check{}, podWith(test.spec)).assessed()[0].brief()).To(Equal(test.want), test.spec)
	}
}

func TestEachClassOfAResourceClaimNeedsItsOwnExcuse(t *testing.T) {
	e := load(t, Check{Excuses: []string{"device=fpga.example.com"}},
		podWith("containers: [{name: c}], resourceClaims: [{name: board, resourceClaimTemplateName: boards}]"),
		`{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: boards}, spec: {spec: {devices:
  {requests: [{name: a, firstAvailable: [{name: a, deviceClassName: fpga.example.com},
    {name: b, deviceClassName: asic.example.com}]}]}}}}`)
	NewWithT(t).Expect(e.assessed()[0].Findings).To(ConsistOf(
		HaveField("ExcusedBy", "--excuse device=fpga.example.com"),
		HaveField("Excusable", "--excuse device=asic.example.com")))
}

func TestHostPaths(t *testing.T) {
	for _, test := range []struct {
		source, mount string
		want          effect
	}{
		{"path: /proc", "", breaks},
		{"path: /proc/1/ns/", "", breaks},
		{"path: //sys/./class", "", breaks},
		{"path: /sys/fs/cgroup", "", breaks},
		{"path: /dev/pts", "", breaks},
		{"path: /etc/mtab", "", breaks},
		{"path: /", "subPath: proc", breaks},
		{"path: /", "subPathExpr: sys/$(A)", breaks},
		{"path: /", "subPathExpr: $(A)", unknown},
		{"path: /dev", "", unknown},
		{"path: /dev/fuse", "", unknown},
		{"path: /opt/card, type: CharDevice", "", unknown},
		{"path: /mnt/share", "", unknown},
		{"path: /", "", weakens},
		{"path: /dev/shm", "", weakens},
		{"path: /var/log", "subPathExpr: $(A)", weakens},
		{"path: /processes", "", weakens},
		{"path: /system", "", weakens},
	} {
		a := load(t, Check{}, podWith("containers: [{name: c, volumeMounts: [{name: v, mountPath: /v, "+test.mount+"}]}], "+
			"volumes: [{name: v, hostPath: {"+test.source+"}}]")).assessed()[0]
		NewWithT(t).Expect(a.Findings[0].Effect).To(Equal(test.want), "%v", test)
		NewWithT(t).Expect(a.has(weakens)).To(BeTrue(), "%v", test)
	}
}

func TestTheOlderLabelSelectsWindowsToo(t *testing.T) {
	e := load(t, Check{}, podWith("containers: [{name: c}], nodeSelector: {beta.kubernetes.io/os: windows}"))
	NewWithT(t).Expect(e.assessed()[0].brief()).To(Equal("breaks spec"))
}
