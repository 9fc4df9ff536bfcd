package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/haruspex/haruspex/internal/host/engine"
)

// publishAPIServer is for an engine whose loopback is not ours.
func (c *Cluster) publishAPIServer(config *v1alpha4.Cluster) {
	config.Networking.APIServerAddress = cmp.Or(config.Networking.APIServerAddress, "0.0.0.0")
	// With kind's own token, which is the same everywhere, whoever can reach the port could join as a node.
	secret := strings.ToLower(rand.Text())
	token := secret[:6] + "." + secret[6:22]
	config.KubeadmConfigPatches = append(config.KubeadmConfigPatches,
		fmt.Sprintf("kind: InitConfiguration\nbootstrapTokens: [{token: %q}]\n", token),
		fmt.Sprintf("kind: JoinConfiguration\ndiscovery: {bootstrapToken: {token: %q}}\n", token))
	// A tls-server-name in the kubeconfig would not do: Kubernetes' e2e framework drops it.
	config.KubeadmConfigPatchesJSON6902 = append(config.KubeadmConfigPatchesJSON6902, v1alpha4.PatchJSON6902{
		Kind:  "ClusterConfiguration",
		Patch: fmt.Sprintf("- {op: add, path: /apiServer/certSANs/-, value: %q}", strings.ToLower(c.EngineHost)),
	})
	c.Adjustments = append(c.Adjustments, described("published-api-server",
		"The container engine is on another machine.",
		"The API server's port is open to that machine's network, and its certificate names that machine. "+
			"Nodes join with a random token."))
}

// reachAPIServer points the kubeconfig at the engine's machine, and makes sure that the API server answers there.
func (c *Cluster) reachAPIServer(ctx context.Context) error {
	if c.EngineHost != "" {
		if err := c.redirectKubeconfig(); err != nil {
			return err
		}
	}
	client, err := c.Client()
	if err != nil {
		return err
	}
	err = client.Discovery().RESTClient().Get().AbsPath("/version").Do(ctx).Error()
	if err != nil && c.Engine.Elsewhere && ctx.Err() == nil {
		return fmt.Errorf("%w\n  fix: set %s to an address of the engine's machine that this host can reach, "+
			"and list it in NO_PROXY if you use a proxy", err, engine.HostVariable)
	}
	return err
}

func (c *Cluster) redirectKubeconfig() error {
	kubeconfig, err := clientcmd.LoadFromFile(c.Kubeconfig())
	if err != nil {
		return err
	}
	for _, cluster := range kubeconfig.Clusters {
		server, err := url.Parse(cluster.Server)
		if err != nil {
			return err
		}
		server.Host = net.JoinHostPort(c.EngineHost, server.Port())
		cluster.Server = server.String()
	}
	return clientcmd.WriteToFile(*kubeconfig, c.Kubeconfig())
}

// checkSameEngine keeps Delete from dropping the record of a cluster that runs on in another engine.
func (c *Cluster) checkSameEngine(ctx context.Context) error {
	same := c.EngineHost == c.Engine.Host
	if c.EngineID != "" {
		same = c.EngineID == c.Engine.ID
	}
	if same || len(c.Nodes) == 0 {
		return nil
	}
	if containers, err := c.containers(ctx); err != nil || len(containers) > 0 {
		return err
	}
	return fmt.Errorf("%w: %s is in another engine, on %s; point %s at that engine or, if it is gone, delete %s",
		ErrNotDeleted, c.Name, cmp.Or(c.EngineHost, "this host"), c.Engine.Name, c.dir)
}
