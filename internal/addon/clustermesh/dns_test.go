package clustermesh

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheZoneIsAddedOnceAndIsNotCached(t *testing.T) {
	const before = `.:53 {
    kubernetes cluster.local in-addr.arpa ip6.arpa {
       pods insecure
    }
    cache 30 {
       disable denial cluster.local
    }
}`
	const after = `.:53 {
    kubernetes cluster.local clusterset.local in-addr.arpa ip6.arpa {
       multicluster clusterset.local
       pods insecure
    }
    cache 30 {
       disable denial cluster.local clusterset.local
    }
}`
	g := NewWithT(t)
	g.Expect(withZone(before)).To(Equal(after))
	g.Expect(withZone(after)).To(Equal(after))
	g.Expect(withZone(".:53 {\n}")).Error().To(HaveOccurred())
}
