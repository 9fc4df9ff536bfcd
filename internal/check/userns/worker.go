package userns

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/podstate"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

const (
	readyWithin = 90 * time.Second
	// staysReady separates a pod that works from one with no readiness probe that is about to crash.
	staysReady      = 5 * time.Second
	startedTogether = 3
)

// startPair is how one workload started without and with a user namespace. It is evidence after hideValues.
type startPair struct {
	reports.Object
	// Place says which pod this is, for a workload that has several.
	Place string `json:"place,omitempty"`
	// NotStarted is set if it must not or cannot be started.
	NotStarted string `json:"notStarted,omitempty"`
	// Unfound says why, if that is because there is no pod to start.
	Unfound []finding `json:"unfound,omitempty"`
	// LeftOut is what the pod had to be started without.
	LeftOut []finding   `json:"leftOut,omitempty"`
	Without startResult `json:"without"`
	With    startResult `json:"with"`
}

type startResult struct {
	Ready bool   `json:"ready"`
	Why   string `json:"why,omitempty"`
}

func (s startPair) differ() bool { return s.Without.Ready && !s.With.Ready }

func (s startPair) whyNotCompared() string {
	if s.NotStarted != "" {
		return "it is not started, because " + s.NotStarted
	}
	if s.With.Ready {
		return "it is ready only with a user namespace; without one: " + s.Without.Why
	}
	return "it is not ready without a user namespace either: " + s.Without.Why
}

// observeStarts runs in a worker.
func observeStarts(ctx context.Context, l *lab.Lab) claim.Arms[[]startPair] {
	input := check.WorkerInput[workerInput](ctx)
	namespaces := map[string]string{} // the run's namespace for each of the user's
	for _, c := range input.Candidates {
		if namespaces[c.Namespace] == "" && c.NotStarted == "" {
			namespaces[c.Namespace] = isolatedNamespace(ctx, l, input.Config[c.Namespace])
		}
	}
	planted := l.PodSpec(pod.RunAs(maxIDs, maxIDs))
	namespaces[""] = l.Namespace
	control := []candidate{{Pod: corev1.PodTemplateSpec{Spec: planted.Spec}}}
	control[0].Name = controlTitle
	arms := claim.Arms[[]startPair]{Control: startBothWays(ctx, l, namespaces, control)}
	for batch := range slices.Chunk(input.Candidates, startedTogether) {
		arms.Trial = append(arms.Trial, startBothWays(ctx, l, namespaces, batch)...)
	}
	return arms
}

// isolatedNamespace returns a namespace with the user's ConfigMaps and Secrets, once its egress is seen to be blocked.
func isolatedNamespace(ctx context.Context, l *lab.Lab, config configObjects) string {
	namespace, core := l.NewNamespace(ctx, nil), l.Client.CoreV1()
	lab.Create(ctx, l, l.Client.NetworkingV1().NetworkPolicies(namespace), &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "deny-all"},
		Spec:       networkingv1.NetworkPolicySpec{PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress}},
	})
	server := reach.StartServer(ctx, l, "a pod")
	client := l.Pod(ctx, pod.InNamespace(namespace))
	surveyor := reach.NewSurveyor(ctx, l)
	routes := reach.ToPod(ctx, "a pod", server.Pod, reach.Port, false)
	surveyor.Await(ctx, routes)
	surveyor.Settle(ctx, reach.Client{Pod: client, Routes: routes})
	paths := surveyor.Send(ctx, client, routes).Paths(surveyor.Arrived(ctx))
	if slices.ContainsFunc(paths, func(p reach.Path) bool { return !p.Blocked() }) {
		lab.Abandon("the policy that denies all egress is not enforced, so nothing of yours is started")
	}
	for _, configMap := range config.ConfigMaps {
		configMap.ObjectMeta = metav1.ObjectMeta{Name: configMap.Name}
		if configMap.Name != "kube-root-ca.crt" {
			lab.Create(ctx, l, core.ConfigMaps(namespace), &configMap)
		}
	}
	for _, secret := range config.Secrets {
		secret.ObjectMeta, secret.Type = metav1.ObjectMeta{Name: secret.Name}, corev1.SecretTypeOpaque
		lab.Create(ctx, l, core.Secrets(namespace), &secret)
	}
	return namespace
}

// attempt is a pod that is being watched.
type attempt struct {
	*lab.Pod
	result     *startResult
	readySince time.Time
	patience   podstate.Patience
}

// startBothWays starts a batch without and with a user namespace, and waits for the result of each pod.
func startBothWays(ctx context.Context, l *lab.Lab, namespaces map[string]string, batch []candidate) []startPair {
	results := make([]startPair, len(batch))
	var attempts []*attempt
	for i, c := range batch {
		results[i] = c.startPair
		if c.NotStarted != "" {
			continue
		}
		for _, hostUsers := range []bool{true, false} {
			result := &results[i].With
			if hostUsers {
				result = &results[i].Without
			}
			p := &corev1.Pod{ObjectMeta: *c.Pod.ObjectMeta.DeepCopy(), Spec: *c.Pod.Spec.DeepCopy()}
			p.Name, p.Spec.HostUsers = lab.Unique("workload"), &hostUsers
			pod.OnNode(l.Node.Name)(p)
			attempts = append(attempts, &attempt{
				Pod:    l.Adopt(lab.Create(ctx, l, l.Client.CoreV1().Pods(namespaces[c.Namespace]), p)),
				result: result,
			})
		}
	}
	undecided := slices.Clone(attempts)
	lab.Within(ctx, readyWithin, "watching the workloads", func(ctx context.Context) (bool, error) {
		undecided = slices.DeleteFunc(undecided, func(a *attempt) bool { return a.decide(ctx, l) })
		return len(undecided) == 0, nil
	})
	for _, a := range undecided {
		a.result.Why = fmt.Sprint("it is not ready after ", timescale.Stretch(readyWithin))
	}
	for _, a := range attempts {
		a.Delete(ctx)
	}
	return results
}

// decide looks at the pod once, and fills in the result if that is now known.
func (a *attempt) decide(ctx context.Context, l *lab.Lab) (decided bool) {
	current := a.Get(ctx)
	if !podstate.IsReady(current) {
		a.readySince = time.Time{}
	} else if a.readySince.IsZero() {
		a.readySince = time.Now()
	}
	if current.Status.Phase == corev1.PodSucceeded ||
		!a.readySince.IsZero() && time.Since(a.readySince) >= timescale.Stretch(staysReady) {
		a.result.Ready = true
		return true
	}
	obstacle := crashed(current)
	if obstacle == nil {
		obstacle = podstate.Stuck(current)
	}
	if obstacle == nil {
		obstacle = a.patience.Check(func() error { return podstate.Hindrance(ctx, l.Client, current) })
	}
	if obstacle != nil {
		a.result.Why = fmt.Sprintf("%.400s", plaintext.Line(obstacle.Error()))
	}
	return a.result.Why != ""
}

// crashed omits the termination message of the user's program, which may hold a secret, and keeps the runtime's.
func crashed(p *corev1.Pod) error {
	for _, status := range slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses) {
		switch ended := status.State.Terminated; {
		case ended == nil || ended.ExitCode == 0:
		case ended.Reason == "StartError":
			return fmt.Errorf("%s did not start: %s", status.Name, ended.Message)
		default:
			return fmt.Errorf("%s ended with status %d (%s)", status.Name, ended.ExitCode, ended.Reason)
		}
	}
	return nil
}
