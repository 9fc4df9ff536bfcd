package cluster

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/host/command"
)

// With no backend named, portmap would run iptables six times for each pod, only to choose one.
const cniConfig = `{
  "cniVersion": "1.0.0",
  "name": "haruspex",
  "plugins": [
    {"type": "ptp", "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam",
      "ranges": [[{"subnet": %q}]], "routes": [{"dst": "0.0.0.0/0"}]}},
    {"type": "portmap", "backend": "iptables", "capabilities": {"portMappings": true}}
  ]
}
`

// forwardPlugin matches CoreDNS's forward directive, with or without a block.
var forwardPlugin = regexp.MustCompile(`(?m)^\s*forward [^{\n]*(\{[^}]*\})?\n`)

// introduceNodes writes each node's address into every node's /etc/hosts, as soon as they all run.
func (c *Cluster) introduceNodes(ctx context.Context) error {
	const format = `{{if .State.Running}}{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}} ` +
		`{{.Config.Hostname}}{{end}}`
	var hosts string
	err := poll(ctx, func() (bool, error) {
		// An error means that kind has not got this far. If it never does, kind says why.
		hosts, _ = c.Engine.Run(ctx, append([]string{"container", "inspect", "--format", format}, c.Nodes...)...)
		return len(strings.Fields(hosts)) == 2*len(c.Nodes), nil
	})
	if err != nil {
		return err
	}
	return c.onEachNode(ctx, func(ctx context.Context, node string) error {
		if err := c.awaitBoot(ctx, node); err != nil {
			return err
		}
		_, err := c.exec(ctx, node, nil, "sh", "-ec", remember+`remember hosts "$1"`, "introduce",
			"echo "+command.Quote(hosts)+" >>/etc/hosts")
		return err
	})
}

// booted is what kind itself waits for. On cgroup v2, a process that enters a node
// earlier sits in the root cgroup and keeps systemd from handing out controllers.
var booted = regexp.MustCompile("Reached target .*Multi-User System|detected cgroup v1")

func (c *Cluster) awaitBoot(ctx context.Context, node string) error {
	return poll(ctx, func() (bool, error) {
		log, err := c.Engine.Run(ctx, "logs", node)
		return booted.MatchString(log), err
	})
}

// connectPods sets up the pod network last. CoreDNS cannot start without it, so
// it never sees an upstream, and never backs off from a Service that is not there yet.
func (c *Cluster) connectPods(ctx context.Context, spec Spec) error {
	client, err := c.Client()
	if err != nil {
		return err
	}
	if err := removeDNSUpstream(ctx, client); err != nil {
		return err
	}
	var nodes []corev1.Node
	err = poll(ctx, func() (bool, error) {
		list, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return false, err
		}
		nodes = slices.DeleteFunc(list.Items, func(node corev1.Node) bool {
			return node.Spec.PodCIDR == "" || address(node) == ""
		})
		return len(nodes) == len(c.Nodes), nil
	})
	if err != nil {
		return fmt.Errorf("waiting for each node's pod range: %w", err)
	}
	err = c.onEachNode(ctx, func(ctx context.Context, name string) error {
		var routes, config string
		for _, node := range nodes {
			if node.Name == name {
				config = fmt.Sprintf(cniConfig, node.Spec.PodCIDR)
			} else {
				routes += fmt.Sprintf("ip route replace %s via %s\n", node.Spec.PodCIDR, address(node))
			}
		}
		script := remember + `remember routes "$1"` + "\n"
		if spec.Shape.HasKubeProxy() {
			script += awaitKubeProxy
		}
		if spec.Network == nil {
			script += writeCNIConfig
		}
		_, err := c.exec(ctx, name, strings.NewReader(config), "sh", "-ec", script, "connect", routes)
		return err
	})
	if err != nil || spec.Network == nil {
		return err
	}
	return spec.Network.Install(ctx, c)
}

const (
	awaitKubeProxy = `until iptables --wait -t nat -S KUBE-SERVICES 2>/dev/null | grep -q kubernetes:https ||
		nft list table ip kube-proxy >/dev/null 2>&1; do sleep 0.2; done
`
	// The file is written in place: containerd ignores one that is moved in.
	writeCNIConfig = "mkdir -p /etc/cni/net.d; cat >/etc/cni/net.d/10-haruspex.conflist\n"
)

func address(node corev1.Node) string {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}
	return ""
}

func removeDNSUpstream(ctx context.Context, client kubernetes.Interface) error {
	configMaps := client.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	config, err := configMaps.Get(ctx, "coredns", metav1.GetOptions{})
	if err != nil {
		return err
	}
	corefile := forwardPlugin.ReplaceAllString(config.Data["Corefile"], "")
	if strings.Contains(corefile, "forward") {
		return fmt.Errorf("cannot take the upstream out of this Corefile:\n%s", corefile)
	}
	config.Data["Corefile"] = corefile
	_, err = configMaps.Update(ctx, config, metav1.UpdateOptions{})
	return err
}
