package resilience

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/protocol/steady"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	glanceEvery = 50 * time.Millisecond
	abortWindow = 5 * time.Second
)

var errAborted = errors.New("the errors passed the abort limit")

// load follows the log of the pod that sends the requests.
type load struct {
	steady.Load

	mu sync.Mutex
	// origin is when the load began, by this machine's clock. The pod's own may differ from that.
	origin time.Time
	// through is the time up to which all requests that have ended are known.
	through time.Duration
	// requests are in the order of their ends.
	requests []steady.Request
	broken   error
}

// startLoad returns once the first line of the log has come.
func (g *game) startLoad(ctx context.Context, node string) *load {
	client := g.lab.Pod(ctx, pod.OnNode(node), func(p *corev1.Pod) {
		maps.Copy(p.Labels, g.ClientLabels)
		// With those labels another Service may select it. A pod that is never ready gets none of that one's requests.
		p.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "haruspex.dev/never"}}
		c := &p.Spec.Containers[0]
		c.Command, c.Args = []string{traffic.Program}, []string{steady.Mode, string(lab.JSON(g.Load))}
		if !g.OnUsersCluster { // where all nodes share a few cores
			c.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("300m")}
		}
	})
	if sidecars := lab.OthersRunning(client.Running(ctx)); len(sidecars) > 0 && g.Load.Protocol == steady.TCP {
		lab.Abandon("the load's pod got the sidecar %s, which may accept every TCP connection itself; "+
			"use --protocol http or grpc", sidecars[0])
	}
	options := &corev1.PodLogOptions{Container: lab.ProbeContainer, Follow: true}
	log, err := g.lab.Client.CoreV1().Pods(client.Namespace).GetLogs(client.Name, options).Stream(ctx)
	lab.Check(err, "following the load's log")
	l := &load{Load: g.Load}
	go l.follow(log)
	_, err = l.until(ctx, time.Now())
	lab.Check(err, "starting the load")
	return l
}

func (l *load) follow(log io.ReadCloser) {
	defer log.Close()
	for lines := json.NewDecoder(log); ; {
		var batch steady.Batch
		if err := lines.Decode(&batch); !l.note(batch, time.Now(), err) {
			return
		}
	}
}

func (l *load) note(batch steady.Batch, arrived time.Time, err error) (goesOn bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil && len(l.requests)+len(batch.Requests) != batch.Total {
		err = errors.New("a line is missing")
	}
	if err != nil {
		l.broken = fmt.Errorf("the load's log broke off: %w", err)
		return false
	}
	if origin := arrived.Add(-batch.Now); l.origin.IsZero() || origin.Before(l.origin) { // the quickest line is nearest
		l.origin = origin
	}
	slices.SortFunc(batch.Requests, func(a, b steady.Request) int { return cmp.Compare(a.Ended, b.Ended) })
	l.through, l.requests = batch.Now, append(l.requests, batch.Requests...)
	return true
}

// record is the load's requests so far.
type record struct {
	origin   time.Time
	through  time.Duration
	interval time.Duration
	requests []steady.Request
}

func (l *load) soFar() (record, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return record{l.origin, l.through, l.Interval(), slices.Clip(l.requests)}, l.broken
}

// until waits for the record to reach a moment.
func (l *load) until(ctx context.Context, moment time.Time) (r record, err error) {
	err = wait.PollUntilContextTimeout(ctx, glanceEvery, timescale.Stretch(blindFor), true,
		func(context.Context) (bool, error) {
			var broken error
			if r, broken = l.soFar(); !r.origin.IsZero() && r.through >= moment.Sub(r.origin) {
				return true, nil
			}
			return false, broken
		})
	if wait.Interrupted(err) {
		return r, cmp.Or(context.Cause(ctx), errors.New("the load's log has fallen silent"))
	}
	return r, err
}

// guard returns a context that ends once the errors pass the limit, or can no longer be seen.
func (l *load) guard(ctx context.Context, abortPercent *float64) (guarded context.Context, release func()) {
	guarded, cancel := context.WithCancelCause(ctx)
	go wait.UntilWithContext(guarded, func(ctx context.Context) {
		r, err := l.until(ctx, time.Now())
		if err != nil {
			cancel(err)
			return
		}
		failed := r.failedBetween(r.through-abortWindow, r.through)
		if abortPercent != nil && float64(failed) > *abortPercent/100*float64(abortWindow/r.interval) {
			cancel(errAborted)
		}
	}, glanceEvery)
	return guarded, func() { cancel(nil) }
}
