//go:build integration

package integration

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/reports"
)

// TestForeign treats one kind cluster as somebody else's. It runs the real program, which `make e2e-foreign` names.
func TestForeign(t *testing.T) {
	m := newMachine(t)
	m.program = os.Getenv("HARUSPEX_TEST_PROGRAM")
	m.Expect(m.program).To(BeARegularFile(), "run `make e2e-foreign`")
	e := newEstate(m)
	for _, test := range []struct {
		name string
		run  func(*estate)
	}{
		{"a private registry", testPrivateRegistry},
		{"rights in one namespace", testOneNamespace},
		{"restricted pods and quotas", testRestrictedAndQuotas},
		{"nodes that will not do", testIneligibleNodes},
		{"proxies and plugins", testProxiesAndPlugins},
		{"node pools", testNodePools},
		{"real workloads, with nothing allowed", testNothingAllowed},
		{"real workloads, with the least intrusive role", testIntrusive},
		{"an injected variable, sidecar, volume and label", testInjections},
		{"a substitute shows however the cluster is reached", testFidelityIsTheClusters},
		{"a killed run", testKilledForeignRun},
		{"a Job", testJob},
		{"check userns", testCheckUserns},
		{"check userns -A", testCheckUsernsAudit},
	} {
		t.Run(test.name, func(t *testing.T) {
			own := *e
			own.machine = m.in(t)
			test.run(&own)
		})
	}
}

const (
	estateName                     = "haruspex-foreign"
	controlPlane, worker1, worker2 = estateName + "-control-plane", estateName + "-worker", estateName + "-worker2"
)

// estate is a cluster with an audit log, add-ons and a workload of its own, and a registry.
type estate struct {
	*machine
	// cluster defaults to estateName.
	cluster  string
	registry string
	admin    *clientcmdapi.Config
	// defaultDeny is from a run by --cluster. No later one can be: once a node has pulled the probe with a Secret,
	// its kubelet refuses that image to pods that have none.
	defaultDeny reports.Claim
}

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, userGroups: ["system:serviceaccounts:users"], resources: [{group: "", resources: [secrets]}]}
- {level: Request, userGroups: ["system:serviceaccounts:users"]}
`

const estateShape = `kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
- {role: control-plane, extraMounts: [{hostPath: %q, containerPath: /audit/policy.yaml}]}
- {role: worker, labels: {pool: blue}}
- {role: worker, labels: {pool: green}}
kubeadmConfigPatches:
- |
  kind: ClusterConfiguration
  apiServer:
    extraArgs: {audit-policy-file: /audit/policy.yaml, audit-log-path: /audit/log, audit-log-maxsize: "2000"}
    extraVolumes: [{name: audit, hostPath: /audit, mountPath: /audit}]
`

func newEstate(m *machine) *estate {
	m.t.Cleanup(func() { m.Expect(m.start("cluster", "down", estateName).status()).To(BeZero()) })
	shape := m.file(fmt.Sprintf(estateShape, m.file(auditPolicy)))
	m.Expect(m.start("cluster", "up", estateName, "--kind-config", shape).status()).To(BeZero())
	// This run installs the add-ons that the cluster is then taken to have come with.
	const focus = "^(egress/default-deny|sandbox/no-api-credentials)$"
	first := m.report(m.start("run", "--cluster", estateName, "--focus", focus), 0)
	kept, err := cluster.Find(estateName)
	m.Expect(err).To(Succeed())
	e := &estate{machine: m, defaultDeny: first.Claims[0]}
	e.admin, err = clientcmd.LoadFromFile(kept.Kubeconfig())
	m.Expect(err).To(Succeed())
	e.kubectl("create", "namespace", "users")
	e.startRegistry()
	e.namespace("shop")
	e.apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop},
  spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}},
    spec: {imagePullSecrets: [{name: pull}], containers: [{name: web, image: %q, args: [idle, web]}]}}}}`,
		e.images()[0]))
	e.kubectl("--namespace=shop", "rollout", "status", "deployment/web", "--timeout=2m")
	return e
}

