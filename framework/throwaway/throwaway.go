// Package throwaway starts a private etcd, API server and scheduler as one pod, from
// the cluster's own images. A claim that needs other flags uses these and never
// reconfigures the cluster under test, so its fidelity is reports.Reference.
//
// There is no controller manager and no kubelet: objects are stored and scheduled, and nothing runs.
package throwaway

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

// Component names a container of the pod.
type Component string

// The components.
const (
	Etcd      Component = "etcd"
	APIServer Component = "kube-apiserver"
	Scheduler Component = "kube-scheduler"
	// Peer is a second API server on the same etcd, so it serves the very same objects.
	Peer Component = "kube-apiserver-peer"
)

// Options are what differs from the defaults.
type Options struct {
	EtcdFlags, APIServerFlags []string
	// SchedulerConfig, if set, adds a scheduler.
	// It is a KubeSchedulerConfiguration with no clientConnection or leaderElection.
	SchedulerConfig string
	// PeerFlags, if not nil, adds the Peer. It does not get APIServerFlags.
	PeerFlags []string
	// MemoryMiB, if set, limits each API server.
	MemoryMiB int64
	// Pod has further changes to the pod.
	Pod []pod.Option
}

// ControlPlane is one such pod. Its first container is the probe, which shares the API server's loopback.
type ControlPlane struct {
	Pod *lab.Pod

	lab         *lab.Lab
	credentials credentials
	config      *rest.Config
}

// Start creates the pod and returns at once, so that the arms of a claim start together.
func Start(ctx context.Context, l *lab.Lab, options Options) *ControlPlane {
	images, err := findImages(ctx, l.Client)
	lab.Check(err, "finding the control plane's images")
	credentials := newCredentials()
	secret := lab.Create(ctx, l, l.Client.CoreV1().Secrets(l.Namespace), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: lab.Unique("control-plane")}, Data: credentials.files(options.SchedulerConfig),
	})
	return &ControlPlane{lab: l, credentials: credentials, Pod: l.Pod(ctx,
		pod.Volume(filesVolume, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret.Name}}),
		// In memory, so that etcd does not wait on a disk that the nodes keep busy.
		pod.Volume(dataVolume, corev1.VolumeSource{
			EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory},
		}),
		withComponents(images, options))}
}

// Startup is what became of a component. It is fit to be evidence.
type Startup struct {
	Ready    bool  `json:"ready"`
	ExitCode int32 `json:"exitCode,omitempty"`
	// LastWords is the last line that it printed before it exited.
	LastWords string `json:"lastWords,omitempty"`
}

// Startup waits until a component is ready or has exited.
func (c *ControlPlane) Startup(ctx context.Context, component Component) Startup {
	status := lab.Status(c.Pod.Await(ctx, "start "+string(component), func(current *corev1.Pod) bool {
		status := lab.Status(current, string(component))
		return status.Ready || status.State.Terminated != nil
	}), string(component))
	if status.Ready {
		return Startup{Ready: true}
	}
	log := strings.TrimSpace(string(c.Pod.Log(ctx, string(component))))
	return Startup{ExitCode: status.State.Terminated.ExitCode, LastWords: log[strings.LastIndexByte(log, '\n')+1:]}
}

// Require abandons the observation unless the component becomes ready.
func (c *ControlPlane) Require(ctx context.Context, component Component) {
	if startup := c.Startup(ctx, component); !startup.Ready {
		lab.Abandon("the throwaway %s exited with status %d: %s", component, startup.ExitCode, startup.LastWords)
	}
}

// Config returns an administrator's settings for the API server, once that is ready. There is no rate limit.
func (c *ControlPlane) Config(ctx context.Context) *rest.Config {
	if c.config == nil {
		c.Require(ctx, APIServer)
		c.config = &rest.Config{
			Host: "https://" + c.forward(ctx), BearerToken: c.credentials.token, QPS: -1,
			TLSClientConfig: rest.TLSClientConfig{CAData: c.credentials.certificate},
		}
	}
	return rest.CopyConfig(c.config)
}

// Local waits for APIServer or Peer, and returns how a program in the pod reaches it as an administrator.
func (c *ControlPlane) Local(ctx context.Context, server Component) probe.APIServer {
	c.Require(ctx, server)
	return probe.APIServer{Kubeconfig: file(kubeconfigFile), Port: ports[server]}
}

// Client returns a client for Config.
func (c *ControlPlane) Client(ctx context.Context) kubernetes.Interface {
	client, err := kubernetes.NewForConfig(c.Config(ctx))
	lab.Check(err, "connecting to the throwaway API server")
	return client
}
