package throwaway

import (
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
	// etcd has no TLS, so it listens only inside the pod.
	etcdURL = "http://127.0.0.1:2379"
)

func file(name string) string { return path.Join(pod.MountPath(filesVolume), name) }

func withComponents(images map[Component]string, options Options) pod.Option {
	return func(p *corev1.Pod) {
		add := func(component Component, port int32, flags ...[]string) {
			container := corev1.Container{
				Name: string(component), Image: images[component], ImagePullPolicy: corev1.PullNever,
				Command: []string{string(component)}, Args: slices.Concat(flags...), VolumeMounts: p.Spec.Containers[0].VolumeMounts,
			}
			if port != 0 {
				container.ReadinessProbe = &corev1.Probe{PeriodSeconds: 1, TimeoutSeconds: 5, ProbeHandler: corev1.ProbeHandler{
					HTTPGet: &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Path: "/readyz", Port: intstr.FromInt32(port)},
				}}
			}
			p.Spec.Containers = append(p.Spec.Containers, container)
		}
		serving := []string{"--tls-cert-file=" + file(certificateFile), "--tls-private-key-file=" + file(keyFile)}
		add(Etcd, 0, []string{
			"--data-dir=" + path.Join(pod.MountPath(dataVolume), "etcd"), "--unsafe-no-fsync",
			"--listen-client-urls=" + etcdURL, "--advertise-client-urls=" + etcdURL,
		}, options.EtcdFlags)
		add(APIServer, apiServerPort, serving, []string{
			"--etcd-servers=" + etcdURL, "--service-cluster-ip-range=10.96.0.0/24",
			"--authorization-mode=RBAC", "--token-auth-file=" + file(tokensFile),
			"--service-account-issuer=https://throwaway.invalid",
			"--service-account-key-file=" + file(keyFile), "--service-account-signing-key-file=" + file(keyFile),
			// These two wait for work that only a controller manager does.
			"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		}, options.APIServerFlags)
		if options.SchedulerConfig != "" {
			add(Scheduler, schedulerPort, serving, []string{"--config=" + file(schedulerFile)})
		}
	}
}
