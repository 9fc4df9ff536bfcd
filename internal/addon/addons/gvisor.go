package addons

import (
	"context"
	"path/filepath"

	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/target/kind/cluster"
	"github.com/haruspex/haruspex/reports"
)

// fetchGVisor completes the runsc handler that every node's containerd has; see fixtures/node/boot.sh.
func (i Installer) fetchGVisor(ctx context.Context) (installation, error) {
	dir, built, err := i.Store.GVisor(ctx, host.Inspect().CannotRaiseLimits)
	return func(ctx context.Context) (cluster.AddOn, error) {
		installed := cluster.AddOn{Component: built}
		for file, name := range map[string]string{"runsc": "runsc", "shim": "containerd-shim-runsc-v1"} {
			if err := i.Cluster.InstallProgram(ctx, filepath.Join(dir, file), name); err != nil {
				return installed, err
			}
		}
		var err error
		if installed.Adjustments, err = i.configureGVisor(ctx); err != nil {
			return installed, err
		}
		client, err := i.Cluster.Client()
		if err != nil {
			return installed, err
		}
		class := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: need.GVisorClass}, Handler: "runsc"}
		_, err = client.NodeV1().RuntimeClasses().Create(ctx, class, metav1.CreateOptions{})
		if !apierrors.IsAlreadyExists(err) {
			return installed, err
		}
		return installed, nil
	}, err
}

// configureGVisor gives runsc the kubelet's cgroup driver. With another, its processes would escape the pod's limits.
func (i Installer) configureGVisor(ctx context.Context) ([]reports.Adjustment, error) {
	const configure = `printf '[runsc_config]\nsystemd-cgroup = "%s"\n' "$1" >/etc/containerd/runsc.toml`
	if i.Cluster.Engine.CgroupMode != "v1" {
		_, err := i.Cluster.RunOnNodes(ctx, configure, "true")
		return nil, err
	}
	_, err := i.Cluster.RunAtEveryBoot(ctx, "gvisor", "set -- false\n"+configure+`
		for mount in /sys/fs/cgroup/*/kubelet /sys/fs/cgroup/*/kubelet.slice; do
			while mountpoint -q "$mount"; do umount --lazy "$mount"; done
		done`)
	return []reports.Adjustment{{
		Name:   "gvisor-cgroup-v1",
		Reason: "runsc takes kind's bind mounts of the kubelet's cgroups for the roots of their hierarchies.",
		Change: "Those bind mounts are removed from each node.",
	}}, err
}
