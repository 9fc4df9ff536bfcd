//go:build integration

package integration

import (
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/apiserver"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/timescale"
)

// localServer is the target that checks get, with the clients that they get.
type localServer struct {
	*bareMachine
	*check.Cluster
	config *rest.Config
}

func TestNoEngineServer(t *testing.T) {
	m := newBareMachine(t)
	display := progress.New(io.Discard)
	defer display.Close()
	provider, err := apiserver.NewProvider(target.Options{})
	m.Expect(err).To(Succeed())
	started, err := provider.Get(t.Context(), session.NewID(), display, new(target.Timeline))
	m.Expect(err).To(Succeed())
	defer func() { m.Expect(started.Close(t.Context())).To(Succeed()) }()
	config, err := started.NewSession(0).Config()
	m.Expect(err).To(Succeed())
	cluster, err := check.NewCluster(config)
	m.Expect(err).To(Succeed())

	for _, test := range []struct {
		name string
		run  func(*localServer)
	}{
		{"aggregates roles", (*localServer).testRoles},
		{"is closed to other users", (*localServer).testClosed},
		{"admits objects as a kind cluster does", (*localServer).testAdmission},
		{"enforces a quota", (*localServer).testQuota},
		{"finishes deletions", (*localServer).testDeletions},
		{"calls nobody", (*localServer).testNoCalls},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := &localServer{&bareMachine{m.in(t), m.state}, cluster, config}
			s.SetDefaultEventuallyTimeout(timescale.Stretch(30 * time.Second))
			s.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
			test.run(s)
		})
	}
}

func (s *localServer) parse(text string) (*unstructured.Unstructured, dynamic.ResourceInterface) {
	object := &unstructured.Unstructured{}
	s.Expect(yaml.Unmarshal([]byte(text), object)).To(Succeed())
	resource, err := s.Resource(object)
	s.Expect(err).To(Succeed())
	return object, resource
}

// create returns a function that reads the object as it is by then.
func (s *localServer) create(text string) (get func() (*unstructured.Unstructured, error)) {
	object, resource := s.parse(text)
	s.Expect(resource.Create(s.t.Context(), object, metav1.CreateOptions{})).Error().To(Succeed())
	return func() (*unstructured.Unstructured, error) {
		return resource.Get(s.t.Context(), object.GetName(), metav1.GetOptions{})
	}
}

func (s *localServer) dryRun(text string) (admitted string, err error) {
	object, resource := s.parse(text)
	object, err = resource.Create(s.t.Context(), object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return "", err
	}
	encoded, err := yaml.Marshal(object)
	return string(encoded), err
}

func (s *localServer) refusalOf(text string) func() error {
	return func() error {
		_, err := s.dryRun(text)
		return err
	}
}

func podIn(namespace, fields string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: %s}, spec: {%s}}", namespace, fields)
}

func claimIn(namespace string) string {
	return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: " + namespace + "}, " +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
}

const (
	plainContainer      = "containers: [{name: main, image: main}]"
	privilegedContainer = "containers: [{name: main, image: main, securityContext: {privileged: true}}]"
)

func (s *localServer) testClosed() {
	anonymous, err := kubernetes.NewForConfig(rest.AnonymousClientConfig(s.config))
	s.Expect(err).To(Succeed())
	for _, path := range []string{"/version", "/healthz", "/api/v1/secrets"} {
		err := anonymous.Discovery().RESTClient().Get().AbsPath(path).Do(s.t.Context()).Error()
		s.Expect(err).To(MatchError(apierrors.IsUnauthorized, "401"), path)
	}
	s.Expect(os.Stat(s.serverFolders()[0])).To(HaveField("Mode()", os.ModeDir|0o700))
	var addresses []string
	for _, server := range s.servers() {
		addresses = append(addresses, s.listeners(server)...)
	}
	port := netip.MustParseAddrPort(strings.TrimPrefix(s.config.Host, "https://")).Port()
	s.Expect(addresses).To(ConsistOf(fmt.Sprintf("0100007F:%04X", port)))
}

func (s *localServer) testAdmission() {
	s.Expect(s.dryRun(podIn("default", privilegedContainer))).To(And(
		ContainSubstring("serviceAccountName: default"), ContainSubstring("name: kube-api-access-"),
		ContainSubstring("node.kubernetes.io/not-ready"), ContainSubstring("priority: 0")))
	s.Expect(s.dryRun(claimIn("default"))).To(ContainSubstring("storageClassName: standard"))
	s.Expect(s.dryRun("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}")).
		To(ContainSubstring("clusterIP: 10.96."))

	s.create("{apiVersion: v1, kind: Namespace, " +
		"metadata: {name: baseline, labels: {pod-security.kubernetes.io/enforce: baseline}}}")
	s.Expect(s.dryRun(podIn("baseline", plainContainer))).To(ContainSubstring("name: kube-api-access-"))
	s.Expect(s.dryRun(podIn("baseline", privilegedContainer))).Error().To(MatchError(ContainSubstring("PodSecurity")))
	s.Expect(s.dryRun(podIn("baseline", "serviceAccountName: missing, "+plainContainer))).Error().
		To(MatchError(ContainSubstring(`serviceaccount "missing" not found`)))
	s.Eventually(func() (*corev1.ConfigMap, error) {
		return s.Typed.CoreV1().ConfigMaps("baseline").Get(s.t.Context(), "kube-root-ca.crt", metav1.GetOptions{})
	}).Should(HaveField("Data", HaveKeyWithValue("ca.crt", string(s.config.CAData))))
}

