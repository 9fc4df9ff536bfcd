package provision

import (
	"context"
	"slices"

	"github.com/haruspex/haruspex/framework/internal/addons"
	"github.com/haruspex/haruspex/framework/internal/session"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/reports"
)

// Supply gets what the needs ask for: add-ons, which stay, and a server outside the cluster, which stop removes.
// It tells run of them. What cannot be had is noted there too, and makes only the claims that need it inconclusive.
func (s *Site) Supply(ctx context.Context, needs []need.Need, run *session.Session) (stop func() error) {
	var names []string
	for _, needed := range needs {
		if needed.AddOn != "" && (needed.Wanted == nil || needed.Wanted()) {
			names = append(names, needed.AddOn)
		}
	}
	slices.Sort(names)
	stop, run.Failures = func() error { return nil }, map[string]string{}
	for _, name := range slices.Compact(names) {
		var err error
		if name != need.OutsideServer.AddOn {
			_, err = addons.Installer{Cluster: s.Cluster, Store: s.store}.Install(ctx, name)
		} else if address, remove, failure := s.Cluster.StartOutside(ctx, s.probe, need.CanaryPort); failure == nil {
			run.OutsideServer, stop = address, remove
		} else {
			err = failure
		}
		if err != nil {
			run.Failures[name] = err.Error()
		}
	}
	run.Adjustments = s.adjustmentNames()
	return stop
}

func (s *Site) adjustmentNames() (names []string) {
	for _, adjustment := range s.Environment().Adjustments {
		names = append(names, adjustment.Name)
	}
	return names
}

// Environment describes the cluster, with every add-on that it has by now.
func (s *Site) Environment() reports.Environment {
	environment := s.environment
	for _, addOn := range s.Cluster.AddOns {
		environment.AddOns = append(environment.AddOns, addOn.Component)
		environment.Adjustments = slices.Concat(environment.Adjustments, addOn.Adjustments)
		if addOn.Image != nil {
			environment.Images = slices.Concat(environment.Images, []reports.Image{*addOn.Image})
		}
	}
	return environment
}
