package addons

import (
	"flag"
	"io/fs"
	"os"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/haruspex/haruspex/internal/images"
)

func TestEveryFolderIsListedUnderANameOfItsOwn(t *testing.T) {
	g := NewWithT(t)
	entries, err := os.ReadDir("..")
	g.Expect(err).To(Succeed())
	folders := slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() || e.Name() == "addons" })
	names := map[string]bool{}
	for _, a := range All {
		names[a.Name] = true
	}
	g.Expect(All).To(HaveLen(len(folders)))
	g.Expect(names).To(HaveLen(len(folders)))
}

func TestEveryModuleIsPinned(t *testing.T) {
	g := NewWithT(t)
	for _, a := range All {
		if a.Module != "" {
			g.Expect(new(images.Store).Describe(images.Component{Name: a.Name, Module: a.Module, Pin: a.Files})).
				To(HaveField("Version", HavePrefix("v")), a.Name)
			g.Expect(fs.Stat(a.Files, "go.sum.pin")).Error().To(Succeed(), a.Name)
		}
	}
}

func TestEveryKustomizationUsesItsUpstreamManifests(t *testing.T) {
	g := NewWithT(t)
	for _, a := range All {
		if len(a.Upstream) > 0 {
			text, err := fs.ReadFile(a.Files, "kustomization.yaml")
			g.Expect(err).To(Succeed(), a.Name)
			var kustomization types.Kustomization
			g.Expect(kustomization.Unmarshal(text)).To(Succeed(), a.Name)
			g.Expect(kustomization.Resources).To(ContainElement("upstream.yaml"), a.Name)
		}
	}
}

// Parts of controller-runtime and e2e-framework register --kubeconfig and others when they are imported.
func TestNoLibraryRegistersAFlag(t *testing.T) {
	flag.VisitAll(func(f *flag.Flag) { NewWithT(t).Expect(f.Name).To(HavePrefix("test.")) })
}
