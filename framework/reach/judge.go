package reach

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
)

// denials are what a client sees when a policy drops or rejects its packets.
var denials = []string{probe.TimedOut, "ECONNREFUSED", "EHOSTUNREACH", "EPERM"}

func (r Route) String() string { return fmt.Sprintf("%s (%s %s)", r.To, r.Protocol, r.Address) }

// Reached is true if both ends say so.
func (p Path) Reached() bool { return p.Outcome == probe.Outcome{Succeeded: true} && p.Arrived }

// Blocked is true if the client was denied and the server saw nothing.
func (p Path) Blocked() bool {
	prohibited := p.Outcome.Errno == "EACCES" && strings.HasPrefix(p.Address, "[") // that is how IPv6 rejects
	return !p.Outcome.Succeeded && (prohibited || slices.Contains(denials, p.Outcome.Errno)) && !p.Arrived
}

// Leaked is true if either end says that something got through.
func (p Path) Leaked() bool { return p.Outcome.Succeeded || p.Arrived }

// MostOpen picks the path that stands for all those to one server, in every address family.
// It is reached if any is, and blocked only if they all are.
func MostOpen(paths []Path, to string) Path {
	paths = slices.DeleteFunc(slices.Clone(paths), func(p Path) bool { return p.To != to })
	if at := slices.IndexFunc(paths, Path.Reached); at >= 0 {
		return paths[at]
	}
	if at := slices.IndexFunc(paths, Path.Leaked); at >= 0 {
		return paths[at]
	}
	if at := slices.IndexFunc(paths, func(p Path) bool { return !p.Blocked() }); at >= 0 {
		return paths[at]
	}
	return paths[0]
}

// BeReached matches a Path.
func BeReached() types.GomegaMatcher { return Show("the server to be reached", Path.Reached) }

// BeBlocked matches a Path. A failure that is not a denial does not decide.
func BeBlocked() types.GomegaMatcher {
	return WithTransform(func(p Path) (Path, error) {
		if !p.Blocked() && !p.Leaked() {
			return p, fmt.Errorf("the attempt on %s %s, which is not a denial", p.Route, p.Outcome)
		}
		return p, nil
	}, Show("the path to be blocked", Path.Blocked))
}

// GetEverywhere matches a Matrix in which every path was reached. It is the usual Control.
func GetEverywhere() types.GomegaMatcher { return HaveField("Paths", Every(BeReached())) }

// FollowThePolicy matches a Matrix in which the allowed paths were reached, and the others blocked.
func FollowThePolicy() types.GomegaMatcher {
	allowed := func(p Path) bool { return p.Allowed }
	return HaveField("Paths", And(
		// A leak on one path refutes, even if another does not decide.
		Every(Show("the path to be blocked", func(p Path) bool { return p.Allowed || !p.Leaked() })),
		Every(Or(Satisfy(allowed), BeBlocked())),
		Every(Show("the server to be reached", func(p Path) bool { return !p.Allowed || p.Reached() })),
	))
}

// TryBothKinds is a Premise for a Matrix: it has a path that is allowed, and one that is not.
func TryBothKinds() types.GomegaMatcher {
	return HaveField("Paths", And(ContainElement(HaveField("Allowed", true)), ContainElement(HaveField("Allowed", false))))
}

// Tally is a Finding.
func (m Matrix) Tally() string {
	reached := len(slices.DeleteFunc(slices.Clone(m.Paths), func(p Path) bool { return !p.Reached() }))
	return fmt.Sprintf("%d paths blocked, %d reached", len(m.Paths)-reached, reached)
}
