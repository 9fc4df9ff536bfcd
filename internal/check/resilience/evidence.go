package resilience

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/protocol/steady"
	"github.com/haruspex/haruspex/reports"
)

// day is one arm. The control has the period with no fault, and the trial has one for each fault.
type day struct {
	Service        reports.Object  `json:"service"`
	Objectives     objectives      `json:"objectives"`
	Protocol       steady.Protocol `json:"protocol"`
	PerSecond      int             `json:"perSecond"`
	OnUsersCluster bool            `json:"onUsersCluster,omitempty"`
	Periods        []period        `json:"periods"`

	Workload *workload `json:"workload,omitempty"`
	Gaps     []gap     `json:"gaps,omitempty"`
	Timeline *timeline `json:"timeline,omitempty"`
}

// objectives are the most that is allowed in each period.
type objectives struct {
	ErrorsPercent   float64 `json:"errorsPercent"`
	OutageSeconds   float64 `json:"outageSeconds"`
	LatencyMs       float64 `json:"latencyMs"`
	RecoverySeconds float64 `json:"recoverySeconds"`
}

// period lasts from one fault to the next.
type period struct {
	// Fault is empty for the control.
	Fault string `json:"fault,omitempty"`
	// Landed is what showed that the fault took effect. If it did not, one of the next four says why.
	Landed string `json:"landed,omitempty"`
	// Untried is for a fault that was never started, and Unfinished for one that the run could not see through.
	Untried    string `json:"untried,omitempty"`
	Unfinished string `json:"unfinished,omitempty"`
	// Stuck is for one that the workload held up.
	Stuck   string `json:"stuck,omitempty"`
	Aborted bool   `json:"aborted,omitempty"`
	// Blocked is set if a budget held it up, and LacksRoom if a new pod found no node.
	Blocked   bool `json:"blocked,omitempty"`
	LacksRoom bool `json:"lacksRoom,omitempty"`

	Requests int       `json:"requests"`
	Failed   int       `json:"failed"`
	Failures []failure `json:"failures,omitempty"`
	// OutageSeconds is the longest time in which no request succeeded.
	OutageSeconds float64 `json:"outageSeconds"`
	// LatencyMs is the 99th percentile of the requests that succeeded.
	LatencyMs float64 `json:"latencyMs"`
	// PauseSeconds is the most by which the load's own pod was late with a request.
	PauseSeconds    float64 `json:"pauseSeconds"`
	Recovered       bool    `json:"recovered,omitempty"`
	RecoverySeconds float64 `json:"recoverySeconds,omitempty"`

	// Replicas, Nodes and Budgets are how the workload stood before the fault.
	Replicas    int      `json:"replicas,omitempty"`
	Nodes       int      `json:"nodes,omitempty"`
	Budgets     []budget `json:"budgets,omitempty"`
	FewestReady int      `json:"fewestReady"`
	// These count failures at times when some pod was ready: after a new one had become so, and while one stopped.
	FailedAfterReady    int `json:"failedAfterReady,omitempty"`
	FailedWhileStopping int `json:"failedWhileStopping,omitempty"`
	// QuickestStopSeconds is the least time that a pod took to stop.
	QuickestStopSeconds float64 `json:"quickestStopSeconds,omitempty"`
}

type failure struct {
	Cause string `json:"cause"`
	Count int    `json:"count"`
}

type budget struct {
	reports.Object
	ShortName string `json:"name"`
	// Allows is its disruptionsAllowed.
	Allows     int  `json:"allows"`
	AllHealthy bool `json:"allHealthy"`
}

// workload is what the causes and their patches need.
type workload struct {
	reports.Object
	Ref      disrupt.Workload      `json:"ref"`
	Selector *metav1.LabelSelector `json:"selector"`
	// TiedBy names the fields that draw its pods to one node.
	TiedBy           []string `json:"tiedBy,omitempty"`
	SpreadsOverNodes bool     `json:"spreadsOverNodes,omitempty"`
	StopsAllAtOnce   bool     `json:"stopsAllAtOnce,omitempty"`
	GraceSeconds     int64    `json:"graceSeconds"`
	HasStorage       bool     `json:"hasStorage,omitempty"`
	Autoscaler       string   `json:"autoscaler,omitempty"`

	// The rest is of the container that serves the load. Path, TLS and the Host of --host are set for HTTP.
	Container         string             `json:"container"`
	Port              intstr.IntOrString `json:"port"`
	Path              string             `json:"path,omitempty"`
	Host              string             `json:"host,omitempty"`
	TLS               bool               `json:"tls,omitempty"`
	HasReadinessProbe bool               `json:"hasReadinessProbe"`
	HasPreStop        bool               `json:"hasPreStop"`
	SleepSeconds      int64              `json:"sleepSeconds,omitempty"`
}

// timeline has a value for each second of the day. The report plots it as an evidence.GameDay.
type timeline struct {
	Faults    []span    `json:"faults"`
	Sent      []int     `json:"sent"`
	Failed    []int     `json:"failed"`
	SlowestMs []float64 `json:"slowestMs"`
	ReadyPods []int     `json:"readyPods"`
}

// span is in seconds of the timeline.
type span struct {
	Name   string  `json:"name"`
	From   float64 `json:"from"`
	Lifted float64 `json:"lifted"`
}
