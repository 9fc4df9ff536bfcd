package doctor

import (
	"context"
	"fmt"
	"net"

	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/host/engine"
)

// kubeadm asks for 2 CPUs. A machine of 4 GiB reports a little less than that.
const (
	minCPUs   = 2
	minMemory = 3584 << 20
)

// machine checks the size of the engine's machine, which the nodes share.
func machine(e *engine.Engine) Findings {
	where, fix := "this host", "use a host with 2 CPUs and 4 GiB"
	if e.Elsewhere {
		where = "the engine's machine"
		fix = "give it 2 CPUs and 4 GiB: in Docker Desktop under Settings, Resources, or with `podman machine set`"
	}
	finding := passed("machine", fmt.Sprintf("%s has %d CPUs and %s of memory", where, e.CPUs, size(uint64(e.Memory))))
	if e.CPUs < minCPUs || e.Memory < minMemory {
		finding.Status, finding.Fix = Warning, fix
		finding.Detail += ", so claims may time out"
	}
	return Findings{finding}
}

// reach checks the way from here to the API server's port on the engine's machine.
func reach(ctx context.Context, e *engine.Engine) Findings {
	const check = "engine's host"
	fix := "set " + engine.HostVariable + " to a host name or address of the engine's machine"
	switch {
	case e.Host != "":
		if _, err := net.DefaultResolver.LookupHost(ctx, e.Host); err != nil {
			detail := "cannot find the engine's machine: " + err.Error()
			return Findings{{Check: check, Status: Missing, Detail: detail, Fix: fix}}
		}
		detail := "the API server will be reached at " + e.Host + ", and its port is open to that machine's network"
		return Findings{{Check: check, Status: Note, Detail: detail}}
	case e.Elsewhere && host.Exists("/.dockerenv", "/run/.containerenv"):
		return Findings{{
			Check: check, Status: Warning,
			Detail: "this is a container, and reaches the API server only if it shares the engine's network",
			Fix:    "start it with --network host, or " + fix,
		}}
	}
	return nil
}
