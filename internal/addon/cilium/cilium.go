// Package cilium is the add-on behind --network cilium. It is installed as a cluster is created.
package cilium

import (
	"context"
	"embed"
	"errors"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/reports"
)

const module = "github.com/cilium/cilium"

var (
	//go:embed *.pin kustomization.yaml patches.yaml
	files embed.FS
	//go:embed values.yaml
	valuesFile []byte
	//go:embed iptables.sh
	iptablesScript string
)

// AddOn is Cilium's agent and operator, from its own chart.
var AddOn = addon.AddOn{
	Name:   cluster.Cilium,
	Files:  files,
	Module: module,
	Compile: images.Compile{
		Packages: []string{
			module + "/daemon", module + "/operator", module + "/cilium-dbg",
			module + "/plugins/cilium-cni", module + "/tools/mount",
		},
		Tags: "osusergo ipam_provider_operator",
		Stamp: func(version string) []string {
			return []string{module + "/pkg/version.ciliumVersion=" + strings.TrimPrefix(version, "v")}
		},
	},
	Programs: []images.Program{
		{Repository: "quay.io/cilium/cilium", Built: "daemon", Inside: "usr/bin/cilium-agent", System: &agentSystem},
		{Repository: "quay.io/cilium/operator-generic", Built: "operator", Inside: "usr/bin/cilium-operator-generic"},
	},
	Upstream: []images.Manifests{{Chart: "install/kubernetes/cilium"}},
	Values:   Values,
	AfterInstall: func(context.Context, *cluster.Cluster) ([]reports.Adjustment, error) {
		return []reports.Adjustment{confined}, nil
	},
}

// confined describes values.yaml and patches.yaml.
var confined = reports.Adjustment{
	Name:   "confined-cilium",
	Reason: "Cilium would change settings for the whole host, and could route past the nodes' firewall.",
	Change: "Its agent cannot write to /proc/sys/kernel or load modules, and routes through the node's network stack.",
}

// agentSystem follows images/cilium/Dockerfile in the module, without Envoy. The agent compiles its eBPF programs.
var agentSystem = images.System{
	Packages: []string{
		"bash", "dash", "coreutils", "grep", "mount", "util-linux", "iproute2", "iptables", "ipset", "clang-19",
	},
	Without: []string{
		"/usr/include/*", "/usr/lib/gcc/*", "/usr/lib/*/libclang-19.so*", "/usr/lib/llvm-19/lib/clang/*", "*.a",
	},
	Programs: map[string]string{
		"usr/bin/cilium-dbg":     "cilium-dbg",
		"usr/bin/cilium-mount":   "mount",
		"opt/cni/bin/cilium-cni": "cilium-cni",
	},
	Sources: map[string]string{
		"var/lib/cilium/bpf": "bpf",
		"init-container.sh":  "images/cilium/init-container.sh",
		"install-plugin.sh":  "plugins/cilium-cni/install-plugin.sh",
		"cni-uninstall.sh":   "plugins/cilium-cni/cni-uninstall.sh",
	},
	Scripts: map[string]string{"usr/local/sbin/iptables": iptablesScript, "usr/local/sbin/ip6tables": iptablesScript},
	Links:   map[string]string{"usr/local/bin/clang": "/usr/bin/clang-19"},
}

// Values returns the chart's values for a cluster. If it has no kube-proxy, Cilium implements its Services.
func Values(ctx context.Context, c *cluster.Cluster) (chartutil.Values, error) {
	values, err := chartutil.ReadValues(valuesFile)
	if err != nil {
		return nil, err
	}
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	_, err = client.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return values, err
	}
	if err := checkOwnCgroups(ctx, c); err != nil {
		return nil, err
	}
	values["kubeProxyReplacement"] = "true"
	values["k8sServiceHost"], values["k8sServicePort"] = c.Name+"-control-plane", "6443"
	return values, nil
}

// checkOwnCgroups refuses nodes whose cgroup v2 root is the host's, which alone has no cgroup.type.
// Without kube-proxy, the agent attaches programs there that every socket below it runs.
func checkOwnCgroups(ctx context.Context, c *cluster.Cluster) error {
	const script = `root=$(mktemp -d); mount -t cgroup2 none "$root"
		[ -e "$root/cgroup.type" ] && echo own || echo shared
		umount "$root"`
	printed, err := c.RunOnNodes(ctx, script)
	if err == nil && slices.ContainsFunc(printed, func(answer string) bool { return answer != "own" }) {
		return errors.New("the nodes share the host's root in cgroup v2, so Cilium's socket load balancer would apply " +
			"to the whole host; keep kube-proxy in the kind configuration, or use a host with cgroup v2")
	}
	return err
}
