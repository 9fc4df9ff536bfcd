package command

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestAShellReadsQuotedArgumentsBackUnchanged(t *testing.T) {
	g := NewWithT(t)
	random := rand.New(rand.NewPCG(5, 6))
	alphabet := []rune("ab '\"\\$`;&|*?~#!(){}<>\né")
	args := []string{"", "^escape/$"}
	for range 200 {
		arg := make([]rune, random.IntN(6))
		for i := range arg {
			arg[i] = alphabet[random.IntN(len(alphabet))]
		}
		args = append(args, string(arg))
	}
	g.Expect(New("sh", "-c", `printf '[%s]' `+Quote(args...)).Run(t.Context())).
		To(Equal("[" + strings.Join(args, "][") + "]"))
}

func TestAFailureCanBePastedAndKeepsItsLastWords(t *testing.T) {
	_, err := New("sh", "-c", "seq 100 >&2; exit 7").Run(t.Context())
	NewWithT(t).Expect(err).To(MatchError(And(
		HavePrefix("`sh -c 'seq 100 >&2; exit 7'` failed: exit status 7\n81\n"),
		HaveSuffix("\n100"),
	)))
}

func TestAFullDiskIsRecognised(t *testing.T) {
	_, err := New("sh", "-c", "echo 'write x: No space left on device' >&2; exit 1").Run(t.Context())
	NewWithT(t).Expect(err).To(MatchError(syscall.ENOSPC))
}

func TestCancellingStopsTheWholeGroup(t *testing.T) {
	g := NewWithT(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	cause, started := errors.New("interrupted"), time.Now()
	slow := New("sh", "-c", "sleep 60 & echo started >&2; wait")
	slow.OnStderr = func(string) { cancel(cause) }
	_, err := slow.Run(ctx)
	g.Expect(err).To(MatchError(cause))
	g.Expect(time.Since(started)).To(BeNumerically("<", stopGrace), "the grandchild kept the pipe open")
}

func TestChatterDoesNotHideTheCause(t *testing.T) {
	noisy := New("sh", "-c", "{ echo the cause; seq 100; } >&2; exit 1")
	noisy.Chatter = regexp.MustCompile(`^\d+$`)
	NewWithT(t).Expect(noisy.Run(t.Context())).Error().To(MatchError(HaveSuffix("\nthe cause")))
}
