package doctor

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/host/engine"
)

// minInotifyInstances is the figure in kind's list of known issues.
const minInotifyInstances = 512

// Engine finds the container engine and checks that it can run nodes. The engine is nil if there is none.
func Engine(ctx context.Context, name string) (*engine.Engine, Findings) {
	found, err := engine.Detect(ctx, name)
	if err != nil {
		return nil, Findings{noEngine(ctx, name, runtime.GOOS, err)}
	}
	findings := Findings{passed("engine", fmt.Sprintf("%s, %s, cgroup %s", found, found.Arch, found.CgroupMode))}
	if found.Rootless {
		findings[0] = Finding{
			Check: "engine", Status: Missing,
			Detail: found.Name + " is rootless, and its nodes have too few ids to give pods user namespaces",
			Fix:    "run as root, or install Docker and join the docker group",
		}
	}
	if found.Name == engine.Podman && !found.Elsewhere {
		findings = append(findings, podmanHelpers()...)
	}
	return found, slices.Concat(findings, machine(found), reach(ctx, found), kernel(found))
}

func podmanHelpers() Findings {
	var findings Findings
	if facts := host.Inspect(); !facts.Netavark && !facts.CNIPlugins || !installed("iptables") && !installed("nft") {
		findings = append(findings,
			needsPackages("podman network", "Podman has nothing to make a network with", "netavark", "iptables"))
	}
	if !host.Exists("/lib/modules") {
		findings = append(findings, Finding{
			Check: "/lib/modules", Status: Missing, Detail: "kind mounts /lib/modules, which does not exist",
			Fix: asRoot("mkdir -p /lib/modules"), SetsUp: true,
		})
	}
	return findings
}

func kernel(e *engine.Engine) Findings {
	findings := Findings{passed("kernel", "Linux "+e.Kernel)}
	parsed, err := version.ParseGeneric(e.Kernel)
	if err == nil && parsed.LessThan(version.MustParseGeneric(need.UserNamespaceKernel)) {
		findings[0].Status, findings[0].Fix = Warning, "boot Linux "+need.UserNamespaceKernel+" or newer"
		findings[0].Detail += " cannot give pods user namespaces, so those claims will not be checked"
	}
	instances, known := host.Sysctl("fs/inotify/max_user_instances")
	if known && !e.Elsewhere && instances < minInotifyInstances {
		findings = append(findings, Finding{
			Check: "inotify", Status: Warning,
			Detail: fmt.Sprintf("%d inotify instances may be too few for several nodes", instances),
			Fix:    asRoot(fmt.Sprintf("sysctl fs.inotify.max_user_instances=%d", minInotifyInstances)),
		})
	}
	return append(findings, Finding{
		Check: "shared kernel", Status: Note,
		Detail: "nodes are privileged containers on this kernel. They get copies of " +
			strings.ReplaceAll(strings.Join(cluster.MaskedSettings, ", "), "/", ".") +
			". What cannot be masked: the engine turns on IP forwarding and adds firewall rules for its network," +
			" and the kernel may load overlay and netfilter modules",
	})
}
