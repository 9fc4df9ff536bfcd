package ai

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/setting"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

const (
	// collectsWithin allows for an operator to reload its Prometheus, and for scrapes a minute apart.
	// The claim's own Prometheus scrapes every second.
	collectsWithin, ownCollectsWithin = 5 * time.Minute, time.Minute
	podMonitorAPI                     = "monitoring.coreos.com/v1"
)

var namedPrometheus = setting.Text("prometheus", "",
	"ai claims: the `URL` at which pods reach the query API of the cluster's Prometheus (default: start one)",
	func(text string) error {
		parsed, err := url.Parse(text)
		if text != "" && (err != nil || parsed.Scheme != "http" || parsed.Host == "" || parsed.User != nil ||
			parsed.RawQuery != "" || parsed.Fragment != "") {
			return errors.New("it must be a plain http URL with no password or query, " +
				"such as http://prometheus-operated.monitoring:9090")
		}
		return nil
	})

var podMonitorLabels = setting.Text("pod-monitor-labels", "",
	"ai claims: the `labels` by which that Prometheus selects PodMonitors, such as release=kube-prometheus-stack",
	func(text string) error {
		_, err := labels.ConvertSelectorToLabelsMap(text)
		return err
	})

var needsMonitoring = need.Need{
	Name: "monitoring", AddOn: need.Prometheus.AddOn, Wanted: func() bool { return *namedPrometheus == "" },
	Rights: []need.Right{need.ToMake("podmonitors.monitoring.coreos.com")},
	Check: func(_ context.Context, cluster need.Cluster) (*need.Missing, error) {
		if !cluster.Existing || *namedPrometheus != "" {
			return nil, nil
		}
		return &need.Missing{Finding: "the cluster's Prometheus was not named", Supply: "give its URL with --prometheus"}, nil
	},
}

// collection is what a monitoring system had of one server's counter.
type collection struct {
	// OwnPrometheus is set if the claim started that system.
	OwnPrometheus bool    `json:"ownPrometheus"`
	Rounds        []round `json:"rounds"`
}

type round struct {
	// Served counts the requests so far. Collected is nil if the system has no series for the server.
	Served    int      `json:"served"`
	Collected *float64 `json:"collected"`
}

func (r round) isCollected() bool { return r.Collected != nil && *r.Collected == float64(r.Served) }

// marked asks to be scraped, by annotation and by a port for a PodMonitor.
func marked(p *corev1.Pod) {
	metav1.SetMetaDataAnnotation(&p.ObjectMeta, "prometheus.io/scrape", "true")
	metav1.SetMetaDataAnnotation(&p.ObjectMeta, "prometheus.io/port", strconv.Itoa(traffic.Port))
	p.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "metrics", ContainerPort: traffic.Port}}
}

func unmarked(p *corev1.Pod) { delete(p.Labels, serving.ScrapedLabel) }

// addPodMonitor does nothing on a cluster that does not have that kind.
func addPodMonitor(ctx context.Context, l *lab.Lab, model string) {
	_, err := l.Client.Discovery().ServerResourcesForGroupVersion(podMonitorAPI)
	if apierrors.IsNotFound(err) {
		return
	}
	lab.Check(err, "looking for the Prometheus Operator")
	selected, _ := labels.ConvertSelectorToLabelsMap(*podMonitorLabels) // the flag has checked it
	l.CreateYAML(ctx, fmt.Sprintf(`{apiVersion: %s, kind: PodMonitor, metadata: {name: %s, labels: %s},
spec: {selector: {matchLabels: {%s: %[2]s}}, podMetricsEndpoints: [{port: metrics, interval: 30s}]}}`,
		podMonitorAPI, model, lab.JSON(selected), serving.ModelLabel))
}

// server is a test model that counts its requests.
type server struct {
	*lab.Pod
	model  string
	served int
}

func (s *server) serve(ctx context.Context, requests int) {
	s.Ready(ctx)
	itself := traffic.ReadPage{URL: fmt.Sprintf("http://127.0.0.1:%d/", traffic.Port)}
	for range requests {
		if page := probe.Ask(ctx, s.Program(traffic.Program), itself); page.Error != "" {
			lab.Abandon("the test server did not answer: %s", page.Error)
		}
		s.served++
	}
}

