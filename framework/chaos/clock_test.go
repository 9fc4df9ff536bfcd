package chaos

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestAHangCountsForAsLongAsItLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, until := time.Now().Add(4950*time.Millisecond), time.Now().Add(9950*time.Millisecond)
		stop := lookByTheClock(t.Context(), 100*time.Millisecond, func(ctx context.Context) string {
			if now := time.Now(); now.After(from) && now.Before(until) {
				<-ctx.Done()
				return "unanswered"
			}
			return "answered"
		})
		Pause(t.Context(), 15*time.Second)
		var unanswered []int
		for i, seen := range stop() {
			if seen.what == "unanswered" {
				unanswered = append(unanswered, i)
			}
		}
		g := NewWithT(t)
		g.Expect(unanswered).To(HaveLen(50))
		g.Expect(unanswered[49]-unanswered[0]).To(Equal(49), "late replies keep their place")
	})
}
