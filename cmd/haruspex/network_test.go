package main

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestANetworkThatDisagreesWithTheClusterIsRefused(t *testing.T) {
	u := newUser(t)
	state := t.TempDir()
	u.env = append(u.env, "HARUSPEX_STATE_DIR="+state)
	// The record of an earlier release names no network.
	records := map[string]string{"old": `{"ready": true}`, "new": `{"ready": true, "podNetwork": "cilium"}`}
	for name, record := range records {
		dir := filepath.Join(state, "clusters", name)
		NewWithT(t).Expect(os.MkdirAll(dir, 0o700)).To(Succeed())
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, "cluster.json"), []byte(record), 0o600)).To(Succeed())
	}
	u.dryRun(2, "--cluster old --network cilium").To(ContainSubstring("old was created with --network default"))
	u.dryRun(2, "--cluster new --network default").To(ContainSubstring("new was created with --network cilium"))
	u.serveCluster("6.8")
	u.dryRun(2, "--kubeconfig k --network cilium").To(ContainSubstring("--network is for a cluster that Haruspex creates"))

	u.write("no-proxy", kindHeader+"networking: {kubeProxyMode: none}\n")
	u.dryRun(2, "--kind-config no-proxy").To(ContainSubstring("only with --network cilium"))
	u.write("config", "{version: 1, network: cilium, kind-config: no-proxy, focus: ^egress/}")
	u.dryRun(0, "--config config").
		To(And(MatchRegexp(`would add +cilium`), Not(ContainSubstring("kube-network-policies"))))
}
