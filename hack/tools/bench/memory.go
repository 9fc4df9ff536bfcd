package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/haruspex/haruspex/internal/host/command"
)

// proportional counts a page that several processes share once among them, such as the program's own code.
var proportional = regexp.MustCompile(`(?m)^Pss: +(\d+) kB`)

type memory struct {
	mebibytes float64
	processes int
}

// memory has a run of its own, because the sampling takes CPU from it.
func (b *bench) memory(ctx context.Context) error {
	if _, err := b.haruspex(ctx, "images", "fetch"); err != nil {
		return err
	}
	stop := watchMemory(b.program)
	_, err := b.timeRun(ctx, command.New(b.program, "run", "--out", b.newReport()))
	peak := stop()
	if err != nil {
		return err
	}
	b.rows = append(b.rows,
		row{"peak memory of a core run", "MiB", peak.mebibytes, 500, fmt.Sprint(peak.processes, " processes")})
	return nil
}

// watchMemory samples all processes that run the program, until stop returns their greatest sum.
func watchMemory(program string) (stop func() memory) {
	asked, answer := make(chan struct{}), make(chan memory)
	go func() {
		var peak memory
		for ticks := time.Tick(500 * time.Millisecond); ; {
			select {
			case <-asked:
				answer <- peak
				return
			case <-ticks:
				if now := memoryOf(program); now.mebibytes > peak.mebibytes {
					peak = now
				}
			}
		}
	}()
	return func() memory {
		close(asked)
		return <-answer
	}
}

func memoryOf(program string) (sum memory) {
	processes, _ := filepath.Glob("/proc/[0-9]*") // it fails only for a malformed pattern
	for _, process := range processes {
		if target, _ := os.Readlink(process + "/exe"); target != program {
			continue
		}
		rollup, _ := os.ReadFile(process + "/smaps_rollup") // it may have ended
		if match := proportional.FindSubmatch(rollup); match != nil {
			kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
			sum = memory{sum.mebibytes + kibibytes/1024, sum.processes + 1}
		}
	}
	return sum
}