func (e *estate) clusterName() string      { return cmp.Or(e.cluster, estateName) }
func (e *estate) controlPlaneNode() string { return e.clusterName() + "-control-plane" }

func (e *estate) onNode(node, input string, args ...string) string {
	e.t.Helper()
	call := e.engine.Command(append([]string{"exec", "--interactive", node}, args...)...)
	call.Stdin = strings.NewReader(input)
	printed, err := call.Run(context.Background())
	e.Expect(err).To(Succeed())
	return printed
}

func (e *estate) kubectlWith(input string, args ...string) string {
	e.t.Helper()
	return e.onNode(e.controlPlaneNode(), input,
		append([]string{"kubectl", "--kubeconfig=/etc/kubernetes/admin.conf"}, args...)...)
}

func (e *estate) kubectl(args ...string) string { return e.kubectlWith("", args...) }

func (e *estate) apply(manifest string) {
	e.kubectlWith("---\n"+manifest, "apply", "--server-side", "--filename=-")
}

// during has objects only until the test ends.
func (e *estate) during(manifest string) {
	e.apply(manifest)
	e.t.Cleanup(func() { e.kubectlWith("---\n"+manifest, "delete", "--filename=-") })
}

// namespace makes one with the pull secret in it.
func (e *estate) namespace(name string, labels ...string) {
	e.kubectl("create", "namespace", name)
	e.kubectl(append([]string{"label", "namespace", name, "tested=yes"}, labels...)...)
	e.kubectl("--namespace="+name, "create", "secret", "docker-registry", "pull", "--docker-server="+e.registry,
		"--docker-username="+registryUser, "--docker-password="+registryPassword)
	e.kubectl("--namespace="+name, "wait", "--for=create", "serviceaccount/default")
}

// output is what a command prints. It must succeed.
func (m *machine) output(args ...string) string {
	m.t.Helper()
	printed, err := command.New(append([]string{m.program}, args...)...).Run(context.Background())
	m.Expect(err).To(Succeed())
	return printed
}

// tenant is somebody with a kubeconfig, and the flags that all their commands have.
type tenant struct {
	*estate
	name, token, kubeconfig string
	flags                   []string
}

// tenant has exactly the role that `haruspex rbac` prints for flags and granted.
func (e *estate) tenant(name string, flags []string, granted ...string) *tenant {
	e.kubectl("--namespace=users", "create", "serviceaccount", name)
	e.apply(e.output(slices.Concat(
		[]string{"rbac", "--name", name, "--service-account", "users:" + name},
		flags,
		granted,
	)...))
	u := &tenant{
		estate: e,
		name:   "system:serviceaccount:users:" + name,
		token:  e.kubectl("--namespace=users", "create", "token", name),
		flags:  flags,
	}
	u.configure(func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo) {})
	return u
}

func (e *estate) everywhere(more ...string) []string {
	return append([]string{"--registry", e.registry, "--pull-secret", "shop/pull"}, more...)
}

func (e *estate) within(namespace string) []string {
	return []string{"--registry", e.registry, "--pull-secret", "pull", "--namespace", namespace}
}

// configure writes a kubeconfig whose current context leads nowhere, and whose authority is a relative path.
func (u *tenant) configure(change func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) {
	own, dir := u.admin.Clusters["kind-"+u.clusterName()], u.t.TempDir()
	server := &clientcmdapi.Cluster{Server: own.Server, CertificateAuthority: "ca.crt"}
	user := &clientcmdapi.AuthInfo{Token: u.token}
	change(server, user)
	u.kubeconfig = filepath.Join(dir, "config")
	u.Expect(os.WriteFile(filepath.Join(dir, "ca.crt"), own.CertificateAuthorityData, 0o600)).To(Succeed())
	u.Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "other", AuthInfos: map[string]*clientcmdapi.AuthInfo{"me": user},
		Clusters: map[string]*clientcmdapi.Cluster{"prod": server, "other": {Server: "https://127.0.0.1:0"}},
		Contexts: map[string]*clientcmdapi.Context{
			"prod":  {Cluster: "prod", AuthInfo: "me"},
			"other": {Cluster: "other", AuthInfo: "me"},
		},
	}, u.kubeconfig)).To(Succeed())
}

