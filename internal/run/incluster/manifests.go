// Package incluster runs Haruspex inside the cluster under test: the manifests that start it, and
// the ways in which its results get out.
package incluster

import (
	"path"
	"runtime"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/report/notary"
	"github.com/haruspex/haruspex/internal/target/existing"
	"github.com/haruspex/haruspex/reports"
)

const (
	// Name is that of the Job, the plugin, and their account and roles.
	Name = "haruspex"
	// KeyFile is the key in the Secret that holds the signing key.
	KeyFile = "haruspex.key"
	// cleansUpWithin, in seconds, is what a run that is stopped gets to remove what it made.
	cleansUpWithin = 300
)

// Runner is `haruspex run` as a pod.
type Runner struct {
	Image string
	// OwnImage is set if that was made from this program, and so exists for one architecture.
	OwnImage bool
	Flags    []string
	// KeySecret and PullSecret are in the pod's namespace.
	KeySecret, PullSecret string
	Tolerations           []corev1.Toleration
	// Keyless gives the pod a token of its account, for Fulcio.
	Keyless bool
}

func (r Runner) pod(delivery Delivery) *corev1.Pod {
	args := []string{"run", "--in-cluster", "--deliver=" + string(delivery)}
	for _, flag := range r.Flags {
		args = append(args, strings.ReplaceAll(flag, "$", "$$")) // the kubelet would expand $(NAME)
	}
	p := &corev1.Pod{Spec: corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: new(int64(cleansUpWithin)),
		EnableServiceLinks:            new(false),
		NodeSelector:                  map[string]string{corev1.LabelOSStable: "linux"},
		Tolerations:                   r.Tolerations,
		Containers: []corev1.Container{{
			Name: Name, Image: r.Image, Args: args, SecurityContext: &corev1.SecurityContext{},
			Env: []corev1.EnvVar{
				{Name: "HOME", Value: pod.MountPath("work")},
				{Name: "ARTIFACTS", Value: pod.MountPath("work")},
			},
			Resources: corev1.ResourceRequirements{
				Requests: corev1.ResourceList{
					corev1.ResourceCPU:    resource.MustParse("100m"),
					corev1.ResourceMemory: resource.MustParse("256Mi"),
				},
				Limits: corev1.ResourceList{
					corev1.ResourceCPU:    resource.MustParse("2"),
					corev1.ResourceMemory: resource.MustParse("1Gi"),
				},
			},
		}},
	}}
	pod.Restricted(p)
	pod.EmptyDir("work")(p)
	if r.OwnImage {
		p.Spec.NodeSelector[corev1.LabelArchStable] = runtime.GOARCH
		// That image names its user. OpenShift refuses any id in a pod but the one that it assigns.
		security := p.Spec.Containers[0].SecurityContext
		security.RunAsUser, security.RunAsGroup = nil, nil
	}
	if r.PullSecret != "" {
		p.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: r.PullSecret}}
	}
	if container := &p.Spec.Containers[0]; r.KeySecret != "" {
		pod.Volume("key", corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: r.KeySecret}})(p)
		container.Args = append(container.Args, "--key="+path.Join(pod.MountPath("key"), KeyFile))
		container.Env = append(container.Env, corev1.EnvVar{
			Name: "COSIGN_PASSWORD",
			ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: r.KeySecret}, Key: "password", Optional: new(true),
			}},
		})
	}
	if r.Keyless {
		addIdentityToken(p)
	}
	return p
}

// addIdentityToken mounts a token that the kubelet renews, so it is valid however long the run takes.
func addIdentityToken(p *corev1.Pod) {
	token := &corev1.ServiceAccountTokenProjection{Audience: notary.Audience, Path: "token"}
	pod.Volume("identity", corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: token}},
	}})(p)
	container := &p.Spec.Containers[0]
	container.Args = append(container.Args, "--identity-token-file="+path.Join(pod.MountPath("identity"), token.Path))
}

// Job returns the Job, with an account that has the permissions. The namespace must exist.
func (r Runner) Job(namespace string, permissions []existing.Permission) []kruntime.Object {
	meta, spec := metav1.ObjectMeta{Name: Name, Namespace: namespace}, r.pod(ToLog).Spec
	spec.ServiceAccountName = Name
	return slices.Concat(
		[]kruntime.Object{&corev1.ServiceAccount{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
			ObjectMeta: meta,
		}},
		existing.Roles(Name+"-job-"+namespace, permissions,
			[]rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: Name}}),
		[]kruntime.Object{&batchv1.Job{
			TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"}, ObjectMeta: meta,
			// A verdict is never retried into a pass.
			Spec: batchv1.JobSpec{BackoffLimit: new(int32(0)), Template: corev1.PodTemplateSpec{Spec: spec}},
		}})
}

// Plugin is a definition for `sonobuoy run --plugin`.
type Plugin struct {
	Config struct {
		Driver       string   `json:"driver"`
		Name         string   `json:"plugin-name"`
		ResultFormat string   `json:"result-format"`
		ResultFiles  []string `json:"result-files"`
	} `json:"sonobuoy-config"`
	Spec    corev1.Container `json:"spec"`
	PodSpec corev1.PodSpec   `json:"podSpec"`
}

// Plugin runs under Sonobuoy's own account.
func (r Runner) Plugin() (plugin Plugin) {
	plugin.Config.Driver = "Job"
	plugin.Config.Name = Name
	plugin.Config.ResultFormat = "junit"
	plugin.Config.ResultFiles = []string{reports.JUnitFile}
	plugin.PodSpec = r.pod(ToSonobuoy).Spec
	plugin.Spec = plugin.PodSpec.Containers[0]
	plugin.PodSpec.Containers = []corev1.Container{}
	plugin.PodSpec.ServiceAccountName = "sonobuoy-serviceaccount"
	plugin.Spec.VolumeMounts = append(plugin.Spec.VolumeMounts,
		corev1.VolumeMount{Name: "results", MountPath: "/tmp/sonobuoy/results"})
	return plugin
}
