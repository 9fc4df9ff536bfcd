// Package footprint says what a run would take and make, from what its claims declare.
package footprint

import (
	"slices"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/existing"
)

// Run is a selection of claims, and the fault that they are observed under, if any.
type Run struct {
	Claims []*catalog.Claim
	Under  string
}

func (r Run) faultNeeds() []need.Need {
	if r.Under == "" {
		return nil
	}
	return chaos.Needs(r.Under)
}

// Needs are those of the claims and of the fault, with repeats.
func (r Run) Needs() []need.Need { return run.Needs(r.Claims, r.Under) }

func rightsOf(needs []need.Need) (rights []need.Right) {
	for _, n := range needs {
		rights = append(rights, n.Rights...)
	}
	return rights
}

// Permissions are the least that let the claims run under the user's terms.
// leftOut are the claims that those terms rule out.
func (r Run) Permissions(
	terms *session.Existing, more ...need.Right,
) (permissions []existing.Permission, leftOut []string) {
	rights := slices.Concat(existing.BaseRights(terms), rightsOf(r.faultNeeds()), more)
	if terms.Namespace == "" {
		rights = append(rights, existing.DescribingRights...)
	}
	for _, c := range r.Claims {
		if skip, _ := existing.Withheld(terms, c.Needs); skip != nil {
			leftOut = append(leftOut, c.ID)
		} else {
			rights = append(rights, rightsOf(c.Needs)...)
		}
	}
	return existing.Permissions(terms, rights...), leftOut
}

// Images returns those that the claims' pods run on a cluster of the user's, besides the cluster's own.
func (r Run) Images() []images.Portable {
	wanted := []images.Portable{images.ProbeImage}
	for _, n := range r.Needs() {
		if image := addons.All.Images()[n.AddOn]; image != nil && !slices.Contains(wanted, image) {
			wanted = append(wanted, image)
		}
	}
	return wanted
}
