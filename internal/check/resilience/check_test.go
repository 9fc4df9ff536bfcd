package resilience

import (
	"context"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disrupt"
)

// noCluster is a command line that names none.
type noCluster struct{}

func (noCluster) Target() (*check.Cluster, error) { return nil, nil }
func (noCluster) Source() (*check.Cluster, error) { return nil, nil }
func (noCluster) KeepTo(string)                   {}
func (noCluster) Disrupt(context.Context, *check.Cluster, []disrupt.Workload, []need.Right) error {
	return nil
}

func parsed(t *testing.T, line string) *Check {
	t.Helper()
	c, flags := &Check{}, pflag.NewFlagSet("", pflag.ContinueOnError)
	c.AddFlags(check.Flags{FlagSet: flags})
	NewWithT(t).Expect(flags.Parse(strings.Fields("--service shop/web " + line))).To(Succeed())
	return c
}

func example(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../../examples/resilience/app/web.yaml")
	NewWithT(t).Expect(err).To(Succeed())
	return string(text)
}

func loadText(t *testing.T, line, text string) (*experiment, error) {
	t.Helper()
	in := check.NewInput(strings.NewReader(text))
	in.Clusters, in.Consent = noCluster{}, noCluster{}
	loaded, err := parsed(t, "-f - "+line).Load(t.Context(), in)
	e, _ := loaded.(*experiment)
	return e, err
}

func TestWrongFlagsAreRefusedWithTheirCause(t *testing.T) {
	for line, cause := range map[string]string{
		"--service a/b/c":                       "NAMESPACE/NAME",
		"--service shop/api":                    "has no Service shop/api",
		"--max-errors 0.1":                      "such as 0.1%",
		"--max-errors NaN%":                     "such as 0.1%",
		"--abort-errors 101%":                   "such as 0.1%",
		"--max-outage 0s":                       "must be from 10ms",
		"--rate 100000":                         "from 1 to 400",
		"--under earthquake":                    "there is no fault",
		"--under drain,node-restart":            "before drain",
		"--under drain,drain":                   "twice",
		"--under dependency=db":                 "deployment/[NAMESPACE/]NAME",
		"--under dependency=deployment/db":      "has no Deployment shop/db",
		"--under dependency=deployment/web":     "the service itself",
		"--workload statefulset/web":            "selects no pod of StatefulSet shop/web",
		"--path http://example.com/":            "such as /healthz",
		"--path @example.com/":                  "such as /healthz",
		"--protocol grpc --path /healthz":       "/PACKAGE.SERVICE/METHOD",
		"--protocol tcp --path /healthz":        "no meaning",
		"--protocol https":                      "--tls",
		"--port 8080":                           "which has: 80 http",
		"--client-label app=web":                "an endpoint",
		"--client-label haruspex.dev/run=other": "Haruspex's own",
		"--excuse everything":                   "storage, placement, routing",
	} {
		_, err := loadText(t, line, example(t))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)), line)
	}
}

// selector is that of the example's Service.
const selector = "  selector: {app: web}"

func TestWrongManifestsAreRefusedWithTheirCause(t *testing.T) {
	const inKubeSystem = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: kube-system}}"
	text := example(t)
	deployment, _, _ := strings.Cut(text, "---")
	for cause, manifests := range map[string]string{
		"is headless":              strings.Replace(text, selector, selector+"\n  clusterIP: None", 1),
		"selects no pod of a":      strings.Replace(text, selector, "  selector: {app: other}", 1),
		"name one with --workload": text + "---\n" + strings.Replace(deployment, "name: web", "name: canary", 1),
		"it is in standard input":  text + "---\n" + deployment,
		"host namespaces":          strings.Replace(text, "      containers:", "      hostPID: true\n      containers:", 1),
		"own namespaces":           text + "---\n" + inKubeSystem,
	} {
		_, err := loadText(t, "", manifests)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}

func TestWhatIsNotTriedAsItIsIsAGap(t *testing.T) {
	g := NewWithT(t)
	text := strings.Replace(example(t), selector, selector+"\n  sessionAffinity: ClientIP", 1) + `
---
{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: web}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}}
`
	e, err := loadText(t, "--excuse-kind clusterrole --excuse placement", text)
	g.Expect(err).To(Succeed())
	g.Expect(e.objects).To(HaveLen(3))
	spec := &corev1.PodSpec{NodeSelector: map[string]string{"pool": "gpu"}, Volumes: []corev1.Volume{
		{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}},
	}}
	e.adaptStorage(e.objects[2], spec)
	e.adaptPlacement(e.objects[2], spec, make([]corev1.Node, 1))
	excused := map[string]bool{}
	for _, one := range e.Gaps {
		excused[one.Flag] = one.Excused
	}
	g.Expect(excused).To(Equal(map[string]bool{
		"--excuse-kind ScaledObject": false, "--excuse-kind ClusterRole": true,
		"--excuse routing": false, "--excuse storage": false, "--excuse placement": true,
	}))
}

func TestAPodThatIsTiedToANodeStaysTied(t *testing.T) {
	e, err := loadText(t, "", example(t))
	g := NewWithT(t)
	g.Expect(err).To(Succeed())
	spec := &corev1.PodSpec{NodeSelector: map[string]string{corev1.LabelHostname: "prod-7"}}
	ours := metav1.ObjectMeta{Name: "worker", Labels: map[string]string{corev1.LabelHostname: "worker"}}
	e.adaptPlacement(e.objects[2], spec, []corev1.Node{{ObjectMeta: ours}})
	g.Expect(spec.NodeSelector).To(Equal(ours.Labels))
	g.Expect(e.Gaps).To(BeEmpty())
}

func TestAWorkloadGetsItsAutoscalersMinimum(t *testing.T) {
	e, err := loadText(t, "", example(t)+`---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {minReplicas: 3, maxReplicas: 9, scaleTargetRef: {kind: Deployment, name: web}}}`)
	g := NewWithT(t)
	g.Expect(err).To(Succeed())
	web, _ := e.find(e.Workload)
	g.Expect(web.Object["spec"]).To(HaveKeyWithValue("replicas", int64(3)))
}

func TestRightsFollowTheFaults(t *testing.T) {
	g := NewWithT(t)
	writes := func(line string) (all []string) {
		_, _, rights, err := parsed(t, line).Rights()
		g.Expect(err).To(Succeed())
		for _, r := range rights {
			if verb := r.Verbs[len(r.Verbs)-1]; verb != "get" && verb != "list" {
				all = append(all, verb+" "+r.Resource+" "+r.Namespace+"/"+r.Name)
			}
		}
		return all
	}
	g.Expect(writes("--under pod-kill")).To(BeEmpty(), "a run deletes its own pod anyway")
	g.Expect(writes("--under drain")).To(ConsistOf("create pods/eviction /", "patch nodes */"))
	g.Expect(writes("--under rollout,dependency=sts/data/db --workload deploy/web")).
		To(ConsistOf("patch deployments.apps shop/web", "patch statefulsets.apps/scale data/db"))
	_, _, _, err := parsed(t, "--under node-restart").Rights()
	g.Expect(err).To(MatchError(ContainSubstring("only for a cluster that Haruspex created")))
}
