package throwaway

import (
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/framework/pod"
)

const (
	filesVolume, dataVolume = "files", "data"
	apiServerPort           = 6443
	schedulerPort           = 10259
	etcdHealthPort          = 2381
	// etcd has no TLS, so it takes clients only from inside the pod.
	etcdURL = "http://127.0.0.1:2379"
)

func file(name string) string { return path.Join(pod.MountPath(filesVolume), name) }

func readyz(scheme corev1.URIScheme, port int32) *corev1.Probe {
	return &corev1.Probe{PeriodSeconds: 1, TimeoutSeconds: 5, FailureThreshold: 120, ProbeHandler: corev1.ProbeHandler{
		HTTPGet: &corev1.HTTPGetAction{Scheme: scheme, Path: "/readyz", Port: intstr.FromInt32(port)},
	}}
}

func withComponents(images map[Component]string, options Options) pod.Option {
	return func(p *corev1.Pod) {
		container := func(component Component, flags ...[]string) corev1.Container {
			return corev1.Container{
				Name: string(component), Image: images[component], ImagePullPolicy: corev1.PullNever,
				Command: []string{string(component)}, Args: slices.Concat(flags...), VolumeMounts: p.Spec.Containers[0].VolumeMounts,
			}
		}
		// etcd is a sidecar, because the API server gives up on it after 20 s.
		etcd := container(Etcd, []string{
			"--data-dir=" + path.Join(pod.MountPath(dataVolume), "etcd"),
			"--listen-client-urls=" + etcdURL, "--advertise-client-urls=" + etcdURL, fmt.Sprint("--listen-metrics-urls=http://0.0.0.0:", etcdHealthPort),
		}, options.EtcdFlags)
		etcd.RestartPolicy, etcd.StartupProbe = new(corev1.ContainerRestartPolicyAlways), readyz(corev1.URISchemeHTTP, etcdHealthPort)
		p.Spec.InitContainers = append(p.Spec.InitContainers, etcd)

		serve := func(component Component, port int32, flags ...string) {
			server := container(component, []string{"--tls-cert-file=" + file(certificateFile), "--tls-private-key-file=" + file(keyFile)}, flags)
			server.ReadinessProbe = readyz(corev1.URISchemeHTTPS, port)
			p.Spec.Containers = append(p.Spec.Containers, server)
		}
		serve(APIServer, apiServerPort, append([]string{
			"--etcd-servers=" + etcdURL, "--service-cluster-ip-range=10.96.0.0/24",
			"--authorization-mode=RBAC", "--token-auth-file=" + file(tokensFile),
			"--service-account-issuer=https://throwaway.invalid",
			"--service-account-key-file=" + file(keyFile), "--service-account-signing-key-file=" + file(keyFile),
			// These two wait for work that only a controller manager does.
			"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		}, options.APIServerFlags...)...)
		if options.SchedulerConfig != "" {
			serve(Scheduler, schedulerPort, "--config="+file(schedulerFile))
		}
	}
}
