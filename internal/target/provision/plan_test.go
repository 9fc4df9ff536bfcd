package provision_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/target/foreign"
	"github.com/haruspex/haruspex/internal/target/provision"
)

// isolate keeps a test from the user's own folders and settings, and returns the folder that it has instead.
func isolate(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("HARUSPEX_STATE_DIR", dir)
	t.Setenv("HARUSPEX_CACHE_DIR", dir)
	t.Setenv("HARUSPEX_IMAGES", "")
	t.Setenv("HARUSPEX_ENGINE", "")
	return dir
}

func TestFlagsThatDoNotGoTogetherAreRefused(t *testing.T) {
	missing := filepath.Join(isolate(t), "missing")
	named := foreign.Options{Kubeconfig: missing}
	for problem, options := range map[string]provision.Options{
		"--context is for a cluster of your own":       {Foreign: foreign.Options{Context: "prod"}},
		`--allow has "all"`:                            {Foreign: foreign.Options{Allow: []string{"all"}}},
		"--cluster is for a cluster that Haruspex":     {Foreign: named, Kept: "kept"},
		"--k8s-version is for a cluster that Haruspex": {Foreign: named, Version: "1.36"},
		"--in-cluster takes neither":                   {Foreign: foreign.Options{Kubeconfig: missing, InCluster: true}},
		"--registry describes a new cluster":           {Kept: "kept", Registry: "registry.example"},
		`did not create "kept"`:                        {Kept: "kept"},
		"--node-image decides":                         {NodeImage: "node:1", Registry: "registry.example"},
		"no Kubernetes version":                        {Version: "1.2"},
		"--kind-config":                                {KindConfig: missing},
		missing:                                        {Foreign: named},
	} {
		_, err := provision.NewPlan(options)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(problem)))
	}
}

func TestTheCurrentKubeconfigIsNotUsedUnlessItIsNamed(t *testing.T) {
	g, dir := NewWithT(t), isolate(t)
	t.Setenv("KUBECONFIG", serve(t, nil))
	plan, err := provision.NewPlan(provision.Options{Foreign: foreign.Options{Allow: []string{"intrusive"}}})
	g.Expect(err).To(Succeed())
	_, exists := plan.Existing()
	g.Expect(exists).To(BeFalse())
	g.Expect(os.ReadDir(dir)).To(BeEmpty(), "planning writes nothing")
}

func TestAKeptClusterIsUsedOnlyIfItWasFinished(t *testing.T) {
	g, dir := NewWithT(t), filepath.Join(isolate(t), "clusters", "kept")
	g.Expect(os.MkdirAll(dir, 0o700)).To(Succeed())
	_, err := provision.NewPlan(provision.Options{Kept: "kept"})
	g.Expect(err).To(MatchError(ContainSubstring("was never finished")))

	record := []byte(`{"ready": true, "nodes": ["a", "b"]}`)
	g.Expect(os.WriteFile(filepath.Join(dir, "cluster.json"), record, 0o600)).To(Succeed())
	plan, err := provision.NewPlan(provision.Options{Kept: "kept"})
	g.Expect(err).To(Succeed())
	g.Expect(plan.NodeCount()).To(Equal(2))
	reader, _ := plan.Existing()
	g.Expect(reader.Kubeconfig).To(Equal(filepath.Join(dir, "kubeconfig")))
}
