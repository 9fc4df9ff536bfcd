package run_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/kind"
)

// isolate keeps a test from the user's own folders and settings, and returns the folder that it has instead.
func isolate(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("HARUSPEX_STATE_DIR", dir)
	t.Setenv("HARUSPEX_CACHE_DIR", dir)
	t.Setenv("HARUSPEX_CONFIG_DIR", dir)
	t.Setenv("HARUSPEX_IMAGES", "")
	t.Setenv("HARUSPEX_ENGINE", "")
	return dir
}

func TestFlagsThatDoNotGoTogetherAreRefused(t *testing.T) {
	missing := filepath.Join(isolate(t), "missing")
	named := target.ExistingOptions{Kubeconfig: missing}
	both := target.ExistingOptions{Kubeconfig: missing, InCluster: true}
	for problem, options := range map[string]target.Options{
		"--context is for a cluster of your own":       {Existing: target.ExistingOptions{Context: "prod"}},
		`--allow has "all"`:                            {Existing: target.ExistingOptions{Allow: []string{"all"}}},
		"--cluster is for a cluster that Haruspex":     {Existing: named, Kept: "kept"},
		"--k8s-version is for a cluster that Haruspex": {Existing: named, Version: "1.36"},
		"--keep is for":                                {Existing: named, Keep: true},
		"--upstream is for":                            {Existing: named, Upstream: true},
		"--in-cluster takes neither":                   {Existing: both},
		"--registry describes a new cluster":           {Kept: "kept", Registry: "registry.example"},
		`did not create "kept"`:                        {Kept: "kept"},
		"--node-image decides":                         {NodeImage: "node:1", Registry: "registry.example"},
		"no Kubernetes version":                        {Version: "1.2"},
		"--kind-config":                                {KindConfig: missing},
		missing:                                        {Existing: named},
	} {
		_, err := run.NewProvider(options)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(problem)))
	}
}

func TestTheCurrentKubeconfigIsNotUsedUnlessItIsNamed(t *testing.T) {
	g, dir := NewWithT(t), isolate(t)
	t.Setenv("KUBECONFIG", "/would/fail/if/it/were/read")
	provider, err := run.NewProvider(target.Options{Existing: target.ExistingOptions{Allow: []string{"intrusive"}}})
	g.Expect(err).To(Succeed())
	_, exists := provider.Reader()
	g.Expect(exists).To(BeFalse())
	g.Expect(os.ReadDir(dir)).To(BeEmpty(), "planning writes nothing")
}

func TestAKeptClusterIsUsedOnlyIfItWasFinished(t *testing.T) {
	g, dir := NewWithT(t), filepath.Join(isolate(t), "clusters", "kept")
	g.Expect(os.MkdirAll(dir, 0o700)).To(Succeed())
	_, err := run.NewProvider(target.Options{Kept: "kept"})
	g.Expect(err).To(MatchError(ContainSubstring("was never finished")))

	record := []byte(`{"ready": true, "nodes": ["a", "b"]}`)
	g.Expect(os.WriteFile(filepath.Join(dir, "cluster.json"), record, 0o600)).To(Succeed())
	provider, err := run.NewProvider(target.Options{Kept: "kept"})
	g.Expect(err).To(Succeed())
	g.Expect(provider.(*kind.Provider).NodeCount()).To(Equal(2))
	reader, _ := provider.Reader()
	g.Expect(reader.Kind.Kubeconfig).To(Equal(filepath.Join(dir, "kubeconfig")))
}
