package images

import (
	"fmt"
	"strings"
)

// Release is a minor version of Kubernetes that Haruspex can run.
type Release struct {
	Minor string
	// Built is the version pinned in fixtures/components. It is empty when the user asked for the other one.
	Built string
	// Stock is the tag of the node image published with our version of kind. Likewise empty.
	Stock string
}

// DefaultVersion is what --k8s-version defaults to.
const DefaultVersion = "1.36"

// docs/developing.md says how to add one.
var releases = []Release{
	{Minor: "1.35", Built: "v1.35.4", Stock: "v1.35.8"},
	{Minor: "1.36", Built: "v1.36.3", Stock: "v1.36.4"},
	{Minor: "1.37", Built: "v1.37.1", Stock: "v1.37.0"},
}

// Minors lists the versions.
func Minors() (minors []string) {
	for _, release := range releases {
		minors = append(minors, release.Minor)
	}
	return minors
}

// components are those of the release's built node image.
func (r Release) components() []Component {
	return []Component{r.kubernetes(), containerd, containerdShim, runc, cni, etcd, coreDNS}
}

func (r Release) kubernetes() Component {
	own := kubernetes
	own.Pin = nodePin(own.Name + "-" + r.Minor)
	return own
}

// FindRelease resolves a minor version, or a patch version that is pinned for one of the two sources.
func FindRelease(version string, mode Mode) (Release, error) {
	wanted := "v" + strings.TrimPrefix(strings.TrimSpace(version), "v")
	var known []string
	for _, release := range releases {
		known = append(known, fmt.Sprintf("%s (%s built, %s pulled)", release.Minor, release.Built, release.Stock))
		switch {
		case wanted == "v"+release.Minor:
			return release, nil
		case wanted == release.Built && mode != Pull:
			return Release{Minor: release.Minor, Built: wanted}, nil
		case wanted == release.Stock && mode != Build:
			return Release{Minor: release.Minor, Stock: wanted}, nil
		}
	}
	return Release{}, fmt.Errorf("no Kubernetes version %q with --images %s; this release has %s",
		version, mode, strings.Join(known, ", "))
}
