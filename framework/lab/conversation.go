package lab

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/haruspex/haruspex/internal/timescale"
)

// hangUpAfter is short, so that an exec which a fault has cut without a word is not used again.
const hangUpAfter = 2 * time.Second

// stream runs the probe in the mode wire.Converse, and returns when that has ended.
type stream func(ctx context.Context, stdin io.Reader, stdout io.Writer) error

// line keeps a conversation open from one question to the next. The zero value is ready for use.
type line struct{ open atomic.Pointer[conversation] }

// conversation has one asker at a time, and is dropped at its first failure, so an answer is never taken for
// another question's.
type conversation struct {
	questions *io.PipeWriter
	answers   *bufio.Reader
	running   context.Context
	end       context.CancelCauseFunc
	idle      *time.Timer
}

// ask sends a message once, and never again: the probe may have acted on it.
func (l *line) ask(ctx context.Context, message []byte, run stream) ([]byte, error) {
	c := l.open.Swap(nil)
	if c == nil || !c.idle.Stop() || c.running.Err() != nil {
		c = begin(ctx, run)
	}
	stop := context.AfterFunc(ctx, func() { c.end(context.Cause(ctx)) })
	answer, err := c.exchange(message)
	if !stop() || err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	c.idle = time.AfterFunc(timescale.Stretch(hangUpAfter), func() { _ = c.questions.Close() })
	l.open.Store(c)
	return answer, nil
}

func (c *conversation) exchange(message []byte) ([]byte, error) {
	if _, err := c.questions.Write(append(message, '\n')); err != nil {
		return nil, err
	}
	return c.answers.ReadBytes('\n')
}

func begin(ctx context.Context, run stream) *conversation {
	stdin, questions := io.Pipe()
	answers, stdout := io.Pipe()
	running, end := context.WithCancelCause(context.WithoutCancel(ctx))
	context.AfterFunc(running, func() {
		stdin.CloseWithError(context.Cause(running))
		stdout.CloseWithError(context.Cause(running))
	})
	go func() { end(cmp.Or(run(running, stdin, stdout), errors.New("the probe ended without answering"))) }()
	return &conversation{questions: questions, answers: bufio.NewReader(answers), running: running, end: end}
}
