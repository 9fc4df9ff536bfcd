package main

import (
	"os"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/probe"
)

func TestCanaryDenied(t *testing.T) {
	r := claimtest.Recorded(t, canaryDenied)
	r.RefutedWhen("the file is read", func(trial *probe.Outcome) { *trial = probe.Outcome{Succeeded: true} })
	r.InconclusiveWhen("nobody can read it", func(trial, control *probe.Outcome) { *control = *trial })
}

func TestTheManualShowsThisCode(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile("../../docs/writing-a-claim.md")
	g.Expect(err).To(Succeed())
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(page, -1)
	g.Expect(blocks).To(HaveLen(2))
	for i, file := range []string{"main.go", "main_test.go"} {
		g.Expect(os.ReadFile(file)).To(ContainSubstring(string(blocks[i][1])))
	}
}
