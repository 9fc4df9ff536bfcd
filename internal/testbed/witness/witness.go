// Package witness watches the run's own pods from the node's kernel, with eBPF: the programs that they
// execute, their system calls and the packets that they send. Every other pod's events are dropped in the kernel.
//
// A runtime with a kernel of its own, such as gVisor, shows the witness only its packets.
package witness

import (
	"context"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/setting"
	"github.com/haruspex/haruspex/internal/protocol/record"
)

var use = setting.Choice("witness",
	"egress claims: attach a record of packets where eBPF is available (auto), or never (off)", "auto", "off")

// Need is the first Linux with TCX. The witness takes need.NodeAccess too.
var Need = need.Kernel("ebpf-witness", "6.6")

// Watch is a witness that is attached.
type Watch struct {
	program     probe.Target
	id          string
	unavailable string
}

// Start watches everything that the pods do. It takes Need, and ends the observation if it cannot.
func Start(ctx context.Context, l *lab.Lab, pods ...*lab.Pod) *Watch {
	return mustStart(ctx, l, record.Start{}, pods)
}

// Drops watches the packets that the pods send, and where the node's kernel drops them. It is otherwise like Start.
func Drops(ctx context.Context, l *lab.Lab, pods ...*lab.Pod) *Watch {
	return mustStart(ctx, l, record.Start{PacketsOnly: true, Drops: true}, pods)
}

func mustStart(ctx context.Context, l *lab.Lab, request record.Start, pods []*lab.Pod) *Watch {
	w := start(ctx, l, request, pods)
	if w.unavailable != "" {
		lab.Abandon("starting the witness: %s", w.unavailable)
	}
	return w
}

// Packets watches the packets that the pods send, if that can be done here. Otherwise the record says why not.
func Packets(ctx context.Context, l *lab.Lab, pods ...*lab.Pod) *Watch {
	if *use == "off" {
		return &Watch{unavailable: "--witness is off"}
	}
	missing, err := need.NodeAccess.Check(ctx, need.Cluster{Client: l.Client})
	lab.Check(err, "checking for access to the node")
	if missing != nil {
		return &Watch{unavailable: missing.Finding}
	}
	return start(ctx, l, record.Start{PacketsOnly: true}, pods)
}

func start(ctx context.Context, l *lab.Lab, request record.Start, pods []*lab.Pod) *Watch {
	request.ID = lab.Unique("witness")
	for _, p := range pods {
		running := p.Running(ctx)
		subject := record.Subject{UID: string(running.UID)}
		for _, own := range running.Status.PodIPs {
			subject.IPs = append(subject.IPs, own.IP)
		}
		request.Subjects = append(request.Subjects, subject)
	}
	w := &Watch{program: l.Node.Program(ctx, record.Program), id: request.ID, unavailable: "it did not start"}
	lab.Undo(func(ctx context.Context) { w.Stop(ctx) })
	w.unavailable = probe.Ask(ctx, w.program, request).Unavailable
	return w
}

// Stop detaches the witness, and returns what it saw.
func (w *Watch) Stop(ctx context.Context) record.Record {
	if w.unavailable != "" {
		return record.Record{Unavailable: w.unavailable}
	}
	w.unavailable = "it has stopped"
	return probe.Ask(ctx, w.program, record.Stop{ID: w.id})
}

// LoseNothing matches a record.Record with no lost event. Put it in a Premise.
func LoseNothing() types.GomegaMatcher {
	return HaveField("Lost", Show("no event to be lost", func(lost uint64) bool { return lost == 0 }))
}
