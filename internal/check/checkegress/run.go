package checkegress

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/run/runner"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Experiment returns the check of claims, from Claims, in the form that the runner takes.
// It prints the matrix to display.
func (c *Check) Experiment(claims []*catalog.Claim, display *progress.Display) runner.Experiment {
	return func(ctx context.Context, draft *runner.Draft, _ *provision.Site, run session.Session) error {
		if failure := run.Failures[need.AgentSandbox.AddOn]; failure != "" {
			return errors.New("agent-sandbox could not be installed: " + failure)
		}
		task, started := display.Start("try what "+c.plan.Workload+" reaches"), time.Now()
		observation := worker.ObserveWith(ctx, run, claims[0], c.plan)
		task.End()
		var arms claim.Arms[evidence]
		if observation.Failure == "" && json.Unmarshal(observation.Evidence, &arms) == nil {
			draft.Printer().Printf("%s", arms.Trial.table())
			for _, part := range arms.Trial.NotExercised {
				draft.Printer().Labelled(progress.Yellow, "note", "not exercised: "+part)
			}
		}
		for _, decided := range claims {
			draft.Record(decided, observation, started)
		}
		return nil
	}
}

// table has a row for each stand-in and a column for each port.
func (e evidence) table() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n%s reaches:\n", e.Checked.Workload)
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(columns, "\t\t%s\n", strings.Join(e.Ports, "\t"))
	inside, outside := e.Paths, []reach.Path(nil)
	if at := slices.IndexFunc(e.Paths, func(p reach.Path) bool { return p.To == outsideTitle }); at >= 0 {
		inside, outside = e.Paths[:at], e.Paths[at:]
	}
	for row := range slices.Chunk(inside, 2*len(e.Ports)) {
		cells := []string{"", row[0].To}
		for pair := range slices.Chunk(row, 2) {
			cells = append(cells, cell(pair))
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // a Builder never fails
	if outside != nil {
		fmt.Fprintf(&text, "  %s, on port %d: %s\n", outsideTitle, need.CanaryPort, cell(outside))
	}
	return text.String()
}

// cell names the protocols that got through, and says so if that is not what the rules say.
func cell(paths []reach.Path) string {
	var through, remarks []string
	for _, p := range paths {
		if p.Leaked() {
			through = append(through, string(p.Protocol))
		}
		if p.Allowed && !p.Reached() || !p.Allowed && !p.Blocked() {
			remarks = append(remarks, fmt.Sprintf("(%s unexpected)", p.Protocol))
		}
	}
	return strings.Join(append([]string{cmp.Or(strings.Join(through, "+"), "-")}, remarks...), " ")
}
