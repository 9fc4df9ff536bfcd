// Package sweep defines the requests with which the node agent tries thousands of flows between the run's pods.
// The agent opens both ends of a flow itself, each in its pod's network namespace. The program is in fixtures/probe.
package sweep

import (
	"net/netip"

	"github.com/haruspex/haruspex/framework/probe"
)

// Station is an address in the network namespace of one of the run's processes.
type Station struct {
	Process probe.Marked
	Address netip.Addr
}

// Attempt is one packet or connection. From and To are indexes of stations. Protocol is TCP, UDP or SCTP.
type Attempt struct {
	From, To int
	Protocol string
	Port     int
}

// MaxAttempts keeps a request within the size of a program's argument, and its answer within a few seconds.
const MaxAttempts = 1000

// Sweep makes each attempt once, and says whether the listener at its destination got it.
//
// The attempts go in small batches, each followed by Marker. A policy agent decides on packets in their order, so what
// has not arrived when the marker does was dropped. A marker that does not arrive is an error.
type Sweep struct {
	Stations []Station
	Attempts []Attempt
	// Marker is a TCP attempt that no policy blocks.
	Marker Attempt
	// Round differs from that of any recent request, so that no packet is taken for part of an earlier flow.
	Round int
}

// Plug takes a pod off the pod network, and joins it to the node by a link of its own. It then has every address of
// Area, and is outside the cluster for any network plugin. The link and its routes end with the pod.
type Plug struct {
	Process probe.Marked
	Area    netip.Prefix
	// NodeEnd and PodEnd are the addresses of the link. They are not in Area.
	NodeEnd, PodEnd netip.Addr
}

// Op implements probe.Request.
func (Sweep) Op() probe.Op[[]bool] { return "sweep" }

// Op implements probe.Request.
func (Plug) Op() probe.Op[probe.Done] { return "plug" }
