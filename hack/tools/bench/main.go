// Command bench measures the whole product against its targets. Run it in the module's root, on Linux:
//
//	bench HARUSPEX [MEASURE...]
//
// A missed target is printed and is no failure. A run that does not pass is one: its time would mean nothing.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/median"
)

type measure struct {
	name string
	take func(*bench, context.Context) error
}

var measures = []measure{
	{"cold", (*bench).cold}, {"core", (*bench).core}, {"memory", (*bench).memory}, {"ready", (*bench).ready},
	{"features", (*bench).features}, {"again", (*bench).again}, {"commands", (*bench).commands},
	{"checks", (*bench).checks}, {"egress", (*bench).egress}, {"full", (*bench).full},
}

// longMeasures take hours, so they are taken only when named.
var longMeasures = []measure{{"steady", (*bench).steadyCore}, {"steady-full", (*bench).steadyFull}}

// row is a figure and the most that it should be.
type row struct {
	what, unit     string
	figure, target float64
	beside         string
}

func main() {
	if log.SetFlags(0); len(os.Args) < 2 {
		log.Fatal("usage: bench HARUSPEX [MEASURE...]")
	}
	if os.Args[1] == cluster.KindCommand { // cluster.Create runs kind in a copy of its caller
		if err := cluster.RunKindHere(os.Args[len(os.Args)-1], os.Stderr); err != nil {
			log.Fatal(err)
		}
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1], os.Args[2:])
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, program string, asked []string) (err error) {
	all := slices.Concat(measures, longMeasures)
	var names []string
	for _, m := range all {
		names = append(names, m.name)
	}
	if len(asked) == 0 {
		asked = names[:len(measures)]
	}
	if at := slices.IndexFunc(asked, func(name string) bool { return !slices.Contains(names, name) }); at >= 0 {
		return fmt.Errorf("there is no measure %q; they are %s", asked[at], strings.Join(names, ", "))
	}
	b := &bench{cluster: fmt.Sprint("haruspex-bench-", os.Getpid())}
	if b.program, err = filepath.Abs(program); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "haruspex-bench-"); err != nil {
		return err
	}
	if err := os.Setenv("HARUSPEX_CONFIG_DIR", b.dir); err != nil { // for a key of its own
		return err
	}
	for _, m := range all {
		if err == nil && slices.Contains(asked, m.name) {
			log.Println("measuring", m.name)
			err = m.take(b, ctx)
		}
	}
	if err = errors.Join(err, b.down(ctx), printRows(b.rows)); err != nil {
		return fmt.Errorf("%w\nThe reports are in %s", err, b.dir)
	}
	return os.RemoveAll(b.dir)
}

func printRows(rows []row) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "On %d cores\tFigure\tTarget\t\tBeside it\n", runtime.NumCPU())
	for _, r := range rows {
		outcome := "missed"
		if r.figure <= r.target {
			outcome = "met"
		}
		fmt.Fprintf(table, "%s\t%s %s\t%g %[3]s\t%[5]s\t%s\n",
			r.what, median.Figure(r.figure), r.unit, r.target, outcome, r.beside)
	}
	return table.Flush()
}
