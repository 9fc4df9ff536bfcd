package fault

import (
	"io/fs"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ktypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/fixtures"
	"github.com/haruspex/haruspex/internal/session/nodefault"
)

func TestTheScriptHasEveryKind(t *testing.T) {
	g := NewWithT(t)
	script, err := fs.ReadFile(fixtures.Files(), "faults/fault.sh")
	g.Expect(err).To(Succeed())
	g.Expect(string(script)).To(ContainSubstring("fail %q", noNewProcess))
	for _, f := range All() {
		if f.kind == "" {
			continue
		}
		// A step that is missing would succeed, and so prove whatever it was asked to.
		for _, step := range []nodefault.Step{nodefault.Prepare, nodefault.Act, nodefault.Landed, nodefault.Healed} {
			g.Expect(string(script)).To(ContainSubstring("\n%s_%s()", f.kind, step), f.Name)
		}
		g.Expect(strings.Contains(string(script), "\n"+f.kind+"_undo()")).To(Equal(!f.instant), f.Name)
	}
}

func TestTheSeedChoosesTheVictim(t *testing.T) {
	choose := func(seed int64, started ...int) string {
		var known victims
		podOf := func(i int, phase corev1.PodPhase) *corev1.Pod {
			return &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{UID: ktypes.UID(strconv.Itoa(i))},
				Status:     corev1.PodStatus{Phase: phase},
			}
		}
		for i := range started {
			known.note(watch.Event{Type: watch.Added, Object: podOf(i, corev1.PodPending)})
		}
		for _, i := range started {
			known.note(watch.Event{Type: watch.Modified, Object: podOf(i, corev1.PodRunning)})
		}
		return string(known.pick(seed).UID)
	}
	chosen := map[string]bool{}
	for seed := range int64(20) {
		NewWithT(t).Expect(choose(seed, 0, 1, 2)).To(Equal(choose(seed, 2, 0, 1)), "whichever starts first")
		chosen[choose(seed, 0, 1, 2)] = true
	}
	NewWithT(t).Expect(chosen).To(HaveLen(3))
}

// HARUSPEX_TEST_CHAOS_MESH names a kubeconfig of a cluster that has Chaos Mesh's CRDs. It gets only dry runs.
func TestChaosMeshAcceptsOurObjects(t *testing.T) {
	kubeconfig := os.Getenv("HARUSPEX_TEST_CHAOS_MESH")
	if kubeconfig == "" {
		t.Skip("set HARUSPEX_TEST_CHAOS_MESH")
	}
	g := NewWithT(t)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	g.Expect(err).To(Succeed())
	target := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "probe", Namespace: metav1.NamespaceDefault},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "probe"}}},
	}
	peers := []string{"10.244.1.0/24"}
	for fault := range meshSpecs {
		object := &unstructured.Unstructured{}
		g.Expect(sigsyaml.UnmarshalStrict([]byte(meshManifest(fault, fault, target, peers, time.Minute)), object)).
			To(Succeed())
		resource := object.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(object.GetKind()))
		objects := dynamic.NewForConfigOrDie(config).Resource(resource)
		dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
		g.Expect(objects.Namespace(target.Namespace).Create(t.Context(), object, dryRun)).Error().To(Succeed(), fault)
	}
}
