package run

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
)

func someClaims() []*catalog.Claim {
	var claims []*catalog.Claim
	for i := range 12 {
		claims = append(claims, &catalog.Claim{ID: strconv.Itoa(i), Alone: i%4 == 0})
	}
	return claims
}

func schedule(ctx context.Context, claims []*catalog.Claim, seed int64, parallel int, try func(*catalog.Claim)) {
	always := func(*catalog.Claim) bool { return true }
	scheduler{seed: seed, parallel: parallel, isReady: always, try: try}.run(ctx, claims)
}

func TestTheLongestClaimThatIsReadyStartsNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		claims := []*catalog.Claim{
			{ID: "short", Takes: time.Second},
			{ID: "middling", Takes: 2 * time.Second},
			{ID: "long, with an add-on", Takes: 9 * time.Second},
			{ID: "shortest, with a slow add-on"},
		}
		installed := map[string]time.Duration{claims[2].ID: time.Second, claims[3].ID: time.Minute}
		began, starts := time.Now(), map[string]time.Duration{}
		scheduler{
			parallel: 1,
			isReady:  func(c *catalog.Claim) bool { return time.Since(began) >= installed[c.ID] },
			try: func(c *catalog.Claim) {
				starts[c.ID] = time.Since(began)
				<-time.After(c.Takes)
			},
		}.run(t.Context(), claims)
		NewWithT(t).Expect(starts).To(Equal(map[string]time.Duration{
			"middling": 0, "long, with an add-on": 2 * time.Second, "short": 11 * time.Second,
			"shortest, with a slow add-on": time.Minute,
		}))
	})
}

func TestTheLongestClaimFindsAPlaceOnceItsAddOnIsReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		claims := []*catalog.Claim{
			{ID: "long", Takes: time.Minute}, {ID: "middling", Takes: 20 * time.Second}, {ID: "short", Takes: 9 * time.Second},
		}
		var mu sync.Mutex
		began, starts := time.Now(), map[string]time.Duration{}
		scheduler{
			parallel: 2,
			isReady:  func(c *catalog.Claim) bool { return c.ID != "long" || time.Since(began) >= time.Second },
			try: func(c *catalog.Claim) {
				mu.Lock()
				starts[c.ID] = time.Since(began)
				mu.Unlock()
				<-time.After(c.Takes)
			},
		}.run(t.Context(), claims)
		NewWithT(t).Expect(starts).
			To(Equal(map[string]time.Duration{"middling": 0, "long": time.Second, "short": 20 * time.Second}))
	})
}

func TestClaimsRunInParallelUnlessAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var running atomic.Int32
		var mu sync.Mutex
		company := map[bool][]int32{}
		schedule(t.Context(), someClaims(), 1, 3, func(c *catalog.Claim) {
			running.Add(1)
			<-time.After(time.Second)
			mu.Lock()
			company[c.Alone] = append(company[c.Alone], running.Load())
			mu.Unlock()
			<-time.After(time.Second)
			running.Add(-1)
		})
		g.Expect(company[false]).To(Equal(slices.Repeat([]int32{3}, 9)))
		g.Expect(company[true]).To(Equal([]int32{1, 1, 1}))
	})
}

func TestTheSeedFixesTheOrder(t *testing.T) {
	order := func(seed int64) (ids []string) {
		schedule(t.Context(), someClaims(), seed, 1, func(c *catalog.Claim) { ids = append(ids, c.ID) })
		return ids
	}
	NewWithT(t).Expect(order(1)).To(And(Equal(order(1)), Not(Equal(order(2))), ConsistOf(order(2))))
}

func TestNothingStartsAfterAnInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	tried := 0
	schedule(ctx, someClaims(), 1, 1, func(*catalog.Claim) {
		tried++
		cancel()
	})
	NewWithT(t).Expect(tried).To(Equal(1))
}

func TestClaimsOfALaneTakeTurnsAndStartFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var claims []*catalog.Claim
		for i := range 6 {
			claims = append(claims, &catalog.Claim{
				ID:    strconv.Itoa(i),
				Takes: time.Minute,
				Needs: []need.Need{{Lane: []string{"gpu", ""}[i%2]}},
			})
		}
		started := time.Now()
		var inLane []time.Duration
		schedule(t.Context(), claims, 1, 2, func(c *catalog.Claim) {
			if c.Lane() != "" {
				inLane = append(inLane, time.Since(started))
			}
			<-time.After(time.Second)
		})
		NewWithT(t).Expect(inLane).To(Equal([]time.Duration{0, time.Second, 2 * time.Second}))
	})
}

func TestOnlyDifferentPartsOfALaneOnANewClusterRunSideBySide(t *testing.T) {
	using := func(parts ...string) *catalog.Claim {
		c := &catalog.Claim{}
		for _, part := range parts {
			needed := need.Need{Lane: "gpu"}
			if part != "all" {
				needed.LanePart = func() string { return part }
			}
			c.Needs = append(c.Needs, need.Need{Name: "in no lane"}, needed)
		}
		return c
	}
	g, onNew := NewWithT(t), scheduler{onNewCluster: true}
	g.Expect(onNew.takeTurns(using("a"), using("b", "b"))).To(BeFalse())
	g.Expect(scheduler{}.takeTurns(using("a"), using("b"))).To(BeTrue(), "a kept cluster may have one real card")
	for _, parts := range [][]string{{"a"}, {"all"}, {"b", "a"}, {"b", "all"}} {
		g.Expect(onNew.takeTurns(using("a"), using(parts...))).To(BeTrue(), "%v", parts)
		g.Expect(onNew.takeTurns(using(parts...), using("a"))).To(BeTrue(), "%v", parts)
	}
}
