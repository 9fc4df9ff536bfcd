//go:build integration

package integration

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/session"
)

// team has a copy of the example, and a neighbour with a like name, in a cluster of their own.
type team struct {
	*tenant
	namespace string
}

const neighbours = `
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web-rpc, namespace: shop},
  spec: {replicas: 2, selector: {matchLabels: {app: rpc}}, template: {metadata: {labels: {app: rpc}},
    spec: {containers: [{name: rpc, image: %q, command: [/serving, serve, '{"names": ["rpc"]}'],
      readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}, lifecycle: {preStop: {sleep: {seconds: 3}}}}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: rpc, namespace: shop},
  spec: {selector: {app: rpc}, ports: [{port: 8080}]}}
`

func testSomebodyElsesService(e *estate) {
	namespace := "team-" + session.NewID()
	// This run loads both images into the nodes.
	e.gameDay(3, "--under", "pod-kill", "--period", "1s")
	id, _ := e.engine.ImageID(context.Background(), shopImage)
	probe := strings.Fields(e.output("images", "list", "--focus", "^pods/resize"))[0]
	objects := strings.NewReplacer(shopImage, images.Local(shopImage, id).Tag, "namespace: shop", "namespace: "+namespace).
		Replace(e.read(shopExample+"app/web.yaml") + fmt.Sprintf(neighbours, probe))
	e.apply("{apiVersion: v1, kind: Namespace, metadata: {name: users}}")
	e.during("{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + "}}")
	e.apply(objects)
	e.kubectl("--namespace="+namespace, "rollout", "status", "deployment", "--timeout=3m")

	for _, test := range []struct {
		name, faults string
		run          func(team)
	}{
		{"the audit log", "pod-kill,eviction,scale-down,drain,rollout", team.testWrites},
		{"kill -9 during a drain", "drain", team.testKilledDrain},
		{"kill -9 during a scale-down", "scale-down", team.testKilledScaleDown},
		{"the abort limit", "drain,rollout", team.testAbort},
	} {
		e.t.Run(test.name, func(t *testing.T) {
			flags := []string{"--service", namespace + "/web", "--workload", "deployment/web", "--under", test.faults}
			test.run(e.inSubtest(t).team(namespace, append(flags, "--path", "/healthz")))
		})
	}
	e.t.Run("gRPC", func(t *testing.T) {
		flags := []string{"--service", namespace + "/rpc", "--under", "rollout", "--protocol", "grpc", "--path", "/a.B/C"}
		u := e.inSubtest(t).team(namespace, flags)
		u.report(u.play("--allow", "disruptive"), 0)
	})
}

// team has exactly the role that `haruspex rbac resilience` prints.
func (e *estate) team(namespace string, flags []string) team {
	account := "team-" + session.NewID()
	e.kubectl("--namespace=users", "create", "serviceaccount", account)
	e.during(e.output(append([]string{"rbac", "resilience", "--name", account, "--service-account", "users:" + account},
		flags...)...))
	u := &tenant{
		estate: e, name: "system:serviceaccount:users:" + account, flags: flags,
		token: e.kubectl("--namespace=users", "create", "token", account),
	}
	u.configure(func(*api.Cluster, *api.AuthInfo) {})
	return team{u, namespace}
}

func (u team) play(more ...string) *process {
	return u.start(slices.Concat(
		[]string{"check", "resilience", "--kubeconfig", u.kubeconfig, "--context", "prod"}, u.flags, more)...)
}

func (u team) podsOf(app string) []string {
	return strings.Fields(u.kubectl("--namespace="+u.namespace, "get", "pods", "--selector=app="+app,
		"--output=jsonpath={.items[*].metadata.name}"))
}

func (u team) cordoned() string {
	return u.kubectl("get", "nodes", "--field-selector=spec.unschedulable=true", "--output=name")
}

func (u team) testWrites() {
	unasked := u.play()
	u.Expect(unasked.status()).To(Equal(2))
	u.Expect(unasked.printed()).To(ContainSubstring("--allow disruptive"))
	preview, bystanders := u.play("--dry-run"), u.podsOf("rpc")
	u.Expect(preview.status()).To(BeZero())
	for _, name := range append(u.podsOf("web"), u.cluster+"-worker", u.cluster+"-worker2") {
		u.Expect(preview.printed()).To(ContainSubstring(name))
	}
	u.Expect(preview.printed()).NotTo(ContainSubstring("web-rpc"))
	u.Expect(u.writes()).To(BeEmpty())

	u.report(u.play("--allow", "disruptive"), 0)
	var written []string
	for _, event := range u.writes() {
		on := event.ObjectRef
		written = append(written,
			fmt.Sprintf("%s %s/%s %s/%s", event.Verb, on.Resource, on.Subresource, on.Namespace, on.Name))
		if on.Resource == "nodes" {
			u.Expect(string(event.RequestObject.Raw)).To(MatchRegexp(
				`^\{"metadata":\{"annotations":\{"haruspex.dev/cordoned-by":[\w"]+\}\},"spec":\{"unschedulable":\w+\}\}$`))
		}
	}
	own, theirs := u.namespace+`/probe-\w+-0`, u.namespace+`/web-\w{7,}-\w+`
	u.Expect(written).To(HaveEach(MatchRegexp(`^((create|delete) pods/ ` + own + `|(delete pods/|create pods/eviction) ` +
		theirs + `|patch deployments/(scale)? ` + u.namespace + `/web|patch nodes/ /\S+-worker2?)$`)))
	u.Expect(written).To(ContainElement(HavePrefix("patch nodes/")))
	u.Expect(u.podsOf("rpc")).To(Equal(bystanders))
	u.expectAsItWas()
}

func (u team) expectAsItWas() {
	u.t.Helper()
	u.Expect(u.cordoned()).To(BeEmpty())
	u.Expect(u.replicas(u.namespace)).To(Equal("2"))
	u.Expect(u.kubectl("--namespace="+u.namespace, "get", "pods", "--selector="+session.RunLabel, "--output=name")).
		To(BeEmpty())
}

// killWhen kills the runner and its worker, which would otherwise undo the fault by itself.
func (u team) killWhen(state func() string, wanted OmegaMatcher, removed string) {
	p := u.play("--allow", "disruptive")
	u.Eventually(state, 3*time.Minute, 200*time.Millisecond).Should(wanted)
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.Process.Pid))
	var workers []int
	for _, list := range lists {
		children, _ := os.ReadFile(list) // the thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			workers = append(workers, pid)
		}
	}
	u.Expect(workers).To(HaveLen(1))
	u.Expect(p.Process.Signal(syscall.SIGSTOP)).To(Succeed())
	u.Expect(syscall.Kill(workers[0], syscall.SIGKILL)).To(Succeed())
	u.Expect(p.Process.Kill()).To(Succeed())
	p.status()
	u.Expect(state()).To(wanted)
	u.Expect(u.output("cleanup")).To(ContainSubstring(removed))
	u.expectAsItWas()
}

func (u team) testKilledDrain() { u.killWhen(u.cordoned, Not(BeEmpty()), "the cordon of the node") }

func (u team) testKilledScaleDown() {
	u.killWhen(func() string { return u.replicas(u.namespace) }, Equal("1"), "from 2 replicas to 1")
}

func (u team) testAbort() {
	u.kubectl("--namespace="+u.namespace, "delete", "poddisruptionbudget", "web")
	p := u.play("--allow", "disruptive")
	u.report(p, 1)
	u.Expect(u.periods(p)).To(HaveExactElements(
		HaveField("Aborted", true), HaveField("Untried", ContainSubstring("abort limit"))))
	u.expectAsItWas()
}
