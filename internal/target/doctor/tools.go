package doctor

import (
	"context"
	"os"
	"runtime"
	"strings"

	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/host/command"
)

// Go checks for the toolchain, which builds images, and the probe unless a release carries it.
func Go(ctx context.Context) Findings {
	version, err := command.New("go", "env", "GOVERSION").Run(ctx)
	if err != nil {
		return Findings{{
			Check:  "go",
			Status: Missing,
			Detail: "images are built with Go, which is not on the PATH",
			Fix:    "install Go 1.26 or newer",
		}}
	}
	return Findings{passed("go", version)}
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
