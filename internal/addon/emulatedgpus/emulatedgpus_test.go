package emulatedgpus

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func TestTheEmulatorIsBuiltWithGoAlone(t *testing.T) {
	g, path := NewWithT(t), t.TempDir()
	goTool, err := exec.LookPath("go")
	g.Expect(err).To(Succeed())
	g.Expect(os.Symlink(goTool, filepath.Join(path, "go"))).To(Succeed())
	t.Setenv("PATH", path)
	t.Setenv("CC", "")
	t.Setenv("GOOS", "darwin") // what Go would build for on a Mac
	display := progress.New(io.Discard)
	defer display.Close()
	store := &images.Store{Cache: cache.Cache{Dir: t.TempDir()}, Display: display, Arch: runtime.GOARCH}
	g.Expect(store.Get(t.Context(), Emulator)).To(HaveField("Archive", BeARegularFile()))
}
