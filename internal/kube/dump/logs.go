package dump

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/text/redact"
)

const maxLogBytes = 1 << 20

// logs takes none from a container that the cluster has added to a pod. Add-ons get up to half of the places.
func (c *collector) logs(ctx context.Context, own, addOns []corev1.Pod) {
	isOurs := func(p *corev1.Pod, container corev1.Container) bool {
		return c.Trail.has(p, container.Name) || slices.Contains(c.Images, container.Image)
	}
	taken := c.logsOf(ctx, addOns, maxLogs/2, func(*corev1.Pod, corev1.Container) bool { return true })
	c.logsOf(ctx, own, maxLogs-taken, isOurs)
}

func (c *collector) logsOf(
	ctx context.Context, pods []corev1.Pod, limit int, wanted func(*corev1.Pod, corev1.Container) bool,
) (taken int) {
	found := 0
	for _, p := range pods {
		for _, container := range containersOf(&p) {
			if !wanted(&p, container) || !hasRun(&p, container.Name) {
				continue
			}
			if found++; found <= limit {
				c.log(ctx, &p, container)
			}
		}
	}
	c.noteOmitted(found - limit)
	return min(found, limit)
}

func hasRun(p *corev1.Pod, container string) bool {
	return slices.ContainsFunc(statusesOf(p), func(s corev1.ContainerStatus) bool {
		return s.Name == container && (s.State.Waiting == nil || s.RestartCount > 0)
	})
}

func (c *collector) log(ctx context.Context, p *corev1.Pod, container corev1.Container) {
	text, err := c.readLog(ctx, p, container)
	if err == nil && text == "" {
		return
	}
	c.section(fmt.Sprintf("Log of %s/%s, container %s", p.Namespace, p.Name, container.Name))
	if err != nil {
		c.line("it is left out: " + err.Error())
		return
	}
	for line := range strings.Lines(text) {
		c.line(line)
	}
}

func (c *collector) readLog(ctx context.Context, p *corev1.Pod, container corev1.Container) (string, error) {
	secrets, err := c.secretsOf(ctx, p, container)
	if err != nil {
		return "", err
	}
	options := &corev1.PodLogOptions{
		Container: container.Name, TailLines: new(int64(maxLogLines)), LimitBytes: new(int64(maxLogBytes)),
	}
	log, err := c.Client.CoreV1().Pods(p.Namespace).GetLogs(p.Name, options).DoRaw(ctx)
	if err != nil {
		return "", err
	}
	text := string(log)
	if len(log) >= maxLogBytes { // the cut may have split a secret
		text = text[:strings.LastIndexByte(text, '\n')+1]
	}
	return scrub(text, secrets), nil
}

// secretsOf returns the values that a container is given, and could print.
func (c *collector) secretsOf(ctx context.Context, p *corev1.Pod, container corev1.Container) ([]string, error) {
	var values []string
	for _, variable := range container.Env {
		if variable.Value != p.Name {
			values = append(values, variable.Value)
		}
	}
	for _, name := range secretNames(p, container) {
		if !c.MayReadSecrets {
			return nil, errors.New("the container uses a Secret")
		}
		secret, err := c.Client.CoreV1().Secrets(p.Namespace).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, errors.New("the container has used a Secret that is gone")
		}
		if err != nil {
			return nil, err
		}
		for _, value := range secret.Data {
			values = append(values, string(value), base64.StdEncoding.EncodeToString(value))
		}
	}
	return values, nil
}

func secretNames(p *corev1.Pod, container corev1.Container) (names []string) {
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			names = append(names, from.SecretKeyRef.Name)
		}
	}
	for _, from := range container.EnvFrom {
		if from.SecretRef != nil {
			names = append(names, from.SecretRef.Name)
		}
	}
	for _, volume := range p.Spec.Volumes {
		if slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name }) {
			names = append(names, secretsInVolume(volume)...)
		}
	}
	return names
}

func secretsInVolume(volume corev1.Volume) (names []string) {
	if volume.Secret != nil {
		return []string{volume.Secret.SecretName}
	}
	if volume.Projected == nil {
		return nil
	}
	for _, source := range volume.Projected.Sources {
		if source.Secret != nil {
			names = append(names, source.Secret.Name)
		}
	}
	return names
}

var (
	// keyMaterial is a line of a PEM block. The end of a log may lack the block's first line.
	keyMaterial = regexp.MustCompile(`[A-Za-z0-9+/]{64,}={0,2}`)
	// labelledSecret is such as password=hunter2, or "api_key": "hunter2".
	labelledSecret = regexp.MustCompile(
		`(?i)((?:password|passwd|secret|token|api[_-]?key|access[_-]?key)\\?"?\s*[=:]\s*)(\\?"[^"]*"|\S+)`)
)

// scrub hides these values, each line of them, and whatever looks like a credential.
func scrub(text string, values []string) string {
	var lines []string
	for _, value := range values {
		for line := range strings.Lines(value) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	slices.SortFunc(lines, func(a, b string) int { return len(b) - len(a) }) // one may be part of another
	var redactor redact.Redactor
	redactor.Secret(lines...)
	text = labelledSecret.ReplaceAllString(redactor.Credentials(text), "${1}"+redact.Hidden)
	return keyMaterial.ReplaceAllString(text, redact.Hidden)
}
