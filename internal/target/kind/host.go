package kind

import (
	"context"
	"runtime"

	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/target/doctor"
)

// ExamineHost checks the container engine, the tools for what must be built, and the disk.
func (p *Provider) ExamineHost(ctx context.Context, reportDir string) doctor.Findings {
	var findings doctor.Findings
	p.engine, findings = doctor.Engine(ctx, p.engineName)
	p.store.Arch = runtime.GOARCH
	if p.engine != nil {
		p.store.Arch = p.engine.Arch
	}
	isNew := p.kept == nil
	lacksNode := isNew && !p.store.HasNode(p.release)
	buildsNetwork := p.installsNetwork() && addons.All.MustBuild(p.store, p.options.Network)
	if lacksNode && p.store.Mode == images.Build || buildsNetwork || !p.store.HasProbe() {
		findings = append(findings, doctor.Go(ctx)...)
	}
	cacheRoom := doctor.Room{For: "the cache", Dir: p.store.Cache.Dir, Bytes: doctor.RoomForProbe}
	if lacksNode || p.options.NodeImage != "" {
		tools, room := p.examineNodeImage(ctx)
		findings, cacheRoom.Bytes = append(findings, tools...), room
	}
	if buildsNetwork && cacheRoom.Bytes != doctor.RoomToBuild {
		findings, cacheRoom.Bytes = append(findings, doctor.BuildTools(ctx)...), doctor.RoomToBuild
	}
	rooms := []doctor.Room{cacheRoom}
	if isNew && p.engine != nil && !p.engine.Elsewhere {
		size := doctor.RoomForImage + doctor.RoomForNode*uint64(p.shape.NodeCount())
		if p.installsNetwork() {
			size += doctor.RoomForCilium * uint64(p.shape.NodeCount())
		}
		rooms = append(rooms, doctor.Room{For: "the nodes", Dir: p.engine.StorageDir, Bytes: size})
	}
	findings = append(findings, doctor.Disk(append(rooms, doctor.RoomForReport(reportDir)...)...)...)
	// The specs are built last, so a missing Go would otherwise come out only after the claims.
	if p.options.Upstream && findings.Err() == nil && !p.store.HasUpstream(p.release) {
		findings = append(findings, doctor.Go(ctx)...)
	}
	return findings
}

func (p *Provider) examineNodeImage(ctx context.Context) (findings doctor.Findings, room uint64) {
	switch {
	case p.options.NodeImage != "" || p.store.Mode == images.Pull || p.release.Built == "":
		return nil, doctor.RoomToPull
	case p.store.Mode == images.Build || p.release.Stock == "":
		return doctor.BuildTools(ctx), doctor.RoomToBuild
	}
	findings = doctor.BuildTools(ctx)
	for i := range findings {
		if findings[i].Status == doctor.Missing {
			findings[i].Status = doctor.Warning
			findings[i].Detail = "if it cannot be pulled, " + findings[i].Detail
		}
	}
	return findings, doctor.RoomToPull
}
