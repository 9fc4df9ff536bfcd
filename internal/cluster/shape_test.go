package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const header = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"

func loadText(t *testing.T, text string) (*Shape, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kind.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
	return LoadShape(path)
}

func TestShippedShapes(t *testing.T) {
	g := NewWithT(t)
	for file, want := range map[string][]string{
		"cilium.yaml":        {"c-control-plane", "c-worker"},
		"default.yaml":       {"c-control-plane", "c-worker"},
		"single-node.yaml":   {"c-control-plane"},
		"small-id-pool.yaml": {"c-control-plane", "c-worker"},
		"two-workers.yaml":   {"c-control-plane", "c-worker", "c-worker2"},
	} {
		shape, err := LoadShape(filepath.Join("..", "..", "kind-configs", file))
		g.Expect(err).To(Succeed())
		g.Expect(shape.nodeNames("c")).To(Equal(want))
	}
}

func TestShapesAsPeopleSaveThem(t *testing.T) {
	g := NewWithT(t)
	want, err := LoadShape("")
	g.Expect(err).To(Succeed())
	plain := header + "nodes:\n- role: control-plane\n- role: worker\n"
	for _, text := range []string{
		plain, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), "---\n# comment\n---\n" + plain + "---\n",
		`{"kind": "Cluster", "apiVersion": "kind.x-k8s.io/v1alpha4", "nodes": [{}, {"role": "worker"}]}`,
	} {
		g.Expect(loadText(t, text)).To(Equal(want), text)
	}
}

func TestBadShapesNameTheirFault(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "it holds 0",
		header + "---\n" + header:               "it holds 2",
		"kind: Pod\napiVersion: v1\n":           `has kind "Pod"`,
		header + "nodes:\n\t- {}\n":             "indented with a tab",
		header + "node: []\n":                   "line 3: field node not found",
		header + "nodes: [{role: master}]\n":    `nodes[0].role is "master"`,
		header + "nodes: [{role: worker}]\n":    "has 0 control planes",
		header + "nodes: [{}, {}]\n":            "has 2 control planes",
		header + "nodes: [{image: x}]\n":        "give it as --node-image",
		header + "networking: {ipFamily: ipv6}": "only ipv4",
		header + "networking: {podSubnet: '10.0.0.0/8 -j ACCEPT'}":        "not an IPv4 range",
		header + "nodes: [" + strings.Repeat("{role: worker},", 33) + "]": "the limit is 32",
		header + "nodes: " + strings.Repeat("[", 20000):                   "exceeded max depth",
		strings.Repeat("#", maxShapeSize+1):                               "larger than the limit",
	} {
		NewWithT(t).Expect(loadText(t, text)).Error().To(MatchError(ContainSubstring(want)))
	}
}
