//go:build integration

package integration

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/reports"
)

// ciJob is a machine like a job in GitLab CI: a remote Docker, a proxy, an empty cache, and no C compiler.
type ciJob struct {
	*machine
	published map[string]v1.Image
	// cluster is the one that the first run keeps.
	cluster string
}

// TestHosts runs the real program, which `make e2e-hosts` names, as most users do.
func TestHosts(t *testing.T) {
	m := newMachine(t)
	m.program = os.Getenv("HARUSPEX_TEST_PROGRAM")
	m.Expect(m.program).To(BeARegularFile(), "run `make e2e-hosts`")
	p := newPublisher(m)
	job := newCIJob(p, p.coreImages())
	t.Cleanup(func() {
		for _, name := range cluster.Names() {
			job.output("cluster", "down", name)
		}
		m.Expect(job.containers()).To(BeEmpty())
	})
	job.testTheDefaultRun()
	job.testTheNodes()
	job.testKindsHook()
	job.testARestart()
}

func newCIJob(p publisher, published map[string]v1.Image) *ciJob {
	proxy, authority := p.publish(published)
	address, certificates := p.startDockerInDocker()
	config, path := p.t.TempDir(), p.t.TempDir()
	p.Expect(os.WriteFile(filepath.Join(config, "config.json"), fmt.Appendf(nil,
		`{"proxies": {"default": {"httpProxy": %[1]q, "httpsProxy": %[1]q, "allProxy": %[1]q}}}`,
		strings.Replace(proxy, "//", "//user:"+proxyPassword+"@", 1)), 0o600)).To(Succeed())
	// Each program on the PATH gets the environment that this machine needs, so Go can still fetch modules.
	for _, name := range []string{"docker", "go", "grep", "sh", "sleep"} {
		program, err := exec.LookPath(name)
		p.Expect(err).To(Succeed())
		script := "#!/bin/sh\nexport " + command.Quote("HTTPS_PROXY="+os.Getenv("HTTPS_PROXY"),
			"SSL_CERT_FILE="+os.Getenv("SSL_CERT_FILE")) + "\nexec " + command.Quote(program) + ` "$@"`
		p.Expect(os.WriteFile(filepath.Join(path, name), []byte(script), 0o755)).To(Succeed())
	}
	for name, value := range map[string]string{
		"PATH": path, "CC": "", "HARUSPEX_IMAGES": "", "HARUSPEX_ENGINE": "", "HARUSPEX_CACHE_DIR": p.t.TempDir(),
		"HTTPS_PROXY": proxy, "NO_PROXY": address + "," + os.Getenv("NO_PROXY"), "SSL_CERT_FILE": authority,
		"DOCKER_HOST": "tcp://" + address + ":2376", "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": certificates,
		"DOCKER_CONFIG": config,
	} {
		p.t.Setenv(name, value)
	}
	job := &ciJob{machine: p.in(p.t), published: published}
	p.Eventually(func() (err error) {
		job.engine, err = engine.Detect(p.t.Context(), "")
		return err
	}, 3*time.Minute, time.Second).Should(Succeed())
	return job
}

func (j *ciJob) testTheDefaultRun() {
	j.Expect(j.output("doctor")).To(And(
		ContainSubstring("the engine's machine has"), ContainSubstring("will be reached at "+j.engine.Host)))
	report := j.report(j.start("run", "--keep"), 0)
	j.expectAllDecided(report)
	j.cluster = cluster.Names()[0]
	for reference := range j.published {
		if !strings.Contains(reference, "distroless") { // it is a part of the GPU probe's image
			j.Expect(report.Environment.Images).To(ContainElement(And(
				HaveField("Name", reference), HaveField("Source", reports.Pulled))))
		}
	}
	j.Expect(report.Environment.Adjustments).To(ContainElement(HaveField("Name", "published-api-server")))
	j.Expect(report.Claims).To(ContainElements(
		verdict("gpu/memory-limit-holds", reports.Proven, ""),
		verdict("gpu/works-unprivileged", reports.Proven, ""),
		verdict("userns/root-is-remapped", reports.Proven, "")))
}

func (j *ciJob) onNode(role, input, script string) string {
	j.t.Helper()
	call := j.engine.Command("exec", "--interactive", j.cluster+"-"+role, "sh", "-ec", script)
	call.Stdin = strings.NewReader(input)
	printed, err := call.Run(context.Background())
	j.Expect(err).To(Succeed())
	return printed
}

func (j *ciJob) testTheNodes() {
	node := j.cluster + "-worker"
	plain := j.list("create", j.list("inspect", "--format={{.Image}}", node)[0])[0]
	j.Expect(j.local("docker", "inspect", plain)).To(ContainSubstring(proxyPassword), "the control")
	j.list("rm", plain)
	j.Expect(j.local("docker", "inspect", node)).NotTo(ContainSubstring(proxyPassword))
	j.Expect(j.list("inspect", `--format={{range .Mounts}}{{.Destination}} {{end}}`, node)).
		To(ConsistOf("/var", "/lib/modules"))
	j.Expect(j.onNode("control-plane", "", "kubeadm token list")).
		To(And(ContainSubstring("system:bootstrappers"), Not(ContainSubstring("abcdef."))))
}

// testKindsHook has the hook take the path that it takes on a host with DMI, over another file of sysfs.
func (j *ciJob) testKindsHook() {
	const file = "/sys/kernel/uevent_seqnum"
	j.onNode("worker", "", `sed -i 's|/sys/class/dmi/id/product_uuid|`+file+`|' /kind/bin/mount-product-files.sh`)
	j.onNode("control-plane", fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: hooked}, spec: {hostUsers: false,
  containers: [{name: idle, image: %q, args: [idle, hooked], securityContext: {readOnlyRootFilesystem: true}}]}}`,
		strings.Fields(j.output("images", "list"))[0]),
		"kubectl create --filename=-; kubectl wait --for=condition=Ready --timeout=3m pod/hooked")
	process := "/proc/" + j.onNode("worker", "", "pgrep --full 'idle hooke[d]'")
	j.Expect(j.onNode("worker", "", "cat "+process+"/uid_map")).To(HaveSuffix(" 65536"))
	j.Expect(j.onNode("worker", "", "cat "+process+"/root"+file)).
		To(Equal(j.onNode("worker", "", "cat /kind/product_uuid")))
	j.onNode("control-plane", "", "kubectl delete --now pod/hooked")

	report := j.report(j.start("run", "--cluster", j.cluster, "--focus=^(userns|escape)/", "--skip=overhead"), 0)
	j.expectAllDecided(report)
}

// expectAllDecided covers the advisory claims, which the exit status leaves out.
func (j *ciJob) expectAllDecided(report *reports.Report) {
	j.t.Helper()
	for _, claim := range report.Claims {
		j.Expect(claim.Verdict).NotTo(Equal(reports.Inconclusive), "%s: %s", claim.ID, claim.Reason)
	}
}

// testARestart needs the files that were copied into the node to be there at its second boot.
func (j *ciJob) testARestart() {
	const claim = "chaos/userns-survives-restarts"
	booted := func() []string { return j.list("inspect", "--format={{.State.StartedAt}}", j.cluster+"-worker") }
	before := booted()
	report := j.report(j.start("run", "--cluster", j.cluster, "--focus", claim), 0)
	j.Expect(report.Claims).To(ConsistOf(verdict(claim, reports.Proven, "")))
	j.Expect(booted()).NotTo(Equal(before))
	j.Expect(j.onNode("worker", "", "iptables --table mangle --list-rules HARUSPEX-EGRESS")).To(HaveSuffix("-j DROP"))
}
