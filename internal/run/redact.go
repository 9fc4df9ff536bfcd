package run

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/redact"
	"github.com/haruspex/haruspex/reports"
)

// AddSecretsOfSecondCluster tells the redactor of the cluster that --against-kubeconfig names, if there is one.
func (i Invocation) AddSecretsOfSecondCluster(r *redact.Redactor) {
	if i.Flags == nil {
		return
	}
	var second target.ExistingOptions
	second.Kubeconfig, _ = i.Flags.GetString("against-kubeconfig") // most commands have neither flag
	second.Context, _ = i.Flags.GetString("against-context")
	if !second.IsNamed() {
		return
	}
	if provider, err := NewProvider(target.Options{Existing: second}); err == nil { // the check reports an error
		provider.AddSecrets(r)
	}
}

// addNodeNames tells the redactor every name of every node.
func addNodeNames(r *redact.Redactor, nodes []corev1.Node, s session.Session) {
	add := func(names ...string) {
		if _, err := netip.ParseAddr(names[0]); err != nil {
			short, _, _ := strings.Cut(names[0], ".")
			names = append(names, short)
		}
		r.Name("node", names...)
	}
	for _, node := range nodes {
		names := []string{node.Name, node.Labels[corev1.LabelHostname]}
		for _, address := range node.Status.Addresses {
			names = append(names, address.Address)
		}
		add(names...)
	}
	add(s.Nodes.Main) // where the nodes cannot be read, these are the only ones known
	add(s.Nodes.Peer)
	if s.PeerCluster != nil {
		add(s.PeerCluster.Nodes.Main)
	}
}

// redactObservation returns a copy.
func (r *Runner) redactObservation(o worker.Observation) worker.Observation {
	o.Events = r.redactor.Each(o.Events)
	r.redactor.All(&o.Failure, &o.Finding, &o.CleanupError, &o.Cause, &o.Debug)
	if o.Skip != nil {
		o.Skip = new(*o.Skip)
		r.redactor.All(&o.Skip.Supply)
	}
	if o.Fault != nil {
		o.Fault = new(*o.Fault)
		r.redactor.All(&o.Fault.Target, &o.Fault.Landed, &o.Fault.Recovered)
	}
	if o.Evidence != nil && (r.Redact || r.Cluster.Existing.IsNamed()) {
		o.Evidence = r.redactor.JSON(o.Evidence)
	}
	return o
}

// redactHeader does all of a report but its claims.
func redactHeader(hide *redact.Redactor, report *reports.Report) {
	tested, environment := &report.Target, &report.Environment
	report.Command = hide.Each(report.Command)
	report.Configured = hide.Each(report.Configured)
	tested.NodesProbed = hide.Each(tested.NodesProbed)
	report.SetUp = hide.Each(report.SetUp)
	hide.All(&report.SetupError, &report.CleanupError, &report.Requested, &tested.Cluster, &tested.Identity)
	if peer := tested.Peer; peer != nil {
		hide.All(&peer.Cluster, &peer.Identity)
	}
	for i := range report.Waivers {
		hide.All(&report.Waivers[i].Reason)
	}
	environment.Images = slices.Clone(environment.Images)
	for i := range environment.Images {
		hide.All(&environment.Images[i].Name)
	}
	for i := range environment.Nodes {
		hide.All(&environment.Nodes[i].Name)
	}
	if specs := report.Upstream; specs != nil {
		hide.All(&specs.Error)
		for i := range specs.Specs {
			hide.All(&specs.Specs[i].Reason)
		}
	}
}

// Printer prints an experiment's own findings, redacted as its evidence is.
type Printer struct{ runner *Runner }

// Printf is that of the display.
func (p Printer) Printf(format string, args ...any) {
	p.runner.Display.Printf("%s", p.runner.redactor.Text(fmt.Sprintf(format, args...)))
}

// Labelled is that of the display.
func (p Printer) Labelled(color progress.Color, label, text string) {
	p.runner.Display.Labelled(color, label, p.runner.redactor.Text(text))
}

// Start shows a task until it ends.
func (p Printer) Start(title string) *progress.Task { return p.runner.Display.Start(title) }
