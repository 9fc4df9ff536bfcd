// Package streaming holds the claims about what a large list costs an API server. They measure throwaway
// servers, so no data goes into the cluster under test. docs/measurements.md gives the method.
package streaming

import (
	"cmp"
	"time"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/setting"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/reports"
)

var (
	listObjects   = setting.Int("list-objects", 200, 100, 100_000, "streaming claims: objects in a list")
	listObjectKiB = setting.Int("list-object-kib", 100, 1, 250, "streaming claims: the size of each object")
	listClients   = setting.Int("list-clients", 4, 2, 50, "streaming claims: clients that read at once")
	bufferedBy    = setting.Choice("buffered-by",
		"streaming claims: buffer the control by its request's format, or (auto) by gates while Kubernetes has them",
		"auto", "format")
)

// size is one load on a server.
type size struct {
	Objects   int `json:"objects"`
	ObjectKiB int `json:"objectKiB"`
	Clients   int `json:"clients"`
}

func chosenSize() size { return size{*listObjects, *listObjectKiB, *listClients} }

func (s size) listMiB() float64      { return float64(s.Objects*s.ObjectKiB) / 1024 }
func (s size) requestedMiB() float64 { return s.listMiB() * float64(s.Clients) }

// serverMiB is the memory limit of a measured server, so a wrong estimate kills that server and spares the host.
// A buffered reply is copied as it grows, the collector lets the heap double,
// and the sweeps ask for twice the chosen size.
func serverMiB() int64 {
	const idle, perStored, perRequested = 512, 16, 24
	return int64(idle + perStored*chosenSize().listMiB() + perRequested*chosenSize().requestedMiB())
}

// podMiB adds the other server, etcd and the meter.
func podMiB() int64 { return serverMiB() + 512 + int64(20*chosenSize().listMiB()) }

// describe registers a claim that runs alone, since other claims would change its figures.
func describe[E any](c claim.Claim[E]) *claim.Claim[E] {
	c.Alone = true
	return describeInCompany(c)
}

// describeInCompany registers a claim with what this suite's claims have in common.
func describeInCompany[E any](c claim.Claim[E]) *claim.Claim[E] {
	c.Fidelity, c.Timeout = reports.Reference, 10*time.Minute
	c.Level, c.Profile = cmp.Or(c.Level, claim.Required), cmp.Or(c.Profile, claim.Full)
	c.Remedy = cmp.Or(c.Remedy, "Check that the API server's image is an unmodified release that streams lists. "+
		"Until it is, have clients list in pages.")
	c.Needs = []need.Need{
		throwaway.Images,
		need.Memory(podMiB, "lower --list-objects, --list-object-kib or --list-clients"),
	}
	return claim.Describe(c)
}
