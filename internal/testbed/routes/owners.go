package routes

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

func titleOf(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetNamespace() + "/" + object.GetName()
}

// closeness is how near a rule comes to a request. A greater number is nearer, and an earlier field counts for more.
type closeness struct{ side, host, path int }

func (c closeness) compare(other closeness) int {
	return cmp.Or(c.side-other.side, c.host-other.host, c.path-other.path)
}

// Owners returns the titles of the objects whose rules come closest to a request, such as "Ingress shop/web".
// An HTTPRoute owns only requests for a host that no Ingress has. It is empty if no rule is near.
func (p *Plan) Owners(request traffic.Request) (owners []string) {
	var best closeness
	for _, r := range p.rules {
		near, isNear := r.closenessTo(request)
		if !isNear {
			continue
		}
		switch order := near.compare(best); {
		case order > 0:
			best, owners = near, []string{r.owner}
		case order == 0 && !slices.Contains(owners, r.owner):
			owners = append(owners, r.owner)
		}
	}
	return owners
}

func (r rule) closenessTo(request traffic.Request) (near closeness, isNear bool) {
	asked := strings.ToLower(request.Host)
	switch {
	case r.host == asked:
		near.host = 4
	case r.host != "" && covers(r.host, asked):
		near.host = 3
	case r.host == "":
		near.host = 2
	case asked == "sub."+r.host || "*."+asked == r.host: // the near misses of hostsFor
		near.host = 1
	default:
		return near, false
	}
	if strings.HasPrefix(r.owner, "Ingress ") {
		near.side = 1
	}
	meant, _ := pathsFor(r.Path.Value)
	prefix := strings.ToLower(escaped(strings.TrimSuffix(meant, "/")))
	if strings.HasPrefix(strings.ToLower(request.Path), prefix) {
		near.path = 1 + len(prefix)
	}
	return near, true
}
