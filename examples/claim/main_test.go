package main

import (
	"os"
	"regexp"
	"strings"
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
	files := []string{
		"main.go", "main_test.go", "../../framework/addon/example_test.go",
		"../gotest/plain_test.go", "../gotest/feature_test.go",
	}
	g.Expect(blocks).To(HaveLen(len(files)))
	unindented := func(code []byte) string { return strings.ReplaceAll(string(code), "\t", "") }
	for i, file := range files {
		g.Expect(os.ReadFile(file)).To(WithTransform(unindented, ContainSubstring(unindented(blocks[i][1]))))
	}
}
