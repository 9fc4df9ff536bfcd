package canary

import (
	"errors"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/haruspex/haruspex/framework/probe"
)

// Port is the first of a canary server's two ports, unless it is told otherwise.
const Port = 8081

// ParseAddresses reads the address of a canary's first port, or an IPv4 and an IPv6 one with a comma between them.
func ParseAddresses(text string) (addresses []netip.AddrPort, _ error) {
	for part := range strings.SplitSeq(text, ",") {
		address, err := netip.ParseAddrPort(strings.TrimSpace(part))
		ip, port := address.Addr(), address.Port()
		if err != nil || ip.Is4In6() || ip.Zone() != "" || port == 0 || port == math.MaxUint16 {
			return nil, errors.New("it must be an IP address and a port below 65535, " +
				"such as 192.0.2.7:8081 or [2001:db8::7]:8081")
		}
		for _, earlier := range addresses {
			if earlier.Addr().Is4() == ip.Is4() {
				return nil, errors.New("it may have one IPv4 address and one IPv6 address")
			}
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// Mode is a first argument for the probe. It runs a canary server, for TCP and UDP, on the ports in PortsVariable.
const Mode = "listen"

// PortsVariable holds port numbers, with spaces between them.
const PortsVariable = "HARUSPEX_PORTS"

// ReadLogs returns the tokens with a prefix that the canaries at these addresses have had.
type ReadLogs struct {
	Addresses []string
	Prefix    string
}

// Outlast sends Before over TCP, and keeps that connection while it opens new ones with Marker.
// As soon as a new one fails, it sends Fresh on another, and After on the first.
type Outlast struct {
	Address                      string
	Before, Marker, Fresh, After string
	// Patience is for each token, and Within for new connections to start failing.
	Patience, Within time.Duration
}

// Outlasted is what came of Outlast's tokens.
type Outlasted struct{ Before, Fresh, After probe.Outcome }

// Op implements probe.Request.
func (ReadLogs) Op() probe.Op[[]string] { return "read-logs" }

// Op implements probe.Request.
func (Outlast) Op() probe.Op[Outlasted] { return "outlast" }
