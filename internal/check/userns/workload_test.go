package userns

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const (
	goodSpec = "{containers: [{name: c, image: a}]}"
	badSpec  = "{containers: [{name: c, image: a}], securityContext: {fsGroup: 70000}}"
	highID   = "breaks spec.securityContext.fsGroup"
)

// object has its name for a UID. kind is "APIVERSION KIND", and owner is "KIND NAME" or "".
func object(kind, name, owner, spec string) string {
	apiVersion, kind, _ := strings.Cut(kind, " ")
	owners := ""
	if ownerKind, ownerName, isOwned := strings.Cut(owner, " "); isOwned {
		owners = fmt.Sprintf("{apiVersion: v1, kind: %s, name: %s, uid: %[2]s, controller: true}", ownerKind, ownerName)
	}
	namespace, name, hasNamespace := strings.Cut(name, "/")
	if !hasNamespace {
		namespace, name = "shop", namespace
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, spec: %s,\n  "+
		"metadata: {namespace: %s, name: %s, uid: %[5]s, ownerReferences: [%s]}}",
		apiVersion, kind, spec, namespace, name, owners)
}

func templateOf(spec string) string { return "{template: {spec: " + spec + "}}" }

func TestWhichObjectsAreWorkloads(t *testing.T) {
	const prometheus, unknownKind = "monitoring.coreos.com/v1 Prometheus", "example.com/v1 Stack"
	web := object("apps/v1 Deployment", "web", "", templateOf(goodSpec))
	for _, test := range []struct {
		what            string
		documents, want []string
	}{
		{
			"what a controller makes is the same workload",
			[]string{
				object("v1 Pod", "p", "ReplicaSet old", badSpec),
				object("apps/v1 ReplicaSet", "old", "Deployment web", templateOf(badSpec)), web,
			},
			[]string{"Deployment shop/web:"},
		},
		{
			"what else it controls is not",
			[]string{web, object("apps/v1 DaemonSet", "agent", "Deployment web", templateOf(badSpec))},
			[]string{"Deployment shop/web:", "DaemonSet shop/agent: " + highID},
		},
		{
			"nor is a pod that a pod controls",
			[]string{object("v1 Pod", "driver", "", goodSpec), object("v1 Pod", "executor", "Pod driver", badSpec)},
			[]string{"Pod shop/driver:", "Pod shop/executor: " + highID},
		},
		{
			"objects that control each other",
			[]string{
				object(unknownKind, "a", "Stack b", templateOf(badSpec)), object(unknownKind, "b", "Stack a", templateOf(goodSpec)),
			},
			[]string{"Stack shop/a: " + highID, "Stack shop/b:"},
		},
		{
			"a template is found in any kind",
			[]string{
				object("keda.sh/v1alpha1 ScaledJob", "a", "", "{jobTargetRef: "+templateOf(badSpec)+"}"),
				object(unknownKind, "b", "", "{pools: ["+templateOf(goodSpec)+", "+templateOf(badSpec)+"]}"),
			},
			[]string{
				"ScaledJob shop/a: " + highID, "Stack shop/b: breaks spec.pools[1].template.spec, spec.securityContext.fsGroup",
			},
		},
		{
			"a kind with no template is named",
			[]string{object(prometheus, "a", "", "{hostPID: true}"), object(unknownKind, "b", "", "{size: 3}")},
			[]string{"Prometheus shop/a: not judged", "Stack shop/b: not judged"},
		},
		{
			"what it controls stands for its template",
			[]string{object(prometheus, "a", "", "{}"), object("apps/v1 StatefulSet", "b", "Prometheus a", templateOf(badSpec))},
			[]string{"Prometheus shop/a: breaks StatefulSet b, spec.securityContext.fsGroup"},
		},
		{
			"but not for another object's",
			[]string{
				object(unknownKind, "a", "", "{}"), object(prometheus, "b", "Stack a", "{}"),
				object("apps/v1 Deployment", "c", "Stack a", templateOf(goodSpec)),
			},
			[]string{"Stack shop/a: not judged Prometheus b"},
		},
	} {
		NewWithT(t).Expect(briefs(load(t, Check{}, test.documents...).assessed())).To(Equal(test.want), test.what)
	}
}

func TestAKindIsExcusedByName(t *testing.T) {
	for kind, want := range map[string]status{
		"stack": excused, "Stack.example.com": excused, "Stack.example.org": incomplete, "Pod": incomplete,
	} {
		e := load(t, Check{ExcusedKinds: []string{kind}}, object("example.com/v1 Stack", "a", "", "{}"))
		NewWithT(t).Expect(e.assessed()[0].status()).To(Equal(want), kind)
	}
}

func TestPatches(t *testing.T) {
	for text, want := range map[string]string{
		`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: "db; rm"}, spec: ` + templateOf(goodSpec) + "}": "" +
			`kubectl --namespace=shop patch 'statefulset.apps/db; rm' --type=merge ` +
			`--patch '{"spec":{"template":{"spec":{"hostUsers":false}}}}'`,
		object("example.com/v1 Stack", "a", "", "{pools: ["+templateOf(goodSpec)+"]}"): "" +
			`--type=json --patch '[{"op":"add","path":"/spec/pools/0/template/spec/hostUsers","value":false}]'`,
		object("v1 Pod", "a", "", goodSpec):        `merge {"spec":{"hostUsers":false}} into its manifest`,
		object("v1 Pod", "a", "Stack b", goodSpec): "none: its controller writes its pods",
	} {
		NewWithT(t).Expect(load(t, Check{}, text).workloads[0].patch()).To(ContainSubstring(want))
	}
}

func TestOnlyAWorkloadThatIsKnownToFitGetsAPatch(t *testing.T) {
	e := load(t, Check{}, object("v1 Pod", "a", "", badSpec), podMounting("persistentVolumeClaim: {claimName: a}"),
		object("v1 Pod", "b", "", goodSpec))
	var out page
	e.printAll(&out, e.assessed())
	NewWithT(t).Expect(out.String()).To(MatchRegexp(
		`^blocked Pod shop/a\n  breaks .*\nincomplete Pod shop/p\n  unknown .*\nfits Pod shop/b\n  patch .*\n$`))
}

func TestKnativesProbesNeedNoPort(t *testing.T) {
	e := load(t, Check{}, object("serving.knative.dev/v1 Service", "a", "", templateOf(`{containers: [{image: a,
  ports: [{containerPort: 9000}], readinessProbe: {httpGet: {path: /}}, livenessProbe: {tcpSocket: {port: 81}}}]}`)))
	NewWithT(t).Expect(e.workloads[0].pods[0].template.Spec.Containers[0]).To(And(
		HaveField("ReadinessProbe.HTTPGet.Port.IntVal", int32(9000)),
		HaveField("LivenessProbe.TCPSocket.Port.IntVal", int32(81))))
}