func (s *localServer) testQuota() {
	s.create("{apiVersion: v1, kind: Namespace, metadata: {name: quota}}")
	s.create("{apiVersion: v1, kind: ResourceQuota, metadata: {name: one, namespace: quota}, spec: {hard: {pods: 1}}}")
	s.Eventually(func() (*corev1.ResourceQuota, error) {
		return s.Typed.CoreV1().ResourceQuotas("quota").Get(s.t.Context(), "one", metav1.GetOptions{})
	}).Should(HaveField("Status.Hard", HaveLen(1)))
	s.create(podIn("quota", plainContainer))
	s.Eventually(s.refusalOf(podIn("quota", plainContainer))).Should(MatchError(ContainSubstring("exceeded quota")))
}

func (s *localServer) testRoles() {
	s.create("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: ann}, " +
		"roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: User, name: ann}]}")
	mayGet := func(resource string) bool {
		review, err := s.Typed.AuthorizationV1().SubjectAccessReviews().Create(s.t.Context(),
			&authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: "ann", ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: resource},
			}}, metav1.CreateOptions{})
		s.Expect(err).To(Succeed())
		return review.Status.Allowed
	}
	s.Eventually(mayGet).WithArguments("pods").Should(BeTrue())
	s.Expect(mayGet("nodes")).To(BeFalse())
	s.create("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, " +
		"metadata: {name: nodes, labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}, " +
		"rules: [{apiGroups: [''], resources: [nodes], verbs: [get]}]}")
	s.Eventually(mayGet).WithArguments("nodes").Should(BeTrue())
}

func (s *localServer) testDeletions() {
	deleteAndWait := func(text string) {
		object, resource := s.parse(text)
		s.Expect(resource.Delete(s.t.Context(), object.GetName(), metav1.DeleteOptions{})).To(Succeed())
		s.Eventually(func() error {
			_, err := resource.Get(s.t.Context(), object.GetName(), metav1.GetOptions{})
			return err
		}).Should(MatchError(apierrors.IsNotFound, "404"), text)
	}
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: going}}"
	namespaced := []string{
		podIn("going", "nodeName: worker, "+plainContainer),
		claimIn("going"),
		"{apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: going}, " +
			"spec: {template: {spec: {restartPolicy: Never, " + plainContainer + "}}}}",
	}
	const volume = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: going}, " +
		"spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}}"
	s.create(namespace)
	for _, text := range append([]string{volume}, namespaced...) {
		s.create(text)
		deleteAndWait(text)
	}
	for _, text := range namespaced {
		s.create(text)
	}
	deleteAndWait(namespace)
	s.create(namespace)
	for _, text := range namespaced {
		s.Expect(s.dryRun(text)).Error().To(Succeed(), "nothing of that name is left")
	}
}

// testNoCalls points each kind of object that makes an API server call out at a server of the test's own.
func (s *localServer) testNoCalls() {
	address, connections := countingServer(s.t)
	port := netip.MustParseAddrPort(address).Port()
	blocked := ContainSubstring("haruspex-allows-no-outgoing-calls")
	s.create("{apiVersion: v1, kind: Service, metadata: {name: outside}, " +
		"spec: {type: ExternalName, externalName: localhost}}")
	byURL := fmt.Sprintf("{url: 'https://%s'}", address)
	service := fmt.Sprintf("{namespace: default, name: outside, port: %d}", port)

	for i, config := range []string{byURL, "{service: " + service + "}"} {
		for _, kind := range []string{"Mutating", "Validating"} {
			name := strings.ToLower(fmt.Sprint(kind, i))
			s.create(fmt.Sprintf("{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, "+
				"metadata: {name: %s}, webhooks: [{name: a.b.example, clientConfig: %s, sideEffects: None, "+
				"admissionReviewVersions: [v1], objectSelector: {matchLabels: {hook: %[2]s}}, "+
				"rules: [{apiGroups: [''], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]}]}",
				kind, name, config))
			s.Eventually(s.refusalOf("{apiVersion: v1, kind: Secret, metadata: {name: s, labels: {hook: " + name + "}}}")).
				Should(MatchError(blocked))
		}
	}

	const version = "{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object}}}"
	s.create(fmt.Sprintf("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, "+
		"metadata: {name: widgets.b.example}, spec: {group: b.example, scope: Cluster, "+
		"names: {kind: Widget, plural: widgets}, versions: ["+version+", "+version+"], "+
		"conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: %s}}}}",
		"v1", true, "v2", false, byURL))
	s.Eventually(func() error {
		return s.Typed.Discovery().RESTClient().Post().AbsPath("/apis/b.example/v2/widgets").
			SetHeader("Content-Type", "application/yaml").
			Body([]byte("{apiVersion: b.example/v2, kind: Widget, metadata: {name: w}}")).Do(s.t.Context()).Error()
	}).Should(MatchError(blocked))

	aggregated := s.create("{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.c.example}, " +
		"spec: {group: c.example, version: v1, groupPriorityMinimum: 1, versionPriority: 1, " +
		"insecureSkipTLSVerify: true, service: " + service + "}}")
	s.Eventually(aggregated).Should(WithTransform(func(o *unstructured.Unstructured) string {
		return fmt.Sprint(o.Object["status"])
	}, blocked))
	s.Expect(connections.Load()).To(BeZero())
}
