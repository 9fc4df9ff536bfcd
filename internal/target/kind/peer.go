package kind

import (
	"context"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/addon/clustermesh"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// joinPeer gives the cluster a peer, and joins the two. Like any add-on, that stays as long as the cluster does.
func (t *Target) joinPeer(ctx context.Context) error {
	created, err := t.Cluster.EnsurePeer(ctx, func(spec cluster.Spec) (created *cluster.Cluster, err error) {
		room := doctor.Room{For: "the peer", Dir: spec.Engine.StorageDir, Bytes: doctor.RoomForNode + doctor.RoomForCilium}
		if err := doctor.Disk(room).Err(); err != nil {
			return nil, err
		}
		spec.Network = clustermesh.PeerNetwork(t.store)
		err = t.store.Display.Step("create the cluster "+spec.Name, func(task *progress.Task) error {
			created, err = cluster.Create(ctx, spec, task)
			return err
		})
		return created, err
	})
	if err != nil {
		return err
	}
	for _, member := range []*cluster.Cluster{t.Cluster, created} {
		installer := addon.Installer{AddOns: addons.All, Cluster: member, Store: t.store}
		install, err := installer.Fetch(ctx, clustermesh.AddOn.Name)
		if err != nil {
			return err
		}
		if err := install(); err != nil {
			return err
		}
	}
	peer := &Target{Cluster: created, options: t.options, store: t.store, probe: t.probe}
	if err := created.Load(ctx, t.probe); err != nil {
		return err
	}
	if err := peer.readFacts(ctx); err != nil {
		return err
	}
	t.peer = peer
	return nil
}

func (t *Target) peerCluster() *session.PeerCluster {
	if t.peer == nil {
		return nil
	}
	return t.peer.NewSession(0).AsPeer()
}
