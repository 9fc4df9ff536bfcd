package doctor

import (
	"context"
	"go/version"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/haruspex/haruspex"
	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/host/command"
)

// Go checks for the toolchain, which builds images, and the probe unless a release carries it.
func Go(ctx context.Context) Findings {
	goMod, _ := fs.ReadFile(haruspex.PodPrograms(), "go.mod") // it is embedded
	parsed, _ := modfile.ParseLax("go.mod", goMod, nil)
	finding := Finding{Check: "go", Status: Missing, Fix: "install Go " + parsed.Go.Version + " or newer"}
	printed, err := command.New("go", "env", "GOVERSION", "GOTOOLCHAIN").Run(ctx)
	have, toolchain, _ := strings.Cut(printed, "\n")
	switch {
	case err != nil:
		finding.Detail = "images are built with Go, which is not on the PATH"
	case toolchain == "local" && version.IsValid(have) && version.Compare(have, "go"+parsed.Go.Version) < 0:
		finding.Detail = have + " is too old to build images, and GOTOOLCHAIN=local keeps it from fetching a newer one"
	default:
		finding = passed("go", have)
	}
	return Findings{finding}
}

// BuildTools checks what building the node image needs besides Go.
func BuildTools(ctx context.Context) Findings {
	const check = "build tools"
	if runtime.GOOS != "linux" {
		return Findings{{
			Check:  check,
			Status: Missing,
			Detail: "the node image can be built only on Linux",
			Fix:    "use --images pull",
		}}
	}
	compiles := func(header string) bool {
		preprocess := command.New("gcc", "-fsyntax-only", "-x", "c", "-")
		preprocess.Stdin = strings.NewReader("#include <" + header + ">\n")
		_, err := preprocess.Run(ctx)
		return err == nil
	}
	var lacking []string
	for _, tool := range []struct {
		pkg     string
		present bool
	}{
		{"mmdebstrap", installed("mmdebstrap")},
		{
			"debian-archive-keyring",
			host.Exists("/usr/share/keyrings/debian-archive-keyring.gpg", "/usr/share/keyrings/debian-archive-keyring.pgp"),
		},
		{"uidmap", os.Geteuid() == 0 || installed("newuidmap")}, // mmdebstrap's way to work without root
		{"gcc", installed("gcc")},
		{"pkg-config", installed("pkg-config")},
		{"libc6-dev", compiles("stdio.h")},
		{"libseccomp-dev", compiles("seccomp.h")},
	} {
		if !tool.present {
			lacking = append(lacking, tool.pkg)
		}
	}
	if len(lacking) > 0 {
		return Findings{needsPackages(check, "building the node image needs "+strings.Join(lacking, ", "), lacking...)}
	}
	return Findings{passed(check, "mmdebstrap, gcc, libseccomp")}
}
