//go:build integration

package integration

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	kruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/run/keystore"
	"github.com/haruspex/haruspex/reports"
)

var runsNamespace = MatchRegexp(`^(hx-.*-[0-9a-f]{8}-|haruspex-)[0-9a-f]{8}$`)

func countOf(report *reports.Report, wanted reports.Verdict) int {
	return len(slices.DeleteFunc(slices.Clone(report.Claims), func(c reports.Claim) bool { return c.Verdict != wanted }))
}

func testNothingAllowed(e *estate) {
	u := e.tenant("cautious", e.everywhere())
	e.kubectl("create", "clusterrolebinding", "cautious-may-do-anything", "--clusterrole=cluster-admin", "--user="+u.name)
	e.Expect(u.says(0, "run", "--dry-run")).To(And(
		MatchRegexp(`would try +egress/default-deny: networkpolicies, pods, services\n`),
		MatchRegexp(`would skip +escape/node-file-denied: .*--allow intrusive`),
	))
	e.Expect(u.writes()).To(BeEmpty())

	e.leavingAllAsItWas(func() {
		report, _ := u.run(3, "run")
		e.Expect(countOf(report, reports.Proven)).To(BeNumerically(">=", 15))
		e.Expect(countOf(report, reports.Refuted) + countOf(report, reports.Inconclusive)).To(BeZero())
		e.Expect(report.Claims).To(ContainElements(
			skipped("autoscale/hpa-follows-cpu", "does not serve metrics.k8s.io"),
			skipped("escape/node-file-denied", "privileged"),
		))
	})
	for _, event := range u.writes() {
		on := event.ObjectRef
		namespace := on.Namespace
		if namespace == "" && on.Resource == "namespaces" {
			namespace = on.Name
		}
		e.Expect(namespace).To(runsNamespace, event.RequestURI)
		// This reads the raw request, so that it does not share the guard's mistakes.
		e.Expect(string(cmp.Or(event.RequestObject, &kruntime.Unknown{}).Raw)).NotTo(
			MatchRegexp(`"(privileged|host(PID|IPC|Network))":true|"hostPath"|"capabilities":\{"add"|enforce":"privileged`),
		)
	}
	u.says(2, "run", "--under", "pod-kill")
}

func testIntrusive(e *estate) {
	u := e.tenant("thorough", e.everywhere("--allow", "intrusive"))
	e.leavingAllAsItWas(func() {
		report, _ := u.run(0, "run", "--skip", "^(autoscale/|egress/outside)")
		for _, c := range report.Claims {
			if c.Verdict != reports.Proven {
				e.Expect(c.Reason).To(Equal("no node offers a GPU"), c.ID)
			}
		}
	})
	bound := 0
	for _, event := range u.writes() {
		e.Expect(event.ObjectRef.Namespace).To(Or(BeEmpty(), runsNamespace), event.RequestURI)
		resource := event.ObjectRef.Resource
		if event.Verb == "create" &&
			(strings.HasSuffix(resource, "policybindings") || strings.HasSuffix(resource, "webhookconfigurations")) {
			e.Expect(string(event.RequestObject.Raw)).To(
				MatchRegexp(`"namespaceSelector":.*("key":"haruspex.dev/run","operator":"In"|"kubernetes.io/metadata.name":"hx-)`),
			)
			bound++
		}
	}
	e.Expect(bound).To(BeNumerically(">", 20))
}

func testKilledForeignRun(e *estate) {
	u := e.tenant("killed", e.everywhere("--allow", "intrusive", "--focus", "^(kubelet|escape)/"))
	e.leavingAllAsItWas(func() {
		p := u.begin("run", "--verbose")
		e.Eventually(p.printed, 3*time.Minute).Should(ContainSubstring("proven"))
		e.Expect(p.Process.Kill()).To(Succeed())
		p.status()
		e.Expect(e.output("cleanup")).To(ContainSubstring("namespaces/haruspex-"))
	})
}

func testJob(e *estate) {
	located, err := command.Command{
		Args: []string{"go", "mod", "download", "-json", "github.com/openreports/reports-api@v0.2.1"},
		Dir:  e.t.TempDir(),
	}.Run(e.t.Context())
	e.Expect(err).To(Succeed())
	var module struct{ Dir string }
	e.Expect(json.Unmarshal([]byte(located), &module)).To(Succeed())
	e.apply(e.read(filepath.Join(module.Dir, "config/crd/openreports.io_clusterreports.yaml")))
	e.namespace("fleet", "pod-security.kubernetes.io/enforce=restricted")
	private, public := keystore.Paths(e.keyDir)
	e.kubectlWith(e.read(private), "--namespace=fleet", "create", "secret", "generic", "signer",
		"--from-file=haruspex.key=/dev/stdin")
	e.apply(e.output(append([]string{
		"manifests", "job", "--key-secret", "signer", "--cluster-report", "nightly", "--cluster-name", "edge-7",
		"--allow-skips", "--focus", "^(pods/resize-in-place|escape/node-file-denied)$",
	}, e.within("fleet")...)...))
	status := func() string {
		return e.kubectl("--namespace=fleet", "get", "job", "haruspex", "--output=jsonpath={.status.conditions[*].type}")
	}
	e.Eventually(status, 4*time.Minute, time.Second).Should(MatchRegexp("Complete|Failed"))
	log := e.kubectl("--namespace=fleet", "logs", "job/haruspex")
	e.Expect(status()).To(ContainSubstring("Complete"), log)

	// These are the commands in the docs.
	dir := e.t.TempDir()
	_, err = command.Command{
		Args:  []string{"sh", "-c", "sed -n 's/^archive: //p' | base64 -d | tar -xz"},
		Dir:   dir,
		Stdin: strings.NewReader(log),
	}.Run(e.t.Context())
	e.Expect(err).To(Succeed())
	e.Expect(e.output("verify", dir, "--key", public)).To(ContainSubstring("1 proven, 1 skipped"))
	e.Expect(e.kubectl("get", "clusterreport", "nightly",
		"--output=jsonpath={.summary.pass} {.summary.skip} {.results[*].policy}")).
		To(Equal("1 1 escape/node-file-denied pods/resize-in-place"))
}