func (u *tenant) begin(args ...string) *process {
	return u.start(slices.Concat(
		args[:1],
		u.flags,
		args[1:],
		[]string{"--kubeconfig", u.kubeconfig, "--context", "prod"},
	)...)
}

// says returns what a command printed, which has no credential in it.
func (u *tenant) says(status int, args ...string) string {
	u.t.Helper()
	p := u.begin(args...)
	u.Expect(p.status()).To(Equal(status))
	return u.withNoCredential(p.printed())
}

// run returns a report that verifies, and all its text with the run's output, which has no credential in it.
func (u *tenant) run(status int, args ...string) (*reports.Report, string) {
	u.t.Helper()
	p := u.begin(args...)
	report, text := u.report(p, status), p.printed()
	u.Expect(filepath.WalkDir(p.out, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			text += u.read(path)
		}
		return err
	})).To(Succeed())
	return report, u.withNoCredential(text)
}

func (u *tenant) withNoCredential(text string) string {
	u.t.Helper()
	for _, credential := range []string{u.token[len(u.token)-40:], registryPassword, registryLogin, proxyPassword} {
		u.Expect(strings.Contains(text, credential)).To(BeFalse(), "a credential is in the output or the report")
	}
	return text
}

// writes are the user's requests that changed something, or would have but for a dry run or a refusal.
func (u *tenant) writes() (events []auditv1.Event) {
	log := u.onNode(u.controlPlaneNode(), "", "grep", "-F", `"username":"`+u.name+`"`, "/audit/log")
	for line := range strings.Lines(log) {
		var event auditv1.Event
		u.Expect(json.Unmarshal([]byte(line), &event)).To(Succeed())
		if !slices.Contains([]string{"get", "list", "watch"}, event.Verb) &&
			!strings.HasSuffix(event.ObjectRef.Resource, "reviews") {
			events = append(events, event)
		}
	}
	return events
}

// pods are those that the user sent.
func (u *tenant) pods() (pods []corev1.Pod) {
	for _, event := range u.writes() {
		on := event.ObjectRef
		if event.Verb == "create" && on.Resource == "pods" && on.Subresource == "" && event.RequestObject != nil {
			var p corev1.Pod
			u.Expect(json.Unmarshal(event.RequestObject.Raw, &p)).To(Succeed())
			pods = append(pods, p)
		}
	}
	u.Expect(pods).NotTo(BeEmpty())
	return pods
}

// objects lists all that the cluster has, with what would show a change to it. Events expire by themselves.
func (e *estate) objects() []string {
	kinds := slices.DeleteFunc(strings.Fields(e.kubectl("api-resources", "--verbs=list", "--output=name")),
		func(kind string) bool {
			return strings.HasPrefix(kind, "events") || strings.Contains(kind, "metrics.k8s.io")
		})
	return strings.Split(e.kubectl("get", strings.Join(kinds, ","), "--all-namespaces", "--no-headers",
		"--output=custom-columns=K:.kind,S:.metadata.namespace,N:.metadata.name,U:.metadata.uid,"+
			"G:.metadata.generation,L:.metadata.labels,R:.status.containerStatuses[*].restartCount"), "\n")
}

func (e *estate) leavingAllAsItWas(do func()) {
	e.t.Helper()
	listed := func() (lines []string) {
		for _, line := range e.objects() {
			lines = append(lines, strings.Join(strings.Fields(line), " "))
		}
		return lines
	}
	before := listed()
	do()
	after := listed()
	wasThere := func(line string) bool { return slices.Contains(before, line) }
	e.Expect(slices.DeleteFunc(slices.Clone(after), wasThere)).To(BeEmpty(), "new or changed")
	isThere := func(line string) bool { return slices.Contains(after, line) }
	e.Expect(slices.DeleteFunc(before, isThere)).To(BeEmpty(), "gone")
}

// atOnce is well under the shortest deadline for a pod, which is 90 s.
func atOnce(report *reports.Report) bool {
	return report.FinishedAt.Sub(report.StartedAt) < time.Minute
}
