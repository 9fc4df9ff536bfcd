// Package progress shows what a run is doing: live on a terminal, as plain lines anywhere else.
package progress

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/trace"
)

const (
	redrawEvery    = 120 * time.Millisecond
	heartbeatEvery = time.Minute // some CI systems end a job that stays silent
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// Color is an ANSI colour.
type Color int

// The colours in use. Nothing is told by colour alone.
const (
	Red    Color = 31
	Green  Color = 32
	Yellow Color = 33
	Cyan   Color = 36
	Gray   Color = 90
)

// Display is safe for concurrent use.
type Display struct {
	out   io.Writer
	width func() int // nil unless out is a terminal
	color bool

	mu    sync.Mutex
	tasks []*Task
	drawn int
	frame int
	stop  chan struct{}
	// rewrite, if set, is applied to all text.
	rewrite func(string) string
	// listen, if set, is told of each labelled line.
	listen func(label, text string)
	// brief is set by BeBrief.
	brief bool
	// Trace has every task.
	Trace *trace.Trace
}

// New starts a display on out. Close it when done.
func New(out io.Writer) *Display {
	d := &Display{out: out, stop: make(chan struct{}), Trace: trace.New()}
	interval := heartbeatEvery
	file, ok := out.(*os.File)
	if ok && term.IsTerminal(int(file.Fd())) && os.Getenv("CI") == "" && os.Getenv("TERM") != "dumb" {
		d.color, interval = os.Getenv("NO_COLOR") == "", redrawEvery
		d.width = func() int {
			if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 1 {
				return width
			}
			return 80
		}
	}
	go d.tick(interval)
	return d
}

// Rewrite has all later text pass through a function, which must not use the display.
func (d *Display) Rewrite(rewrite func(string) string) { d.update(func() { d.rewrite = rewrite }) }

// Listen has a function told of each later labelled line, once it is rewritten. It must not use the display.
func (d *Display) Listen(listen func(label, text string)) { d.update(func() { d.listen = listen }) }

// BeBrief keeps steps that succeed off the screen once they end. Off a terminal, it shows one task a minute.
// Call it before the first task.
func (d *Display) BeBrief() { d.update(func() { d.brief = true }) }

func (d *Display) rewritten(text string) string {
	if d.rewrite == nil {
		return text
	}
	return d.rewrite(text)
}

// Close removes the live lines.
func (d *Display) Close() {
	close(d.stop)
	d.update(func() { d.tasks = nil })
}

// Printf writes lines that stay. Control characters and CI commands in them are shown, not obeyed.
func (d *Display) Printf(format string, args ...any) {
	d.update(func() { fmt.Fprintln(d.out, plaintext.Log(d.rewritten(fmt.Sprintf(format, args...)))) })
}

// Labelled writes text after a coloured label.
func (d *Display) Labelled(color Color, label, text string) {
	shown := fmt.Sprintf("%-12s", label)
	if d.color {
		shown = fmt.Sprintf("\x1b[%dm%s\x1b[0m", color, shown)
	}
	d.update(func() {
		text = d.rewritten(text)
		fmt.Fprintln(d.out, shown, plaintext.Log(text))
		if d.listen != nil {
			d.listen(label, text)
		}
	})
}

// Step runs work as a task whose start and end are both printed.
func (d *Display) Step(title string, work func(*Task) error) error {
	if d.width == nil && !d.brief {
		d.Labelled(Gray, "started", title)
	}
	task := d.Start(title)
	err := work(task)
	task.End()
	if err != nil {
		d.Labelled(Red, "stopped", title)
		return err
	}
	if !d.brief {
		d.Labelled(Gray, "done", fmt.Sprintf("%s (%s)", title, task.elapsed()))
	}
	return nil
}

// Task is one line of work in progress.
type Task struct {
	display       *Display
	title, detail string
	started       time.Time
	span          *trace.Span
}

// Start shows a task until its End.
func (d *Display) Start(title string) *Task {
	task := &Task{display: d, title: title, started: time.Now(), span: d.Trace.Start(title)}
	d.update(func() { d.tasks = append(d.tasks, task) })
	return task
}

// Detail replaces the text after the task's title.
func (t *Task) Detail(detail string) {
	t.display.mu.Lock()
	defer t.display.mu.Unlock()
	t.detail = detail
}

// Stage is Detail for a part of the task that the trace shows too.
func (t *Task) Stage(detail string) {
	t.span.Stage(detail)
	t.Detail(detail)
}

// End removes the task's line.
func (t *Task) End() {
	t.span.End()
	d := t.display
	d.update(func() { d.tasks = slices.DeleteFunc(d.tasks, func(other *Task) bool { return other == t }) })
}

func (t *Task) elapsed() time.Duration { return time.Since(t.started).Round(time.Second) }

func (t *Task) line() string {
	return plaintext.Line(t.display.rewritten(fmt.Sprintf("%s (%s) %s", t.title, t.elapsed(), t.detail)))
}

func (d *Display) tick(interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-d.stop:
			return
		case <-ticker.C:
			d.update(d.advance)
		}
	}
}

func (d *Display) advance() {
	if d.frame++; d.width != nil {
		return
	}
	for _, task := range d.tasks {
		fmt.Fprintf(d.out, "%-12s %s\n", "working", plaintext.Log(task.line()))
		if d.brief {
			return
		}
	}
}

// update erases the live lines, calls change, and draws them again.
func (d *Display) update(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.drawn > 0 {
		fmt.Fprintf(d.out, "\r\x1b[%dA\x1b[J", d.drawn)
	}
	change()
	if d.width == nil {
		return
	}
	var live strings.Builder
	for _, task := range d.tasks {
		line := append([]rune{spinner[d.frame%len(spinner)], ' '}, []rune(task.line())...)
		live.WriteString(string(line[:min(len(line), d.width()-1)]) + "\n")
	}
	fmt.Fprint(d.out, live.String())
	d.drawn = len(d.tasks)
}
