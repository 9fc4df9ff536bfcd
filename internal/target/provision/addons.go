package provision

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/addon/networkpolicies"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

// Supply gets what the needs ask for: add-ons and images, which stay, and a server outside the cluster, which stop
// removes. It tells run of them. What cannot be had is noted there too, and makes only the claims that need it
// inconclusive.
func (s *Site) Supply(ctx context.Context, needs []need.Need, run *session.Session) (stop func() error) {
	stop = func() error { return nil }
	if s.Access != nil { // nothing is installed there
		s.findStandIns(ctx, needs, run)
		return stop
	}
	run.Failures, run.Images = map[string]string{}, map[string]string{}
	installer := addon.Installer{AddOns: addons.All, Cluster: s.Cluster, Store: s.store}
	var installing errgroup.Group
	if timescale.Factor() > 1 { // on a slow host, several imports of images at once starve the API server
		installing.SetLimit(1)
	}
	var mu sync.Mutex
	note := func(name string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			run.Failures[name] = err.Error()
		}
	}
	begin := func(name string, install func() error) {
		installing.Go(func() error {
			note(name, install())
			return nil
		})
	}
	// Fetching takes the processors and goes one at a time. Installing mostly waits, and overlaps.
	for _, name := range s.lacking(ctx, needs, note) {
		switch source := addons.All.Images()[name]; {
		case name == need.OutsideServer.AddOn:
			address, remove, err := s.Cluster.StartOutside(ctx, s.probe, run.RunID, need.CanaryPort)
			if note(name, err); err == nil {
				run.OutsideServer, stop = address, remove
			}
		case source != nil:
			image, err := s.store.Get(ctx, source)
			if note(name, err); err == nil {
				run.Images[name] = image.Tag
				s.noteImage(image.Image)
				begin(name, func() error { return s.Cluster.Load(ctx, image) })
			}
		default:
			install, err := installer.Fetch(ctx, name)
			if note(name, err); err == nil {
				begin(name, install)
			}
		}
	}
	_ = installing.Wait() // each has noted its own failure
	run.Adjustments = s.adjustmentNames()
	return stop
}

// findStandIns is for a cluster that Haruspex created, and that this run reaches by --kubeconfig.
func (s *Site) findStandIns(ctx context.Context, needs []need.Need, run *session.Session) {
	if !slices.ContainsFunc(needs, func(n need.Need) bool { return n.Name == need.NetworkPolicies.Name }) {
		return
	}
	found, err := networkpolicies.Substitutes(ctx, s.Access.Client)
	if err != nil {
		run.Failures = map[string]string{need.NetworkPolicies.AddOn: "looking for a stand-in: " + err.Error()}
		return
	}
	s.environment.Adjustments = append(s.environment.Adjustments, found...)
	run.Adjustments = s.adjustmentNames()
}

// lacking names the add-ons that are wanted, and for which the cluster has nothing of its own.
func (s *Site) lacking(ctx context.Context, needs []need.Need, note func(string, error)) (names []string) {
	client, clientErr := s.Cluster.Client()
	asked := map[string]bool{}
	for _, needed := range needs {
		if !needed.WantsAddOn() || asked[needed.Name] {
			continue
		}
		asked[needed.Name] = true
		present, err := false, clientErr
		if err == nil && needed.Present != nil && !s.Cluster.HasBegun(needed.AddOn) {
			present, err = needed.Present(ctx, client)
		}
		if note(needed.AddOn, err); err == nil && !present {
			names = append(names, needed.AddOn)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *Site) noteImage(image reports.Image) {
	if !slices.ContainsFunc(s.environment.Images, func(known reports.Image) bool { return known.Name == image.Name }) {
		s.environment.Images = append(s.environment.Images, image)
	}
}

func (s *Site) adjustmentNames() (names []string) {
	for _, adjustment := range s.Environment().Adjustments {
		names = append(names, adjustment.Name)
	}
	return names
}

// Environment describes the cluster, with every add-on that it has by now.
func (s *Site) Environment() reports.Environment {
	if s.Access != nil {
		return s.environment
	}
	for _, addOn := range s.Cluster.AddOns {
		for _, image := range addOn.AllImages() {
			s.noteImage(image)
		}
	}
	environment := s.environment
	environment.Nodes = s.Nodes(nil)
	for _, addOn := range s.Cluster.AddOns {
		environment.AddOns = append(environment.AddOns, addOn.Component)
		environment.Adjustments = slices.Concat(environment.Adjustments, addOn.Adjustments)
	}
	return environment
}

// LoadNamed puts an image of the user's into the nodes, from the engine or else from its registry,
// and returns its name there.
func (s *Site) LoadNamed(ctx context.Context, reference string) (tag string, err error) {
	if err := images.CheckReference(reference); err != nil || strings.HasPrefix(reference, "-") {
		return "", fmt.Errorf("%q is not the name of an image", reference)
	}
	var image images.Image
	if id, found := s.Cluster.Engine.ImageID(ctx, reference); found {
		image, err = s.store.FromEngine(ctx, s.Cluster.Engine, reference, id)
	} else {
		image, err = s.store.Named(ctx, reference)
	}
	if err != nil {
		return "", err
	}
	return image.Tag, s.Cluster.Load(ctx, image)
}
