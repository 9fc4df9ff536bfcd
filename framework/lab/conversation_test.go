package lab

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

// echo answers a message with itself, but for those that name a failure.
type echo struct{ begun, running, heard atomic.Int32 }

func (e *echo) run(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	e.begun.Add(1)
	e.running.Add(1)
	defer e.running.Add(-1)
	for lines := bufio.NewScanner(stdin); lines.Scan(); {
		switch e.heard.Add(1); lines.Text() {
		case "break":
			fmt.Fprint(stdout, "half")
			return errors.New("connection reset")
		case "exit":
			return nil
		case "last":
			fmt.Fprintln(stdout, "last")
			return nil
		case "late":
			<-ctx.Done()
		}
		fmt.Fprintln(stdout, lines.Text())
	}
	return nil
}

func conversing(t *testing.T, test func(g Gomega, e *echo, ask func(string) ([]byte, error))) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		g, e, l := NewWithT(t), new(echo), new(line)
		test(g, e, func(message string) ([]byte, error) {
			ctx, cancel := context.WithTimeout(t.Context(), execWithin)
			defer cancel()
			return l.ask(ctx, []byte(message), e.run)
		})
		<-time.After(hangUpAfter)
		synctest.Wait()
		g.Expect(e.running.Load()).To(BeZero())
	})
}

func TestQuestionsShareAnExecUntilItIsIdleOrHasEnded(t *testing.T) {
	conversing(t, func(g Gomega, e *echo, ask func(string) ([]byte, error)) {
		g.Expect(ask("one")).To(BeEquivalentTo("one\n"))
		g.Expect(ask("two")).To(BeEquivalentTo("two\n"))
		g.Expect(e.begun.Load()).To(BeEquivalentTo(1))
		<-time.After(2 * hangUpAfter)
		g.Expect(ask("last")).To(BeEquivalentTo("last\n"))
		synctest.Wait()
		g.Expect(ask("three")).To(BeEquivalentTo("three\n"))
		g.Expect(e.begun.Load()).To(BeEquivalentTo(3))
	})
}

func TestAFailedQuestionIsNotRepeatedAndLendsTheNextNoAnswer(t *testing.T) {
	for message, cause := range map[string]string{
		"break": "connection reset",
		"exit":  "without answering",
		"late":  "deadline exceeded",
	} {
		conversing(t, func(g Gomega, e *echo, ask func(string) ([]byte, error)) {
			g.Expect(ask("one")).To(BeEquivalentTo("one\n"))
			_, err := ask(message)
			g.Expect(err).To(MatchError(ContainSubstring(cause)))
			g.Expect(ask("two")).To(BeEquivalentTo("two\n"))
			g.Expect(e.heard.Load()).To(BeEquivalentTo(3))
		})
	}
}

func TestAskersAtOnceGetTheirOwnAnswers(t *testing.T) {
	conversing(t, func(g Gomega, _ *echo, ask func(string) ([]byte, error)) {
		var askers sync.WaitGroup
		answers := make([][]byte, 50)
		for i := range answers {
			askers.Go(func() { answers[i], _ = ask(fmt.Sprint(i)) })
		}
		askers.Wait()
		for i, answer := range answers {
			g.Expect(answer).To(BeEquivalentTo(fmt.Sprintln(i)))
		}
	})
}
