package worker

import (
	"context"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/test/e2e/framework"

	"github.com/haruspex/haruspex/internal/kube/podstate"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	maxEvents    = 5
	eventsWithin = 10 * time.Second
)

// warnings returns the first few warnings about the claim's pods, and then about the agents.
func warnings(ctx context.Context, f *framework.Framework, s session.Session) []string {
	if f.Namespace == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timescale.Stretch(eventsWithin))
	defer cancel()
	var lines []string
	made, began := s.Made(), ginkgo.CurrentSpecReport().StartTime.Truncate(time.Second)
	for _, namespace := range slices.Compact([]string{f.Namespace.Name, s.AgentNamespace()}) {
		events, err := f.ClientSet.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"})
		if err != nil {
			return append(lines, "the events could not be read: "+err.Error())
		}
		told := map[string]bool{} // the kubelet repeats itself at every try
		for _, event := range events.Items {
			about := event.InvolvedObject.Name + " " + event.Reason
			if !told[about] && made(event.InvolvedObject.Name) &&
				(s.Existing == nil || !event.CreationTimestamp.Time.Before(began)) {
				lines, told[about] = append(lines, event.InvolvedObject.Name+" "+podstate.Describe(event)), true
			}
		}
	}
	return lines[:min(len(lines), maxEvents)]
}
