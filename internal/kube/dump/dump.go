// Package dump gathers what it takes to debug a claim: the states of its pods and add-ons, their events and their logs.
// It keeps no spec, and hides in a log the values of the container's variables and Secrets.
package dump

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/kube/podstate"
	"github.com/haruspex/haruspex/internal/text/plaintext"
)

// The limits of one Source's dump.
const (
	maxPods, maxEvents, maxLogs = 30, 60, 16
	maxLogLines, maxLineLength  = 40, 400
)

// Source is a claim's part of one cluster.
type Source struct {
	Client kubernetes.Interface
	Trail  *Trail
	// Node is the claim's. AgentNamespace has the run's node agents.
	Node, AgentNamespace string
	// Made tells the run's objects from others in a shared namespace. Events from before Since are not the claim's.
	Made  func(name string) bool
	Since time.Time
	// Selector, if set, picks the run's pods in a namespace that is shared. A name alone could be a neighbour's.
	Selector string
	// Images are the run's own. A container with one of them is ours, even if a controller has made its pod.
	Images []string
	// AddOns are label selectors for the pods of add-ons that Haruspex has installed.
	AddOns []string
	// MayReadSecrets allows reading those that a container uses, to keep their values out of its log.
	// Without it, such a container's log is left out.
	MayReadSecrets bool
}

// Dump is what was found. A read that failed is noted in Text.
type Dump struct {
	Text string
	// Infrastructure says what is wrong with the claim's node or add-ons, and Pods with its own pods. Both may be "".
	Infrastructure, Pods string
	// Warnings are the first few among the events.
	Warnings []string
}

type collector struct {
	Source
	Dump
	text strings.Builder
}

// Collect reads the cluster.
func (s Source) Collect(ctx context.Context) Dump {
	c := &collector{Source: s}
	c.node(ctx)
	own, addOns := c.ownPods(ctx), c.addOnPods(ctx)
	c.Pods = c.states("Pods", own)
	if trouble := c.states("Pods of add-ons", addOns); c.Infrastructure == "" && trouble != "" {
		c.Infrastructure = "an add-on is not healthy: " + trouble
	}
	if changed := c.Trail.Changed(); len(changed) > 0 {
		c.section("Fields of the pods that admission changed")
		c.line(strings.Join(changed, ", "))
	}
	c.events(ctx, own)
	c.logs(ctx, own, addOns)
	c.Text = strings.TrimPrefix(c.text.String(), "\n")
	return c.Dump
}

// Warnings is Collect for Dump.Warnings alone.
func (s Source) Warnings(ctx context.Context) []string {
	c := &collector{Source: s}
	var own []corev1.Pod
	if s.Selector != "" {
		own = c.ownPods(ctx)
	}
	c.events(ctx, own)
	return c.Dump.Warnings
}

func (c *collector) section(title string) { fmt.Fprintf(&c.text, "\n== %s\n", title) }

// line cuts between words, since the runner could not redact half of a name.
func (c *collector) line(text string) {
	if text = plaintext.Line(text); len(text) > maxLineLength {
		text = text[:strings.LastIndexAny(text[:maxLineLength], ` ",`)+1] + "…"
	}
	c.text.WriteString(text + "\n")
}

func (c *collector) noteOmitted(count int) {
	if count > 0 {
		c.line(fmt.Sprintf("(%d more are left out)", count))
	}
}

func (c *collector) namespaces() []string {
	namespaces := c.Trail.Namespaces()
	if len(namespaces) == 0 || slices.Contains(namespaces, c.AgentNamespace) {
		return namespaces
	}
	return append(namespaces, c.AgentNamespace)
}

func (c *collector) node(ctx context.Context) {
	if c.Node == "" {
		return
	}
	c.section("Node " + c.Node)
	node, err := c.Client.CoreV1().Nodes().Get(ctx, c.Node, metav1.GetOptions{})
	if err != nil {
		c.line("it could not be read: " + err.Error())
		return
	}
	known := []corev1.NodeConditionType{
		corev1.NodeReady, corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure,
	}
	for _, condition := range node.Status.Conditions {
		if !slices.Contains(known, condition.Type) {
			continue
		}
		state := fmt.Sprintf("%s=%s", condition.Type, condition.Status)
		c.line(state + " " + condition.Reason)
		if (condition.Status == corev1.ConditionTrue) != (condition.Type == corev1.NodeReady) {
			c.Infrastructure = fmt.Sprintf("the node %s has %s", c.Node, state)
		}
	}
}

func (c *collector) ownPods(ctx context.Context) (pods []corev1.Pod) {
	for _, namespace := range c.namespaces() {
		pods = append(pods, c.list(ctx, namespace, c.Selector)...)
	}
	return pods
}

func (c *collector) addOnPods(ctx context.Context) (pods []corev1.Pod) {
	for _, selector := range c.AddOns {
		pods = append(pods, c.list(ctx, metav1.NamespaceAll, selector)...)
	}
	return pods
}

func (c *collector) list(ctx context.Context, namespace, selector string) []corev1.Pod {
	list, err := c.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		c.line("pods could not be listed: " + err.Error())
		return nil
	}
	return list.Items
}

// isOurs goes by the name only for a warning about something other than a pod.
func (c *collector) isOurs(event corev1.Event, own []corev1.Pod) bool {
	about := event.InvolvedObject
	switch {
	case event.CreationTimestamp.Time.Before(c.Since):
		return false
	case c.Selector == "":
		return true
	case about.Kind == "Pod":
		return slices.ContainsFunc(own, func(p corev1.Pod) bool { return p.Name == about.Name })
	default:
		return event.Type == corev1.EventTypeWarning && c.Made(about.Name)
	}
}

func (c *collector) events(ctx context.Context, own []corev1.Pod) {
	const maxWarnings = 5
	var events []corev1.Event
	for _, namespace := range c.namespaces() {
		list, err := c.Client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			c.Dump.Warnings = append(c.Dump.Warnings, "the events could not be read: "+err.Error())
			break
		}
		events = append(events, list.Items...)
	}
	events = slices.DeleteFunc(events, func(event corev1.Event) bool { return !c.isOurs(event, own) })
	told := map[string]bool{} // the kubelet repeats itself at every try
	for _, event := range events {
		about := event.InvolvedObject.Name + " " + event.Reason
		if event.Type == corev1.EventTypeWarning && !told[about] && len(c.Dump.Warnings) < maxWarnings {
			c.Dump.Warnings = append(c.Dump.Warnings, event.InvolvedObject.Name+" "+podstate.Describe(event))
			told[about] = true
		}
	}
	slices.SortStableFunc(events, func(a, b corev1.Event) int {
		return cmp.Compare(a.CreationTimestamp.Unix(), b.CreationTimestamp.Unix())
	})
	c.section("Events, oldest first")
	c.noteOmitted(len(events) - maxEvents)
	for _, event := range events[max(0, len(events)-maxEvents):] {
		c.line(fmt.Sprintf("%s %s %s/%s %s", event.CreationTimestamp.UTC().Format(time.TimeOnly), event.Type,
			event.InvolvedObject.Kind, event.InvolvedObject.Name, podstate.Describe(event)))
	}
}