// lookUp asks a Prometheus for the server's counter, until wanted or limit.
func (s *server) lookUp(ctx context.Context, prometheus string, limit time.Duration, wanted func(round) bool) round {
	address, err := url.JoinPath(prometheus, "api/v1/query")
	lab.Check(err, "making the query's URL")
	// An annotation and a PodMonitor may each give a series.
	query := url.Values{"query": {fmt.Sprintf("max(%s{model=%q})", traffic.ArrivedMetric, s.model)}}
	r := round{Served: s.served}
	watchPage(ctx, s.Pod, address+"?"+query.Encode(), limit, func(body []byte) bool {
		r.Collected, err = valueIn(body)
		lab.Check(err, "asking "+prometheus)
		return wanted(r)
	})
	return r
}

// valueIn reads the answer to an instant query of at most one series.
func valueIn(body []byte) (*float64, error) {
	var answer struct {
		Status string
		Data   struct {
			Result []struct{ Value [2]json.Number }
		}
	}
	if json.Unmarshal(body, &answer) != nil || answer.Status != "success" {
		return nil, errors.New("its answer is not that of Prometheus's query API")
	}
	if len(answer.Data.Result) == 0 {
		return nil, nil
	}
	value, err := answer.Data.Result[0].Value[1].Float64()
	return &value, err
}

func observeCollection(ctx context.Context, l *lab.Lab) claim.Arms[collection] {
	found, hidden := &server{model: lab.Unique("marked")}, &server{model: lab.Unique("unmarked")}
	found.Pod = l.Pod(ctx, serving.Serving(serving.Usual(found.model)), marked)
	hidden.Pod = l.Pod(ctx, serving.Serving(serving.Usual(hidden.model)), unmarked)
	prometheus, limit, own := *namedPrometheus, collectsWithin, *namedPrometheus == ""
	if own {
		prometheus, limit = serving.StartPrometheus(ctx, l).URL(ctx), ownCollectsWithin
	} else {
		addPodMonitor(ctx, l, found.model)
	}
	trial, control := collection{OwnPrometheus: own}, collection{OwnPrometheus: own}
	for _, requests := range []int{2, 3} {
		found.serve(ctx, requests)
		hidden.serve(ctx, requests)
		seen := found.lookUp(ctx, prometheus, limit, round.isCollected)
		trial.Rounds = append(trial.Rounds, seen)
		control.Rounds = append(control.Rounds, hidden.lookUp(ctx, prometheus, limit, func(round) bool { return true }))
		if !seen.isCollected() {
			break
		}
	}
	return claim.Arms[collection]{Trial: trial, Control: control}
}

var beCollected = Show("the count of the requests that were served", round.isCollected)

var serviceMetricsAreCollected = claim.Describe(claim.Claim[collection]{
	ID: "ai/service-metrics-are-collected",
	Statement: "The monitoring system discovers a new pod that asks to be scraped, and keeps collecting its " +
		"Prometheus metrics.",
	Method: claim.Method{
		Trial: "A test server has the prometheus.io/scrape annotation, and a PodMonitor where that kind exists. " +
			"It serves 2 requests, and then 3 more. A query must give 2, and then 5, each within 5 minutes. " +
			"Without --prometheus, the claim starts a Prometheus that finds pods by a label, and waits 1 minute.",
		Control: "A server that does not ask to be scraped serves the same requests, and the query finds nothing.",
	},
	Remedy: "Check that Prometheus selects PodMonitors or annotated pods in the run's namespaces, and can reach them. " +
		"Give the labels that it wants on a PodMonitor with --pod-monitor-labels.",
	Level:     claim.Required,
	Profile:   claim.AI,
	Needs:     []need.Need{needsMonitoring},
	Reference: func(c collection) bool { return c.OwnPrometheus },
	Timeout:   15 * time.Minute,
	Takes:     30 * time.Second,
	Observe:   observeCollection,
	Premise:   HaveField("Rounds", Every(HaveField("Served", BeNumerically(">", 0)))),
	Control:   HaveField("Rounds", Every(HaveField("Collected", BeNil()))),
	Holds:     HaveField("Rounds", And(Every(beCollected), HaveLen(2))),
})
