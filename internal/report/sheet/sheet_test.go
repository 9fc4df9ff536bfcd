package sheet

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTextStaysText(t *testing.T) {
	g := NewWithT(t)
	for _, active := range []string{
		"=1+1", "+1+A1", "-1+A1", "@SUM(A1)", "＝1+1", "\u200b=1+1", `"=1+1`,
		"5.10", "5.3.1", "007", "1e5", "12%", "$5", "2026-01-02", "MAR-1", "1 Dec", "3 pm", "TRUE", "#N/A",
	} {
		g.Expect(asText(active)).To(Equal("'" + active))
	}
	for _, plain := range []string{"", "CIS 5.3.1", "AC-6(10)", "2 proven, 1 left out", "a = b; c - d", "é"} {
		g.Expect(asText(plain)).To(Equal(plain))
	}
	for text, want := range map[string]string{
		"\t=1+1": "'=1+1", "\r\n =1+1": "'=1+1", "a\n=1+1": "a =1+1", "a;=1+1;@b": "a;'=1+1;'@b",
		`a;"=1+1`: `a;'"=1+1`, "\x00=1": `\x00=1`, "::error::a": `\x3a:error::a`,
	} {
		g.Expect(asText(text)).To(Equal(want))
	}
	g.Expect(len(asText(strings.Repeat("x", 1<<20)))).To(BeNumerically("<", 32767))
}
