package throwaway

import (
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	filesVolume, dataVolume = "files", "data"
	apiServerPort           = 6443
	etcdHealthPort          = 2381
	// etcd has no TLS, so it takes clients only from inside the pod.
	etcdURL = "http://127.0.0.1:2379"
)

// EtcdMetricsURL is where a program in the pod reads etcd's metrics.
var EtcdMetricsURL = fmt.Sprintf("http://127.0.0.1:%d/metrics", etcdHealthPort)

var ports = map[Component]int32{APIServer: apiServerPort, Peer: 6444, Scheduler: 10259}

func file(name string) string { return path.Join(pod.MountPath(filesVolume), name) }

func readyz(scheme corev1.URIScheme, port int32) *corev1.Probe {
	return &corev1.Probe{
		PeriodSeconds:    1,
		TimeoutSeconds:   timescale.Count(5),
		FailureThreshold: timescale.Count(120),
		ProbeHandler: corev1.ProbeHandler{
			HTTPGet: &corev1.HTTPGetAction{Scheme: scheme, Path: "/readyz", Port: intstr.FromInt32(port)},
		},
	}
}

func withComponents(images map[Component]string, options Options) pod.Option {
	return func(p *corev1.Pod) {
		container := func(component Component, flags ...[]string) corev1.Container {
			return corev1.Container{
				Name: string(component), Image: images[component], ImagePullPolicy: corev1.PullNever,
				Command:      []string{string(component)},
				Args:         slices.Concat(flags...),
				VolumeMounts: p.Spec.Containers[0].VolumeMounts,
			}
		}
		// etcd is a sidecar, because the API server gives up on it after 20 s.
		etcd := container(Etcd, []string{
			"--data-dir=" + path.Join(pod.MountPath(dataVolume), "etcd"),
			"--listen-client-urls=" + etcdURL,
			"--advertise-client-urls=" + etcdURL,
			fmt.Sprint("--listen-metrics-urls=http://0.0.0.0:", etcdHealthPort),
		}, options.EtcdFlags)
		etcd.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		etcd.StartupProbe = readyz(corev1.URISchemeHTTP, etcdHealthPort)
		p.Spec.InitContainers = append(p.Spec.InitContainers, etcd)

		server := func(component Component, flags ...string) corev1.Container {
			serving := []string{
				fmt.Sprint("--secure-port=", ports[component]),
				"--tls-cert-file=" + file(certificateFile),
				"--tls-private-key-file=" + file(keyFile),
			}
			server := container(component, serving, flags)
			server.ReadinessProbe = readyz(corev1.URISchemeHTTPS, ports[component])
			return server
		}
		addAPIServer := func(component Component, flags []string) {
			added := server(component, slices.Concat(apiServerFlags, flags)...)
			added.Image, added.Command = images[APIServer], []string{string(APIServer)}
			if options.MemoryMiB > 0 {
				added.Resources = pod.MemoryLimit(options.MemoryMiB)
			}
			p.Spec.Containers = append(p.Spec.Containers, added)
		}
		addAPIServer(APIServer, options.APIServerFlags)
		if options.PeerFlags != nil {
			addAPIServer(Peer, options.PeerFlags)
		}
		if options.SchedulerConfig != "" {
			p.Spec.Containers = append(p.Spec.Containers, server(Scheduler, "--config="+file(schedulerFile)))
		}
		for _, option := range options.Pod {
			option(p)
		}
	}
}

var apiServerFlags = []string{
	"--etcd-servers=" + etcdURL, "--service-cluster-ip-range=10.96.0.0/24",
	"--authorization-mode=RBAC", "--token-auth-file=" + file(tokensFile),
	"--service-account-issuer=https://throwaway.invalid",
	"--service-account-key-file=" + file(keyFile), "--service-account-signing-key-file=" + file(keyFile),
	// These two wait for work that only a controller manager does.
	"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
	// Two servers at one address would take the kubernetes Service from each other for ever.
	"--endpoint-reconciler-type=none",
}
