package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	sabotageWithin = 3 * time.Minute
	// overtime is what a worker gets beyond its claim's time-out, for its namespace and its clean-up.
	overtime = time.Minute
	// windDown is what a worker gets to clean up once it is released.
	windDown = 20 * time.Second
)

// workerEnv spares a short-lived process with a small heap most of its garbage collections.
var workerEnv = []string{"GOGC=400"}

var crashLine = regexp.MustCompile(`(panic|fatal error): .*`)

// process is the runner's handle on a worker.
type process struct {
	*command.Child
	dir string
	// crash is the first line of the Go runtime's last words.
	crash string
}

func start(plan Plan) (*process, error) {
	plan.Settings, plan.TimeoutScale = session.ChangedSettings(), timescale.Factor()
	encoded, err := json.Marshal(plan)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(plan.Session.Dir, "haruspex-worker-")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, planFile), encoded, 0o600); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	p := &process{dir: dir}
	p.Child, err = command.StartSelf([]string{Command, dir}, workerEnv, func(line string) {
		p.crash = cmp.Or(p.crash, crashLine.FindString(line))
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return p, nil
}

// end gives the worker time to clean up, kills it if need be, and returns what it wrote.
func (p *process) end(patience time.Duration) (observation Observation, found bool) {
	defer os.RemoveAll(p.dir)
	p.Release()
	select {
	case <-p.Done:
	case <-time.After(patience):
		p.KillGroup()
	}
	observation, found = p.read()
	if found && p.Err != nil {
		observation.CleanupError = cmp.Or(observation.CleanupError, p.death())
	}
	return observation, found
}

func (p *process) read() (observation Observation, found bool) {
	encoded, err := os.ReadFile(filepath.Join(p.dir, observationFile))
	found = err == nil && json.Unmarshal(encoded, &observation) == nil
	return observation, found
}

func (p *process) death() string {
	lines := strings.Split(p.Output.String(), "\n")
	return fmt.Sprintf("the worker died (%v): %s", p.Err, cmp.Or(p.crash, lines[len(lines)-1]))
}

// Observe tries one claim in a worker. Whatever happens to the worker, it returns an observation.
func Observe(ctx context.Context, s session.Session, c *catalog.Claim) Observation {
	return ObserveAndPause(ctx, s, c, nil)
}

// ObserveAndPause is Observe that, if the claim fails and pause is set, keeps its objects until pause returns.
func ObserveAndPause(ctx context.Context, s session.Session, c *catalog.Claim, pause func(Observation)) Observation {
	limit := timeoutOf(c, s) + timescale.Stretch(overtime)
	p, err := start(Plan{Session: s, Claim: c.ID, Pause: pause != nil})
	if err != nil {
		return Observation{Failure: "starting a worker: " + err.Error()}
	}
	var paused <-chan Observation
	if pause != nil {
		paused = p.watchForPause()
	}
	var failure string
	var pausedFor time.Duration
	patience := timescale.Stretch(windDown)
	select {
	case <-p.Done:
	case seen := <-paused:
		began := time.Now()
		pause(seen)
		pausedFor = time.Since(began)
		if ctx.Err() == nil {
			patience = timescale.Stretch(overtime)
		}
	case <-ctx.Done():
		failure = "the run was interrupted"
	case <-time.After(limit):
		failure, patience = fmt.Sprintf("the worker hung and was killed after %s", limit), 0
	}
	if observation, found := p.end(patience); found {
		observation.PausedFor = pausedFor
		return observation
	}
	return Observation{Failure: cmp.Or(failure, p.death())}
}

func (p *process) watchForPause() <-chan Observation {
	paused := make(chan Observation, 1)
	go func() {
		for ticks := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-p.Done:
				return
			case <-ticks:
				if observation, _ := p.read(); observation.Paused {
					paused <- observation
					return
				}
			}
		}
	}()
	return paused
}

// ObserveWith is Observe for a check command's claim, which gets input from Session.ReadInput.
func ObserveWith[I any](ctx context.Context, s session.Session, c *catalog.Claim, input I) Observation {
	var err error
	if s.Input, err = json.Marshal(input); err != nil {
		return Observation{Failure: "handing the input to a worker: " + err.Error()}
	}
	return Observe(ctx, s, c)
}

// Sabotage applies a sabotage in a worker, which keeps it in place until undo is called.
// undo fails if the sabotage was not in place all that time.
func Sabotage(ctx context.Context, s session.Session, sabotage *catalog.Sabotage) (undo func() error, err error) {
	p, err := start(Plan{Session: s, Sabotage: sabotage.ID})
	if err != nil {
		return nil, err
	}
	undo = func() error {
		patience := sabotageWithin // undoing one may take as long as applying it
		if ctx.Err() != nil {
			patience = windDown
		}
		observation, found := p.end(timescale.Stretch(patience))
		if !found {
			observation.Failure = p.death()
		}
		if problem := cmp.Or(observation.Failure, observation.CleanupError); problem != "" {
			return fmt.Errorf("the sabotage %s failed: %s", sabotage.ID, problem)
		}
		return nil
	}
	var applied bool
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, timescale.Stretch(sabotageWithin+overtime), true,
		func(context.Context) (bool, error) {
			select {
			case <-p.Done:
				return true, nil
			default:
				observation, found := p.read()
				applied = found && observation.Failure == ""
				return applied, nil
			}
		})
	if !applied {
		return nil, cmp.Or(undo(), err, errors.New("the sabotage ended by itself"))
	}
	return undo, nil
}
