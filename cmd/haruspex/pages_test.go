package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/report/page/pagetest"
	"github.com/haruspex/haruspex/reports"
)

var deniedAttempt = regexp.MustCompile(`false,\s*"errno": "EACCES"`)

// newJudgingSigner gives each claim the entry that a run would. The escape in escape/node-file-denied works.
func newJudgingSigner(u *user, selection ...string) *signer {
	s := newSigner(u, append(selection, "--skip", "compute-share|preload-limit")...) // only a real GPU records those
	for i, c := range s.claims {
		if c.ID == "escape/node-file-denied" {
			s.files[c.Evidence] = deniedAttempt.ReplaceAll(s.files[c.Evidence], []byte("true"))
		}
		known := catalog.FindClaim(c.ID)
		s.claims[i] = known.Entry(known.Judge(s.files[c.Evidence]))
		s.claims[i].Evidence = c.Evidence
	}
	return s
}

// lookEverywhere checks a page in both colour schemes, on a laptop and on a phone.
func lookEverywhere(g Gomega, b *pagetest.Browser, name string) {
	papers := map[string]string{"light": "rgb(255, 255, 255)", "dark": "rgb(20, 23, 28)"}
	for scheme, paper := range papers {
		for device, size := range map[string][2]int{"laptop": {1280, 800}, "phone": {360, 740}} {
			b.Screen(size[0], size[1], scheme)
			b.Picture(name + "-" + device + "-" + scheme)
			g.Expect(b.Eval("getComputedStyle(document.body).backgroundColor")).To(Equal(paper))
			g.Expect(b.HardToRead()).To(BeEmpty(), scheme)
			g.Expect(b.Overflows()).To(BeFalse(), device)
		}
	}
}

func TestAReportWorksForAReader(t *testing.T) {
	g, s := NewWithT(t), newJudgingSigner(newUser(t), "--profile", "core")
	s.sign("report", 1, s.claims...)
	b := pagetest.Open(t, filepath.Join(s.dir, "report", reports.HTMLFile))
	lookEverywhere(g, b, "report")

	b.Screen(1280, 800, "dark")
	g.Expect(b.Eval(`[...document.querySelectorAll(".promise")].at(-1).getBoundingClientRect().bottom <= innerHeight`)).
		To(Equal("true"), "every answer is on the first screen")

	const closed = `document.querySelectorAll("details:not([open])").length`
	closedBefore, pdf := b.Eval(closed), b.Print("report")
	g.Expect(string(pdf[:5])).To(Equal("%PDF-"))
	g.Expect(b.Eval(closed)).To(Equal(closedBefore), "printing leaves the page as it was")
	t.Run("printed text", func(t *testing.T) {
		if _, err := exec.LookPath("pdftotext"); err != nil {
			t.Skip("pdftotext is not on the PATH")
		}
		cmd := exec.CommandContext(t.Context(), "pdftotext", "-layout", "-", "-")
		cmd.Stdin = strings.NewReader(string(pdf))
		text, err := cmd.Output()
		firstPage, rest, _ := strings.Cut(string(text), "\f")
		NewWithT(t).Expect(firstPage, err).To(MatchRegexp(`(?s)broken +Containers.*Other claims`))
		NewWithT(t).Expect(rest).To(MatchRegexp(`(?s)Remedy:.*✗ contrary +AC-6\(10\).*no evidence +AC-2.*Trial`))
	})

	b.Tab() // the theme
	g.Expect(b.Tab()).To(ContainSubstring("broken Containers cannot reach the node"))
	g.Expect(b.Eval("getComputedStyle(document.activeElement).outlineStyle")).To(Equal("solid"))
	b.Enter()
	id := b.Tab()
	g.Expect(id).To(HavePrefix("escape/"))
	b.Picture("report-promise-open")
	b.Enter()
	// The page opens the claim on hashchange, which comes after the key.
	g.Eventually(b.Eval, "10s").WithArguments(`document.activeElement.closest("details.claim[open]")?.id`).
		Should(Equal(id))

	b.Eval(`document.querySelectorAll("details").forEach((part) => (part.open = true))`)
	b.Eval(`document.getElementById("controls").scrollIntoView()`)
	lookEverywhere(g, b, "report-controls")
}

func TestTheSiteWorksForAReader(t *testing.T) {
	g, s := NewWithT(t), newJudgingSigner(copyOfStoredReport(t), "--profile", "core")
	s.sign("report", 1, s.claims...)
	s.expect(0, "publish", "report", "report-v1", "--key", "pub", "--key", "report-v1.pub", "--out", "site").
		To(HavePrefix("published"))
	b := pagetest.Open(t, filepath.Join(s.dir, "site", "index.html"))
	lookEverywhere(g, b, "site")
	b.Screen(1280, 800, "light")
	g.Expect(string(b.Print("site")[:5])).To(Equal("%PDF-"))

	var focused []string
	for len(focused) < 10 && !slices.Contains(focused, "Containers cannot reach the node") {
		focused = append(focused, b.Tab())
	}
	b.Enter()
	g.Eventually(b.Eval, "10s").WithArguments(`document.querySelector(":target")?.closest("tbody").textContent`).
		Should(ContainSubstring("escape/node-file-denied"))
	b.Picture("site-claims")
}
