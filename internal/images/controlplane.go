package images

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/haruspex/haruspex/fixtures"
	"github.com/haruspex/haruspex/internal/host/command"
)

// packControlPlane writes the images that kubeadm will ask for, under the names that it will use.
// The report, not those tags, has the versions of etcd and CoreDNS that were built.
func (b *nodeBuild) packControlPlane(ctx context.Context, archive string) (pauseImage string, err error) {
	kubeadm := filepath.Join(b.bin[kubernetes.Name], "kubeadm")
	listed, err := command.New(kubeadm, "config", "images", "list",
		"--kubernetes-version", b.pins[kubernetes.Name].version).Run(ctx)
	if err != nil {
		return "", err
	}
	images := map[name.Tag]v1.Image{}
	for reference := range strings.FieldsSeq(listed) {
		tag, err := name.NewTag(reference)
		if err != nil {
			return "", err
		}
		program := path.Base(tag.RepositoryStr())
		if program == "pause" {
			pauseImage = reference
		}
		plan, err := b.controlPlaneImage(ctx, program)
		if err != nil {
			return "", err
		}
		if images[tag], err = b.assemble(plan, b.scratch); err != nil {
			return "", err
		}
	}
	return pauseImage, tarball.MultiWriteToFile(archive, images)
}

func (b *nodeBuild) controlPlaneImage(ctx context.Context, name string) (blueprint, error) {
	alone := func(binary string) blueprint {
		inside := "usr/local/bin/" + name
		return blueprint{
			entries: []entry{program(inside, binary), folder("tmp", 0o777)},
			config:  v1.Config{Entrypoint: []string{"/" + inside}},
		}
	}
	switch name {
	case "kube-apiserver", "kube-controller-manager", "kube-scheduler":
		return alone(filepath.Join(b.bin[kubernetes.Name], name)), nil
	case "etcd":
		return alone(filepath.Join(b.bin[etcd.Name], "server")), nil
	case "coredns":
		return alone(filepath.Join(b.bin[coreDNS.Name], name)), nil
	case "kube-proxy":
		return b.kubeProxyImage()
	case "pause":
		binary, err := b.compilePause(ctx)
		plan := alone(binary)
		plan.config.User = "65535:65535"
		return plan, err
	default:
		return blueprint{}, fmt.Errorf("kubeadm wants an image of %s, which has no recipe", name)
	}
}

func (b *nodeBuild) kubeProxyImage() (blueprint, error) {
	launcher, err := fs.ReadFile(fixtures.Files(), "node-image/kube-proxy.sh")
	entries := append(b.install(kubernetes, "usr/local/libexec", "kube-proxy"),
		entry{path: "usr/local/bin/kube-proxy", mode: 0o755, content: launcher})
	for _, backend := range []string{"legacy", "nft"} {
		for _, tool := range []string{
			"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore",
		} {
			entries = append(entries, symlink(path.Join("opt/iptables", backend, tool), "/usr/sbin/xtables-"+backend+"-multi"))
		}
	}
	return blueprint{base: b.proxyRootfs, entries: entries}, err
}

func (b *nodeBuild) compilePause(ctx context.Context) (string, error) {
	module, err := moduleSource(ctx, b.pins[kubernetes.Name].Pin, kubernetes.Module, b.scratch)
	if err != nil {
		return "", err
	}
	binary := filepath.Join(b.scratch, "pause")
	_, err = command.New("gcc", "-Os", "-static", "-s", "-o", binary,
		filepath.Join(module, "build/pause/linux/pause.c")).Run(ctx)
	return binary, err
}
