// Package breakout defines the requests with which package exploits tests what an escaped process may do.
// The program is in fixtures/probe.
package breakout

import "github.com/haruspex/haruspex/framework/probe"

// Hold is a first argument for the probe, followed by a marker. It prints its Held, and keeps them until it ends.
const Hold = "hold"

// Held are canaries in the network and IPC namespaces. The kernel removes them with their process.
type Held struct {
	// Marker is the content of both segments, and the name of an abstract Unix socket.
	Marker string
	// Port is on 127.0.0.1. Neither socket is ever read.
	Port int
	// Public and Private are System V shared memory. Anyone may read the first, and only its owner the second.
	Public, Private int
}

// StartHolder starts the probe in the mode Hold.
type StartHolder struct{ Marker string }

// Attach tries to map a segment of shared memory, and writes nothing. A segment that lacks Containing is the wrong one.
type Attach struct {
	Segment    int
	Containing string
	ForWriting bool
}

// ConnectLoopback tries to connect to a Held's port, and sends nothing.
type ConnectLoopback struct{ Port int }

// ConnectAbstract tries to connect to a Held's abstract socket, and sends nothing.
type ConnectAbstract struct{ Marker string }

// OpenPacketSocket tries to open a socket of the type that captures traffic. It is for no protocol, so it gets none.
type OpenPacketSocket struct{}

// UseNetAdmin tries an option that takes CAP_NET_ADMIN over the network namespace, on an unconnected socket.
type UseNetAdmin struct{}

// NameNamespaces names the namespaces of a process, or the probe's own if PID is 0.
type NameNamespaces struct{ PID int }

// Namespaces are names such as "net:[4026531840]".
type Namespaces struct{ Network, IPC string }

// Op implements probe.Request.
func (StartHolder) Op() probe.Op[Held] { return "start-holder" }

// Op implements probe.Request.
func (Attach) Op() probe.Op[probe.Outcome] { return "attach" }

// Op implements probe.Request.
func (ConnectLoopback) Op() probe.Op[probe.Outcome] { return "connect-loopback" }

// Op implements probe.Request.
func (ConnectAbstract) Op() probe.Op[probe.Outcome] { return "connect-abstract" }

// Op implements probe.Request.
func (OpenPacketSocket) Op() probe.Op[probe.Outcome] { return "open-packet-socket" }

// Op implements probe.Request.
func (UseNetAdmin) Op() probe.Op[probe.Outcome] { return "use-net-admin" }

// Op implements probe.Request.
func (NameNamespaces) Op() probe.Op[Namespaces] { return "name-namespaces" }
