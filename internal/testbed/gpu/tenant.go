package gpu

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/protocol/wire"
)

// Tenant is a pod that has the GPU probe.
type Tenant struct {
	*lab.Pod
	bench *Bench
	// waited is set once the pod has had its time to get a node.
	waited bool
}

// Tenant wraps a pod that was made with Beside, Asking or Claiming.
func (b *Bench) Tenant(p *lab.Pod) *Tenant { return &Tenant{Pod: p, bench: b} }

// Running waits for the pod to run. Under HAMi, it may first be refused for a share that has just been given up.
func (t *Tenant) Running(ctx context.Context) *corev1.Pod {
	if t.bench.Provider == HAMi && !t.waited {
		t.IsPlacedSoon(ctx) // if it is not, the wait below says why
		t.waited = true
	}
	return t.Pod.Running(ctx)
}

// Process is a probe.Target for package cuda's requests.
type Process struct {
	tenant *Tenant
	how    cuda.InProcess
}

// Main is the process of a tenant that needs only one.
func (t *Tenant) Main() Process { return t.Worker("main") }

// Worker is another process of the pod. It starts on first use.
func (t *Tenant) Worker(name string) Process { return Process{t, cuda.InProcess{Name: name}} }

// WithCleanEnvironment starts the process with no variable set.
func (p Process) WithCleanEnvironment() Process {
	p.how.CleanEnvironment = true
	return p
}

// Exchange implements probe.Target.
func (p Process) Exchange(ctx context.Context, op string, request, reply any) {
	p.tenant.Running(ctx)
	p.how.Message = wire.Message{Op: op, Request: lab.JSON(request)}
	lab.Check(json.Unmarshal(probe.Ask(ctx, p.tenant.Program(cuda.Program), p.how), reply),
		"decoding the GPU probe's answer")
}

// Inspect asks what the process sees, and notes a substitute on the bench's card.
func (p Process) Inspect(ctx context.Context) cuda.Sighting {
	seen := probe.Ask(ctx, p, cuda.Inspect{})
	if slices.ContainsFunc(seen.Devices, func(d cuda.Device) bool { return d.Name == emulator.Model }) {
		p.tenant.bench.StandInSeen = true
	}
	return seen
}

// Allocated returns what the scheduler gave the pod's ResourceClaim.
func (t *Tenant) Allocated(ctx context.Context) []resourceapi.DeviceRequestAllocationResult {
	claims := t.Get(ctx).Spec.ResourceClaims
	at := slices.IndexFunc(claims, func(c corev1.PodResourceClaim) bool { return c.Name == podClaim })
	if at < 0 {
		lab.Abandon("the pod %s has lost its ResourceClaim", t.Name)
	}
	name := *claims[at].ResourceClaimName
	current, err := t.bench.lab.Client.ResourceV1().ResourceClaims(t.Namespace).Get(ctx, name, metav1.GetOptions{})
	lab.Check(err, "reading the ResourceClaim")
	if current.Status.Allocation == nil {
		return nil
	}
	return current.Status.Allocation.Devices.Results
}
