package site

import (
	"regexp"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/reports"
)

// setUp is what was tested, beyond the cluster and version that make a column.
// It has no exact versions, since an upgrade is how a refutation gets fixed.
type setUp struct {
	// fixed does not depend on which claims were selected, and installed does.
	fixed, installed, claims []string
}

var (
	versionFlag  = regexp.MustCompile(`--k8s-version \S+`)
	redactedPath = regexp.MustCompile(`\bpath-\d+`)
)

func setUpOf(r *reports.Report) setUp {
	e := r.Environment
	engine, _, _ := strings.Cut(e.Engine, " ")
	requested := strings.TrimSpace(versionFlag.ReplaceAllString(r.Requested, ""))
	s := setUp{fixed: append([]string{requested, engine, e.CgroupMode}, r.SetUp...)}
	if r.Redacted && slices.ContainsFunc(s.fixed, redactedPath.MatchString) { // it could be any file, so it matches none
		s.fixed = append(s.fixed, r.StartedAt.String())
	}
	for _, n := range e.Nodes {
		runtime, _, _ := strings.Cut(n.Runtime, ":")
		s.fixed = append(s.fixed, strings.Join([]string{minorVersion.FindString(n.Kernel), runtime, n.Architecture}, " "))
	}
	for _, addOn := range e.AddOns {
		s.installed = append(s.installed, "add-on "+addOn.Name)
	}
	for _, adjustment := range e.Adjustments {
		s.installed = append(s.installed, "adjustment "+adjustment.Name)
	}
	if peer := r.Target.Peer; peer != nil && r.Target.Foreign != nil { // a peer of ours is new in each run
		s.installed = append(s.installed, "peer "+peer.Cluster+" "+peer.KubeSystemUID)
	}
	for _, c := range r.Claims {
		s.claims = append(s.claims, c.ID)
	}
	return setUp{distinct(s.fixed), distinct(s.installed), distinct(s.claims)}
}

func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

// matches lets a run of more claims install more. It never lets one add-on take the place of another.
func (s setUp) matches(other setUp) bool {
	switch {
	case !slices.Equal(s.fixed, other.fixed):
		return false
	case slices.Equal(s.claims, other.claims):
		return slices.Equal(s.installed, other.installed)
	default:
		return isSubset(s.installed, other.installed) || isSubset(other.installed, s.installed)
	}
}

func isSubset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(item string) bool { return !slices.Contains(whole, item) })
}
