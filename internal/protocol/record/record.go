// Package record is what the witness is asked and what it writes down. The program is in fixtures/witness.
package record

import (
	"slices"

	"github.com/haruspex/haruspex/framework/probe"
)

// Program is the witness's path in the probe image. The node agent runs it.
const Program = "/witness"

// Subject is one pod of the run to watch.
type Subject struct {
	UID string
	IPs []string
}

// Start attaches the witness, which stays until Stop or for ten minutes.
type Start struct {
	ID       string
	Subjects []Subject
	// PacketsOnly leaves out programs and system calls.
	PacketsOnly bool
	// Drops adds where the node's kernel dropped the packets, and what filters the pod's link.
	Drops bool
}

// Started has the reason that this node cannot be watched, or nothing.
type Started struct{ Unavailable string }

// Stop detaches the witness and returns what it saw.
type Stop struct{ ID string }

// Flow is packets that a pod sent to one port. For TCP, only those that open a connection count.
type Flow struct {
	Protocol probe.Protocol `json:"protocol"`
	// To is the address as it left the pod. A Service's is translated later, unless that is done at the socket.
	To      string `json:"to"`
	Packets int    `json:"packets"`
	// Sockets is the number of source ports.
	Sockets int `json:"sockets,omitempty"`
	// DropReason is what Cilium reported, if it dropped any of them on this node.
	DropReason string `json:"dropReason,omitempty"`
	// Drops counts those that the node's kernel dropped, by its own name for the reason, such as DroppedOnLink.
	Drops map[string]int `json:"drops,omitempty"`
}

// DroppedOnLink is the kernel's reason when one of a link's Filters drops a packet. They run before netfilter does.
const DroppedOnLink = "TC_INGRESS"

// Filter is a program or a traffic control filter that sees what a pod sends, at the node's end of its link.
type Filter struct {
	// Kind is EBPF, or that of another classifier, such as u32.
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
}

// EBPF is the Kind of an eBPF program, however it is attached.
const EBPF = "bpf"

// Activity is what one pod did. It is fit to be evidence.
type Activity struct {
	// Programs are the paths that were executed, in order. A path is cut at 127 bytes.
	Programs []string `json:"programs,omitempty"`
	// Calls are the numbers of the system calls that were made, on the node's architecture.
	Calls []int  `json:"calls,omitempty"`
	Flows []Flow `json:"flows,omitempty"`
	// Filters leaves out the witness's own.
	Filters []Filter `json:"filters,omitempty"`
}

// Flow returns the packets to one address, or the zero value if there were none.
func (a Activity) Flow(protocol probe.Protocol, to string) Flow {
	for _, f := range a.Flows {
		if f.Protocol == protocol && f.To == to {
			return f
		}
	}
	return Flow{}
}

// Record is fit to be evidence.
type Record struct {
	// Unavailable says why nothing was watched.
	Unavailable string `json:"unavailable,omitempty"`
	// Pods has an element for each subject, in order.
	Pods []Activity `json:"pods,omitempty"`
	// Lost counts the events that happened and are not here.
	Lost uint64 `json:"lost"`
}

// Toward keeps only the flows to these addresses. A container that the cluster has injected sends elsewhere too.
func (r Record) Toward(addresses []string) Record {
	r.Pods = slices.Clone(r.Pods)
	for i, activity := range r.Pods {
		elsewhere := func(f Flow) bool { return !slices.Contains(addresses, f.To) }
		r.Pods[i].Flows = slices.DeleteFunc(slices.Clone(activity.Flows), elsewhere)
	}
	return r
}

// Op implements probe.Request.
func (Start) Op() probe.Op[Started] { return "start" }

// Op implements probe.Request.
func (Stop) Op() probe.Op[Record] { return "stop" }
