package scaffold

import (
	"go/format"
	"os"
	"path"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheModuleRequiresThisVersionAndIsFormatted(t *testing.T) {
	g := NewWithT(t)
	files, err := Module{ClaimID: "acme/no-devices"}.render("v1.2.3")
	g.Expect(err).To(Succeed())
	g.Expect(string(files["go.mod"])).
		To(And(HavePrefix("module example.com/acme\n"), ContainSubstring("haruspex v1.2.3"), Not(ContainSubstring("=>"))))
	g.Expect(files).To(And(HaveLen(6), HaveKey("testdata/no-devices.json")))
	for name, content := range files {
		if path.Ext(name) == ".go" {
			g.Expect(format.Source(content)).To(Equal(content), name)
		}
	}
}

func TestWhatCannotBuildIsRefused(t *testing.T) {
	for cause, m := range map[string]Module{
		"is not suite/name":         {ClaimID: `acme/x"y`},
		"--module":                  {ClaimID: "acme/x", Path: "a b"},
		"is not a checkout":         {ClaimID: "acme/x", Checkout: t.TempDir()},
		"+dirty, cannot be fetched": {ClaimID: "acme/x"},
	} {
		_, err := m.render("v1.2.3+dirty")
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}

func TestNoFileIsReplaced(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(dir, "main.go"), []byte("mine"), 0o600)).To(Succeed())
	_, err := Module{ClaimID: "acme/x", Dir: dir, Checkout: "../.."}.Write()
	g.Expect(err).To(MatchError(ContainSubstring("main.go exists")))
	g.Expect(os.ReadDir(dir)).To(HaveLen(1))
}
