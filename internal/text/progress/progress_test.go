package progress

import (
	"bytes"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/text/trace"
)

func TestOffATerminalTheLinesArePlain(t *testing.T) {
	g := NewWithT(t)
	var out bytes.Buffer
	display := New(&out)
	g.Expect(display.Step("build", func(task *Task) error {
		task.Detail("compiling")
		display.update(display.advance)
		return nil
	})).To(Succeed())
	display.Labelled(Red, "refuted", "said \x1b[2Jthe\rpod\u202e")
	display.Close()
	g.Expect(out.String()).To(MatchRegexp(`^started      build
working      build \(\d+s\) compiling
done         build \(\d+s\)
refuted      said \\x1b\[2Jthe\\rpod\\u202e
$`))
}

func TestOnATerminalLiveLinesFitAndAreErased(t *testing.T) {
	var out bytes.Buffer
	display := &Display{Trace: trace.New(), out: &out, width: func() int { return 8 }}
	task := display.Start("a long title")
	display.Printf("kept")
	task.End()
	const erase = "\r\x1b[1A\x1b[J"
	NewWithT(t).Expect(out.String()).To(Equal("⠋ a lon\n" + erase + "kept\n⠋ a lon\n" + erase))
}

func TestUsersTextGivesACIRunnerNoCommand(t *testing.T) {
	var out bytes.Buffer
	display := New(&out)
	for _, text := range []string{
		"a\n::error::b", "a\n \t\u00a0::error file=x::b", "a\r::error::b", "a ###[error]b ##vso[task]",
	} {
		display.Printf("  %s", text)
		display.Labelled(Red, "refuted", text)
	}
	display.Printf("%13s%s", "", "::error::b")
	display.Printf("fd00::1 and ::1 stay")
	display.Close()
	NewWithT(t).Expect(out.String()).To(And(
		Not(MatchRegexp(`(?m)^[\s\p{Z}]*::|##(vso)?\[|\r`)),
		ContainSubstring("error::b"), HaveSuffix("fd00::1 and ::1 stay\n")))
}
