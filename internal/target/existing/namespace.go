package existing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	psa "k8s.io/pod-security-admission/api"

	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	pollEvery = 200 * time.Millisecond
	// furnishedWithin is for the controllers that give a new namespace its account, and count its quotas.
	furnishedWithin = 30 * time.Second
)

// MakeNamespace makes one of the run's, with the pull secret in it, and returns once it can take pods.
// Only with --allow intrusive does it ask for a Pod Security level that may be laxer than the cluster gives.
func MakeNamespace(
	ctx context.Context, client kubernetes.Interface, s session.Session, name string, given map[string]string,
) (*corev1.Namespace, error) {
	if s.SharedNamespace() != "" {
		return nil, errors.New("--namespace keeps the run to one namespace")
	}
	create := func(level labels.Set) (*corev1.Namespace, error) {
		own := labels.Merge(given, labels.Set{session.RunLabel: s.RunID})
		maps.DeleteFunc(own, func(key, value string) bool { return !mayAskFor(s, key, value) })
		meta := metav1.ObjectMeta{Name: name, Labels: labels.Merge(level, own)}
		return client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: meta}, metav1.CreateOptions{})
	}
	var level labels.Set
	if s.Existing.Intrusive {
		level = labels.Set{psa.EnforceLevelLabel: string(psa.LevelPrivileged)}
	}
	namespace, err := create(level)
	if level != nil && (apierrors.IsForbidden(err) || apierrors.IsInvalid(err)) { // unprivileged claims can still run
		namespace, err = create(nil)
	}
	if err != nil {
		return nil, err
	}
	if err := copyPullSecret(ctx, client, s, name); err != nil {
		return namespace, fmt.Errorf("--pull-secret: %w", err)
	}
	var answer error
	err = wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(furnishedWithin), true,
		func(ctx context.Context) (bool, error) {
			_, answer = dryRun(ctx, client, s.ProbePod(name))
			return answer == nil || !notFurnished.MatchString(answer.Error()), nil
		})
	if err != nil {
		return namespace, cmp.Or(answer, err)
	}
	return namespace, nil
}

// mayAskFor leaves out the privileged level, which MakeNamespace asks for itself and can do without.
func mayAskFor(s session.Session, key, value string) bool {
	if !strings.HasPrefix(key, "pod-security.kubernetes.io/") || value == string(psa.LevelRestricted) {
		return true
	}
	return s.Existing.Intrusive && value != string(psa.LevelPrivileged)
}

// notFurnished ends with OpenShift, which gives a new namespace its range of ids.
var notFurnished = regexp.MustCompile(
	`error looking up service account|status unknown for quota|unable to find annotation openshift\.io/sa\.scc`)

func copyPullSecret(ctx context.Context, client kubernetes.Interface, s session.Session, namespace string) error {
	source := s.Existing.PullSecret
	if source.Name == "" {
		return nil
	}
	secret, err := client.CoreV1().Secrets(source.Namespace).Get(ctx, source.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	// Any other Secret is none of the run's business.
	if secret.Type != corev1.SecretTypeDockerConfigJson && secret.Type != corev1.SecretTypeDockercfg {
		return fmt.Errorf("%s has the type %s, and not %s", source, secret.Type, corev1.SecretTypeDockerConfigJson)
	}
	secret.ObjectMeta = metav1.ObjectMeta{Name: source.Name, Labels: map[string]string{session.RunLabel: s.RunID}}
	_, err = client.CoreV1().Secrets(namespace).Create(ctx, secret, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil // the cluster gives it to every namespace
	}
	return err
}

func dryRun(ctx context.Context, client kubernetes.Interface, p *corev1.Pod) (*corev1.Pod, error) {
	return client.CoreV1().Pods(p.Namespace).Create(ctx, p, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}
