package trace

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestSpansThatOverlapGetRowsOfTheirOwnAndStagesNest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, trace := NewWithT(t), New()
		first := trace.Start("first")
		first.Stage("a")
		<-time.After(time.Millisecond)
		first.Stage("b")
		trace.Start("unfinished")
		<-time.After(time.Millisecond)
		first.End()
		trace.Start("next")
		<-time.After(time.Millisecond)

		var out bytes.Buffer
		g.Expect(trace.Write(&out, strings.ToUpper)).To(Succeed())
		var written struct{ TraceEvents []event }
		g.Expect(json.Unmarshal(out.Bytes(), &written)).To(Succeed())
		g.Expect(written.TraceEvents).To(Equal([]event{
			{"FIRST", "X", 0, 2000, 1, 1},
			{"A", "X", 0, 1000, 1, 1},
			{"B", "X", 1000, 1000, 1, 1},
			{"UNFINISHED", "X", 1000, 2000, 1, 2},
			{"NEXT", "X", 2000, 1000, 1, 1},
		}))
	})
}
