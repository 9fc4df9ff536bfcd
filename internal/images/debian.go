package images

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/text/progress"
)

const debianSuite = "bookworm"

// rootfs is a Debian file system that mmdebstrap makes.
type rootfs struct {
	name string
	args []string
	// suite defaults to debianSuite.
	suite string
}

var (
	nodeRootfs = rootfs{name: "node", args: []string{
		"--variant=minbase",
		"--include=systemd,iptables,nftables,conntrack,iproute2,ethtool,kmod,procps,jq",
		// A node is a container: nothing may start that sets up devices, consoles or kernel-wide settings.
		`--customize-hook=cd "$1" && rm -f etc/systemd/system/*.wants/* usr/lib/sysctl.d/*` +
			` usr/lib/systemd/system/multi-user.target.wants/* usr/lib/systemd/system/local-fs.target.wants/*` +
			` usr/lib/systemd/system/sockets.target.wants/*initctl* ` +
			`usr/lib/systemd/system/sysinit.target.wants/systemd-tmpfiles-setup.service` +
			` etc/resolv.conf etc/hostname`,
	}}
	kubeProxyRootfs = rootfs{name: "kube-proxy", args: []string{"--variant=extract", "--include=dash,iptables,nftables"}}
)

func (r rootfs) release() string { return cmp.Or(r.suite, debianSuite) }

func (r rootfs) arguments(arch string) []string {
	return slices.Concat(r.args, []string{
		"--architectures=" + arch, "--format=tar", "--skip=output/dev",
		"--dpkgopt=path-exclude=/usr/share/man/*", "--dpkgopt=path-exclude=/usr/share/locale/*",
		r.release(),
	})
}

func (r rootfs) key(arch string) cache.Key {
	return cache.NewKey("debian-"+r.name, r.arguments(arch)...)
}

// Packages returns the path of a tar file with packages of Debian 13, and all that they depend on.
func (s *Store) Packages(ctx context.Context, name string, packages []string) (string, error) {
	args := []string{"--variant=extract", "--include=" + strings.Join(packages, ",")}
	return s.bootstrap(ctx, rootfs{name: name, args: args, suite: "trixie"})
}

// bootstrap returns the path of the file system's tar file.
func (s *Store) bootstrap(ctx context.Context, r rootfs) (string, error) {
	const file = "rootfs.tar"
	title := "install Debian " + r.release() + " for the " + r.name + " image"
	dir, err := s.ensure(ctx, r.key(s.Arch), title, func(dir, _ string, task *progress.Task) error {
		args := slices.Concat([]string{"mmdebstrap"}, r.arguments(s.Arch), []string{filepath.Join(dir, file)})
		_, err := command.Command{Args: args, OnStderr: task.Detail}.Run(ctx)
		return err
	})
	return filepath.Join(dir, file), err
}
